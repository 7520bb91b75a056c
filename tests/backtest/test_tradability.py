"""Gains and orders that nobody could have had."""

import numpy as np
import pandas as pd
import pytest

import closecall
from closecall.backtest.liquidity import estimate_shares_traded
from closecall.data.load import load_bars
from closecall.markets.fees import get_tariff
from closecall.markets.instruments import get_currency, parse_instruments
from closecall.markets.limits import get_price_limits
from tests.support.pages import panel
from tests.support.samples import bars

SHARES = ["locked_share", "thin_share", "bounce_share"]


def shares_of(result):
    row = result.metrics.iloc[0]
    assert row["verdict"] == "better"
    return row[SHARES].tolist()


def test_a_gain_from_closes_at_the_limit_is_counted():
    rng = np.random.default_rng(0)
    moves = rng.normal(0, 0.015, 3000)
    for day in range(30, 2990, 25):
        moves[day : day + 3] = rng.choice([-0.1, 0.1])
    close = 50 * np.cumprod(1 + moves)
    frame = pd.DataFrame({"close": close, "volume": 1e9}, pd.bdate_range(end="2024-12-31", periods=3000, name="date"))
    result = closecall.compare(frame, "lightgbm", symbol="600000.SH")
    table = result.predictions.query("model == 'lightgbm'")
    outcome, forecast = (np.log(table[name] / table["last_close"]) for name in ("actual", "forecast"))
    gain, is_limit = outcome**2 - (outcome - forecast) ** 2, pd.Series(abs(moves) == 0.1, frame.index)
    locked = is_limit[table["as_of"]].to_numpy() | is_limit[table["target_date"]].to_numpy()
    assert shares_of(result)[0] == pytest.approx(gain[locked].sum() / gain.sum())
    assert "from prices locked at a limit" in result.summary()


def test_a_gain_from_the_bounce_of_minute_bars_is_counted():
    rng = np.random.default_rng(0)
    close = 20 * np.exp(rng.normal(0, 0.0003, 4000).cumsum()) + rng.choice([-0.01, 0.01], 4000)
    frame = pd.DataFrame(
        {"close": close, "volume": 1e5}, pd.date_range("2024-01-02", periods=4000, freq="min", name="date")
    )
    result = closecall.compare(frame, "ridge")
    assert shares_of(result)[2] > 0.8
    assert "bid-ask spread" in result.summary()


def test_a_gain_on_a_liquid_stock_is_not_put_down_to_its_bars_and_on_a_thin_one_it_is():
    frame = bars("strong", 1500)
    assert sum(shares_of(closecall.compare(frame, "ridge"))) == pytest.approx(0, abs=0.01)
    thin = closecall.compare(frame.assign(volume=5e4 / frame["close"]), "ridge")
    assert shares_of(thin) == pytest.approx([0, 1, 0])
    assert "100% from days of thin volume" in thin.summary()


@pytest.mark.parametrize("settings", [{}, {"backtest.participation": 0.02, "backtest.long_only": False}])
def test_no_day_fills_more_than_its_share_of_the_volume(settings):
    frame = bars("strong", 1500)
    frame["volume"] = (frame["volume"] / frame["close"] / 3).round()
    traded = closecall.compare(frame, "ridge", symbol="AAPL", settings=settings).backtest
    filled = traded.trades.groupby("date")["shares"].sum()
    share = filled / frame["volume"][filled.index]
    assert share.max() == pytest.approx(settings.get("backtest.participation", 0.1), rel=1e-3)
    assert share.max() <= settings.get("backtest.participation", 0.1) * (1 + 1e-9)
    assert traded.summary["blocked_volume"][0] > 0
    # Buying and holding builds its position up, and then follows the price.
    held = traded.equity.query("model == 'ridge'").set_index("date")["benchmark"][-20:]
    np.testing.assert_allclose(held.pct_change()[1:], frame["close"].pct_change()[-19:], atol=1e-3)


@pytest.mark.parametrize(
    ("header", "unit", "amount"),
    [("volume", 1, False), ("成交量", 100, False), ("volume", 100, True), ("成交量", 1, True)],
)
def test_volume_in_lots_is_counted_in_shares(header, unit, amount):
    frame = bars()
    quoted = frame.drop(columns="volume").assign(**{header: frame["volume"] / unit})
    [stock] = load_bars(quoted.assign(amount=frame["volume"] * frame["close"]) if amount else quoted, symbol="600000")
    np.testing.assert_allclose(estimate_shares_traded(stock, frame["close"].to_numpy()), frame["volume"])


def instrument(symbol):
    return parse_instruments(symbol)[0]


def test_convertible_bonds_have_had_a_limit_since_august_2022():
    dates = np.array(["2022-07-28", "2022-07-29", "2022-08-01"], "datetime64[s]")
    np.testing.assert_array_equal(get_price_limits(instrument("113050.SH"), dates), [np.nan, np.nan, 0.2])


@pytest.mark.parametrize(
    ("symbol", "currency", "duty", "levies"),
    [
        ("600000.SH", "CNY", 1000, 20),
        ("900901.SH", "USD", 1000, 1000),
        ("200002.SZ", "HKD", 1000, 500),
        ("00700.HK", "HKD", 2000, 210),
        ("02800.HK", "HKD", 0, 210),
        ("09834.HK", "USD", 0, 210),
    ],
)
def test_b_shares_and_hong_kongs_funds_pay_their_own_charges(symbol, currency, duty, levies):
    tariff = get_tariff(instrument(symbol), "2024-01-02")
    assert get_currency(instrument(symbol)) == currency
    assert tariff.stamp_duty.on(2e6, 1e5, buying=False) == pytest.approx(duty)
    assert sum(levy.on(2e6, 1e5, buying=False) for levy in tariff.levies) == pytest.approx(levies)


def test_a_portfolio_holds_one_currency():
    names = {f"S{seed:03}": f"6000{seed:02}.SH" for seed in range(10)} | {"S010": "00700.HK", "S011": "900901.SH"}
    result = closecall.rank(panel(12, 300).replace({"symbol": names}), "ridge", settings={"portfolio.top": 12})
    assert len(result.today) == 12
    assert set(result.portfolio.trades["symbol"]) == {name for name in names.values() if name.startswith("6")}
    assert "Ranked but not traded: 00700.HK, 900901.SH." in result.summary()
