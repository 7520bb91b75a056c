"""Ledgers small enough to work out on paper."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from closecall.backtest.settings import BacktestSettings
from closecall.backtest.single_stock import backtest_stocks
from closecall.core.errors import SettingError
from closecall.evaluation.predictions import concat_by_stock
from tests.backtest.helpers import DOWN, FREE, MARCH_2019, UP, forecasts, line, stock, trade, wander


def sides(result):
    return [(each.date.day, each.side) for each in result.trades.itertuples()]


def test_a_round_trip():
    result = trade(stock([10, 10.4, 10.8, 10.5], [9.9, 10.1, 10.3, 11]), [UP, UP, DOWN], capital=100_000)
    # 9,900 shares at 10.10 would leave 10 for costs, so 9,800 are bought, for 98,980, and sold at 11 for 107,800.
    buying, selling = 24.745 + 0.9898 + 49.49, 26.95 + 53.9 + 1.078 + 53.9
    cash = 100_000 - 98_980 - buying
    end = cash + 107_800 - selling
    assert result.trades[["shares", "price"]].to_numpy() == pytest.approx(np.array([[9800, 10.1], [9800, 11]]))
    assert result.trades["as_of"].dt.day.tolist() == [4, 6]
    assert sides(result) == [(5, "buy"), (7, "sell")]
    assert result.equity["equity"].tolist() == pytest.approx([100_000, cash + 101_920, cash + 105_840, end])
    assert result.equity["benchmark"].iloc[-1] == pytest.approx(cash + 102_900)
    summary = line(result)
    assert (summary.total_return, summary.costs) == pytest.approx((end / 100_000 - 1, buying + selling))
    assert summary.benchmark_max_drawdown == pytest.approx((cash + 102_900) / (cash + 105_840) - 1)
    assert summary.exposure == pytest.approx((101_920 / (cash + 101_920) + 105_840 / (cash + 105_840)) / 4)
    assert summary.turnover == pytest.approx(103_390 / result.equity["equity"].mean() * 365.25 / 3)
    assert np.isnan(summary.sharpe)


def test_a_file_of_closes_fills_at_the_next_close():
    result = trade(stock([10, 10.5, 11, 10]), [UP, DOWN, DOWN], **FREE)
    assert result.trades["price"].tolist() == pytest.approx([10.5, 11])
    assert result.terms["fill"].tolist() == ["close"]


def test_a_missing_open_fills_at_that_bars_close():
    assert trade(stock([10, 10.5, 11], [10, np.nan, 10.7]), [UP, DOWN]).trades["price"].tolist() == [10.5, 10.7]


def test_only_forecasts_beyond_half_a_round_trip_trade():
    flat = stock([10] * 7, [10] * 7)
    # Buying costs 0.076% and selling 0.126%.
    moves = [0.001, 0.00102, 0.00001, -0.001, -0.00102, 0]
    assert sides(trade(flat, moves)) == [(6, "buy"), (11, "sell")]
    assert sides(trade(flat, moves, threshold=0)) == [(5, "buy"), (8, "sell")]
    assert sides(trade(flat, moves, threshold=0.002)) == []


@pytest.mark.parametrize(
    ("symbol", "opening", "is_st", "blocked"),
    [
        ("600000.SH", 11, 0, True),
        ("600000.SH", 10.9, 0, False),
        ("600000.SH", 10.5, 1, True),
        ("600000.SH", 9, 0, False),
        ("300750.SZ", 11, 0, False),
        ("300750.SZ", 12, 0, True),
        ("00700.HK", 12, 0, False),
        ("000300.SH", 11, 0, False),
    ],
)
def test_no_buying_at_the_upper_limit(symbol, opening, is_st, blocked):
    result = trade(stock([10] * 8, [10] * 6 + [opening, 10], symbol, is_st=is_st), [0] * 5 + [UP, UP])
    assert sides(result) == [(13 if blocked else 12, "buy")]
    assert line(result).blocked == line(result).blocked_limit == blocked


def test_no_selling_at_the_lower_limit_but_selling_at_the_upper():
    result = trade(stock([10, 10, 9, 9.9], [10, 10, 9, 9.9], dates=MARCH_2019), [UP, DOWN, DOWN])
    assert sides(result) == [(5, "buy"), (7, "sell")]
    assert line(result).blocked_limit == 1


def test_a_limit_reached_after_the_fill_blocks_nothing():
    assert sides(trade(stock([10, 11], [10, 10.2], dates=MARCH_2019), [UP])) == [(5, "buy")]


def test_a_day_at_one_price_is_locked_without_an_st_flag():
    prices = [10, 10.5]
    for low, blocked in ((prices, 1), ([10, 10.2], 0)):
        assert line(trade(stock(prices, prices, dates=MARCH_2019, high=prices, low=low), [UP])).blocked_limit == blocked


def test_a_blocked_order_lapses_and_buy_and_hold_tries_again():
    result = trade(stock([10, 11, 12], [10, 11, 11.5], dates=MARCH_2019), [UP, 0], lot=0, **FREE)
    assert result.trades.empty
    assert line(result).benchmark_total_return == pytest.approx(12 / 11.5 - 1)


def test_too_little_for_a_lot():
    result = trade(stock([1500] * 3, [1500] * 3), [UP, UP], capital=100_000)
    assert (line(result).blocked_lot, line(result).total_return) == (2, 0)


MINUTES = ["2019-03-04 14:00", "2019-03-04 14:30", "2019-03-04 15:00", "2019-03-05 10:00", "2019-03-05 10:30"]


@pytest.mark.parametrize(("symbol", "sold", "blocked"), [("600000.SH", 5, 1), ("00700.HK", 4, 0)])
def test_t_plus_one(symbol, sold, blocked):
    result = trade(stock([10] * 5, [10] * 5, symbol, MINUTES, "intraday"), [UP, DOWN, DOWN, DOWN])
    assert sides(result) == [(4, "buy"), (sold, "sell")]
    assert line(result).blocked_same_day == blocked


def test_intraday_limits_count_from_yesterdays_close():
    prices = [10, 10, 10, 10.8, 11]
    assert line(trade(stock(prices, prices, dates=MINUTES, frequency="intraday"), [0, 0, 0, UP])).blocked_limit == 1


def test_nothing_fills_in_a_bar_without_trades():
    prices = [10] * 5
    bars = stock(
        prices, prices, dates=MINUTES, frequency="intraday", high=prices, low=prices, volume=[9e6, 0, 9e6, 9e6, 9e6]
    )
    result = trade(bars, [UP, UP])
    assert (line(result).blocked_suspended, result.trades["date"].tolist()) == (1, [pd.Timestamp(MINUTES[2])])


def test_a_week_may_close_beyond_the_daily_limit():
    bars = stock([10, 12, 12], dates=pd.date_range("2019-03-08", periods=3, freq="7D"), frequency="weekly")
    assert sides(trade(bars, [UP])) == [(15, "buy")]


def test_an_order_waits_out_a_suspension_and_bears_the_gap():
    bars = stock([10, 10, 9.4], [10, 10, 9.5], dates=["2024-03-04", "2024-03-05", "2024-06-20"])
    result = trade(bars, [UP, DOWN], **FREE)
    assert sides(result) == [(5, "buy"), (20, "sell")]
    assert line(result).total_return == pytest.approx(-0.05)


def test_a_missing_forecast_keeps_the_position():
    assert sides(trade(stock([10] * 5, [10] * 5), [UP, np.nan, np.nan, DOWN])) == [(5, "buy"), (8, "sell")]


def test_a_short_sale_pays_to_borrow_and_reverses_in_one_bar():
    bars = stock([100, 100, 90, 99], [100, 100, 95, 90], "AAPL")
    result = trade(bars, [DOWN, DOWN, UP], capital=10_000, long_only=False, borrow_rate=0.1, **FREE)
    fee = (10_000 + 9_000) * (1.1 ** (1 / 365.25) - 1)
    assert sides(result) == [(5, "short"), (7, "cover"), (7, "buy")]
    assert result.equity["equity"].iloc[-1] == pytest.approx(11_000 - fee + 122 * 9)


def test_a_ruined_short_is_bought_back_and_trades_no_more():
    prices = [10, 10, 25] + [25] * 30
    result = trade(stock(prices, prices, "AAPL"), [DOWN] * 32, long_only=False, borrow_rate=0, **FREE)
    assert sides(result) == [(5, "short"), (7, "cover")]
    assert line(result).total_return == pytest.approx(-1.5)
    assert line(result).sharpe < 0


def test_cash_earns_the_risk_free_rate_and_a_forecast_must_beat_it():
    bars = wander(262, 0)
    result = trade(bars, [0.0001] * 261, risk_free=0.05, threshold=0.00011)
    days = (bars.frame.index[-1] - bars.frame.index[0]).days
    assert line(result).total_return == pytest.approx(1.05 ** (days / 365.25) - 1)
    assert np.isnan(line(result).sharpe)
    assert trade(bars, [np.nan] * 9 + [0.0001] * 9, risk_free=0.05, threshold=0).trades.empty
    assert len(trade(bars, [np.nan] * 9 + [0.0001] * 9, threshold=0).trades) == 1


def test_the_horizon_picks_its_forecasts():
    bars = stock([10] * 5, [10] * 5)
    table = pd.concat([forecasts(bars, [DOWN] * 4), forecasts(bars, [UP] * 2, horizon=3)])
    result = backtest_stocks(table, [bars], BacktestSettings(horizon=3), 0)
    assert (line(result).horizon, line(result).last_date, sides(result)) == (3, bars.frame.index[-1], [(5, "buy")])
    with pytest.raises(SettingError, match=r"backtest.horizon is 2.*1, 3 bars ahead"):
        backtest_stocks(table, [bars], BacktestSettings(horizon=2), 0)


def test_every_symbol_and_model_has_its_own_account_in_any_row_order():
    stocks = [wander(60, 1), wander(50, 2, symbol="AAPL")]
    moves = np.random.default_rng(0).normal(0, 0.01, 49)
    table = pd.concat(forecasts(bars, moves * sign, f"m{sign}") for bars in stocks for sign in (1, -1))
    together = backtest_stocks(table.sample(frac=1, random_state=0), stocks, BacktestSettings(), 0).summary
    alone = line(trade(stocks[1], -moves)).drop(["symbol", "model"])
    assert len(together) == 4
    assert together.set_index(["symbol", "model"]).loc["AAPL", "m-1"].dropna().to_dict() == alone.dropna().to_dict()


def test_no_predictions_give_empty_tables_with_the_usual_columns():
    bars = wander(30, 0)
    empty, usual = backtest_stocks(concat_by_stock([]), [bars], BacktestSettings(), 0), trade(bars, [UP])
    for name in ("summary", "equity", "trades", "terms"):
        assert getattr(empty, name).empty
        assert list(getattr(empty, name)) == list(getattr(usual, name))


def test_trading_imports_no_slow_library():
    code = (
        "import sys, closecall.backtest.single_stock, closecall.backtest.portfolio;"
        "print(*sys.modules.keys() & {'arch', 'statsmodels', 'jax'})"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout.strip() == b""
