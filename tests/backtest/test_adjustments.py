"""One company's history, as different vendors would export it, must earn the same."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from closecall.backtest.execution import make_execution_prices
from closecall.backtest.settings import BacktestSettings
from closecall.data.load import load_bars
from tests.backtest.helpers import DOWN, FREE, UP, line, stock, trade
from tests.support.samples import real

DAYS, EX_DATE, BOUGHT, SOLD = 500, 400, 200, 260
PRICES = ["open", "high", "low", "close"]


def history(split=1, dividend=0):
    """Traded prices, with a dividend and then a split on one ex-date."""
    rng = np.random.default_rng(3)
    close = 30 * np.exp(rng.normal(0, 0.015, DAYS).cumsum())
    opens = np.roll(close, 1) * np.exp(rng.normal(0, 0.004, DAYS))
    frame = pd.DataFrame({"open": opens, "close": close}, pd.bdate_range("2021-01-04", periods=DAYS, name="date"))
    frame = frame.assign(high=frame.max(axis=1) * 1.005, low=frame.min(axis=1) * 0.995)
    frame.iloc[EX_DATE:] *= (1 - dividend / close[EX_DATE - 1]) / split
    mean_price = frame[["high", "low", "close"]].mean(axis=1) * np.exp(rng.normal(0, 0.003, DAYS))
    return frame.assign(volume=1e6, amount=1e6 * mean_price).iloc[1:]


def adjusted(frame, change, before=True):
    rows = (np.arange(1, DAYS) < EX_DATE) == before
    return frame.assign(**{name: frame[name].mask(rows, change(frame[name])) for name in PRICES})


def round_trip(frame, bought=BOUGHT, sold=SOLD):
    bars = load_bars(frame, symbol="600000.SH")[0]
    return bars, trade(bars, [np.nan] * (bought - 1) + [UP] * (sold - bought) + [DOWN], **FREE)


def paper_profit(frame, bought=BOUGHT, sold=SOLD, split=1):
    shares = 1_000_000 // (100 * frame["open"].iloc[bought]) * 100
    return shares * (split * frame["open"].iloc[sold] - frame["open"].iloc[bought])


def profit(result):
    return result.equity["equity"].iloc[-1] - 1_000_000


@pytest.mark.parametrize("export", ["previous close", "forward", "backward", "forward, in lots"])
def test_profit_across_a_split(export):
    traded = history(split=2)
    previous = traded["close"].shift() / np.where(np.arange(1, DAYS) == EX_DATE, 2, 1)
    frame = {
        "previous close": traded.assign(pre_close=previous),
        "forward": adjusted(traded, lambda price: price / 2),
        "backward": adjusted(traded, lambda price: price * 2, before=False),
        "forward, in lots": adjusted(traded, lambda price: price / 2).assign(volume=1e4),
    }[export]
    _, result = round_trip(frame, 380, 430)
    assert profit(result) == pytest.approx(paper_profit(traded, 380, 430, split=2), rel=0.01)
    assert result.trades["price"].tolist() == pytest.approx(traded["open"].iloc[[380, 430]].tolist(), rel=0.02)
    assert result.trades["shares"].iloc[1] == pytest.approx(2 * result.trades["shares"].iloc[0], rel=0.02)


@pytest.mark.parametrize(("split", "tolerance"), [(1, 0.015), (2, 0.04)])
def test_profit_in_a_subtractively_adjusted_file(split, tolerance):
    traded = history(split, dividend=10)
    bars, result = round_trip(adjusted(traded, lambda price: (price - 10) / split))
    quoted = bars.frame["open"].iloc[SOLD] / bars.frame["open"].iloc[BOUGHT] - 1
    assert bars.adjustment == "subtractive"
    assert quoted * 1_000_000 / paper_profit(traded) > 1.3
    assert profit(result) == pytest.approx(paper_profit(traded), rel=tolerance)


def test_a_stretched_move_is_not_a_limit():
    frame = adjusted(history(dividend=19), lambda price: price - 19)
    bars = load_bars(frame, symbol="600000.SH")[0]
    assert (bars.frame["close"].pct_change().iloc[20 : EX_DATE - 1].abs() > 0.095).any()
    assert not make_execution_prices(bars, BacktestSettings(), "close").locked[20:].any()


def test_subtractive_prices_without_amounts_are_not_traded():
    result = trade(replace(stock([1, 2, 3]), adjustment="subtractive"), [UP, UP])
    assert result.summary.empty
    assert result.terms["traded"].tolist() == [False]


@pytest.mark.parametrize("moves", [[UP, np.nan, DOWN], [UP, DOWN, DOWN]])
def test_an_unknown_return_earns_nothing(moves):
    returns = [np.nan, np.log(1.05), np.nan, 0]
    bars = stock([20, 21, 10, 10], [20, 20, 10.8, 10], factor=[1, 1, 2.1, 2.1], log_return=returns)
    result = trade(bars, moves, **FREE)
    assert (line(result).trades, line(result).blocked) == (2, 0)
    assert line(result).total_return == pytest.approx(0.05)


def test_lots_need_the_traded_price():
    bars = replace(stock([7, 7], [7, 7]), adjustment="unknown")
    assert trade(bars, [UP], capital=1000, **FREE).trades["shares"].tolist() == pytest.approx([1000 / 7])
    assert trade(bars, [UP], capital=1000, lot=50, **FREE).trades["shares"].tolist() == pytest.approx([100])


@pytest.mark.parametrize(
    ("name", "raw"),
    [
        ("cases/000928.SZ.csv", "cases/000928.SZ_raw.csv"),
        ("cases/000597.SZ.csv", "cases/000597.SZ_raw.csv"),
        ("cases/600519.SH.csv", "cases/600519.SH_raw.csv"),
        ("formats/akshare_600519_qfq_negative.csv", "cases/600519.SH_raw.csv"),
    ],
)
def test_real_adjusted_files_give_the_raw_files_prices_and_moves(name, raw):
    bars = load_bars(real(name))[0]
    prices = make_execution_prices(bars, BacktestSettings(), "close")
    mine = pd.DataFrame({"price": prices.price, "move": np.log(prices.worth)}, bars.frame.index)
    both = mine.join(load_bars(real(raw))[0].frame, how="inner").loc["2012":]
    both = both.assign(move=both["move"].diff()).query("abs(move - log_return) < 0.02")
    slopes = both.groupby(both.index.year).apply(lambda year: np.polyfit(year["log_return"], year["move"], 1)[0])
    assert slopes.between(0.97, 1.03).all()
    assert (both["price"] / both["close"] - 1).abs().quantile(0.95) < 0.025
