from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from closecall.data.load import load_bars
from tests.backtest.helpers import FREE, RATES, cash_flow, hold, line, trade, wander
from tests.support.samples import real

examples = settings(max_examples=20, deadline=None, derandomize=True, database=None)
seeds = st.integers(0, 10_000)
symbols = st.sampled_from(["600000.SH", "688981.SH", "00700.HK", "AAPL", "000300.SH", "my prices"])
capitals = st.sampled_from([5_000, 100_000, 1e9])


def noise(seed, *shape):
    return np.random.default_rng(seed + 1).normal(0, 0.01, shape)


def cut(bars, date):
    return replace(bars, frame=bars.frame.loc[:date])


def panel(seed):
    """Stocks that list late, are suspended and stop early, with moves that reach the limits."""
    rng, stocks = np.random.default_rng(seed), []
    for index in range(8):
        bars = wander(60, seed + index, 0.05, symbol=f"60000{index}.SH")
        kept = (
            (rng.random(60) > 0.1) & (np.arange(60) >= rng.integers(-20, 20)) & (np.arange(60) < rng.integers(30, 90))
        )
        frame = bars.frame[kept]
        stocks.append(replace(bars, frame=frame.assign(log_return=np.log(frame["close"]).diff())))
    return stocks, [rng.normal(size=len(bars.frame)) for bars in stocks]


def check_books(result, stocks, capital):
    """Rebuild cash and equity from the trade list and the quoted closes alone."""
    trades, curve = result.trades, result.equity.set_index("date")
    cash = capital + cash_flow(trades).groupby(trades["date"]).sum().reindex(curve.index, fill_value=0).cumsum()
    held = 0
    for bars in stocks:
        own = trades[trades["symbol"] == bars.symbol]
        shares = own["shares"].where(own["side"].isin(["buy", "cover"]), -own["shares"]).groupby(own["date"]).sum()
        close = bars.frame["close"].reindex(curve.index, method="ffill").fillna(0)
        held += shares.reindex(curve.index, fill_value=0).cumsum() * close
    assert curve["cash"].tolist() == pytest.approx(cash.tolist(), abs=capital * 1e-9)
    assert curve["equity"].tolist() == pytest.approx((cash + held).tolist())
    assert (curve["cash"] >= 0).all()


@examples
@given(seeds, symbols, capitals, st.booleans())
def test_cash_is_conserved(seed, symbol, capital, long_only):
    bars = wander(40, seed, 0.03, symbol=symbol)
    result = trade(bars, noise(seed, 39), capital=capital, long_only=long_only, borrow_rate=0)
    assert line(result).trades + line(result).blocked > 0
    check_books(result, [bars], capital)


@examples
@given(seeds, st.sampled_from([50_000, 1e9]))
def test_a_portfolio_conserves_cash_and_keeps_its_bounds(seed, capital):
    stocks, scores = panel(seed)
    result = hold(stocks, scores, top=3, swaps=1, capital=capital, write_off_days=10)
    check_books(result, stocks, capital)
    sides = result.trades["side"]
    assert np.where(sides == "buy", 1, -1).cumsum().max() == 3
    assert result.trades.loc[sides == "sell", "date"].is_unique


@examples
@given(seeds, symbols, st.sampled_from(RATES), st.floats(1e-5, 0.01))
def test_higher_costs_never_raise_the_profit_of_the_same_trades(seed, symbol, name, rise):
    bars, same = wander(40, seed, symbol=symbol), FREE | {"threshold": 0, "lot": 0}
    cheap, dear = (trade(bars, noise(seed, 39), **same | {name: rate}) for rate in (0.001, 0.001 + rise))
    assert cheap.trades[["date", "side"]].equals(dear.trades[["date", "side"]])
    assert (dear.equity["equity"] <= cheap.equity["equity"]).all()
    assert line(dear).total_return < line(cheap).total_return


def check_same_until(whole, part, date):
    for name in ("trades", "equity"):
        before = getattr(whole, name)[getattr(whole, name)["date"] <= date]
        assert len(before)
        pd.testing.assert_frame_equal(before, getattr(part, name))


@examples
@given(seeds, symbols, st.integers(20, 58))
def test_later_bars_change_no_earlier_trade(seed, symbol, last):
    bars, moves, options = wander(60, seed, 0.05, symbol=symbol), noise(seed, 59), {"risk_free": 0.03}
    date = bars.frame.index[last]
    check_same_until(trade(bars, moves, **options), trade(cut(bars, date), moves[:last], **options), date)


@examples
@given(seeds, st.integers(25, 50))
def test_a_portfolio_foresees_no_listing_suspension_or_delisting(seed, last):
    stocks, scores = panel(seed)
    date = pd.bdate_range("2024-03-04", periods=60)[last]
    past = [cut(bars, date) for bars in stocks]
    known = [own[: len(bars.frame)] for bars, own in zip(past, scores, strict=True)]
    check_same_until(hold(stocks, scores, write_off_days=10), hold(past, known, write_off_days=10), date)


@pytest.mark.parametrize("name", ["000928.SZ.csv", "600519.SH.csv"])
def test_real_adjusted_files_are_sized_without_later_bars(name):
    bars = load_bars(real(f"cases/{name}"))[0]
    moves = np.where(bars.frame.index.year >= 2018, noise(0, len(bars.frame)), np.nan)
    part = cut(bars, "2020-06-30")
    check_same_until(trade(bars, moves), trade(part, moves[: len(part.frame)]), "2020-06-30")
