"""Returns across splits and dividends."""

import numpy as np
import pandas as pd
import pytest

from tests.data.adjustment.companies import FACTOR, RAW, TRUE
from tests.data.helpers import masked, one, scaled, walk

TRUE_RETURNS = np.log(TRUE["close"]).diff()


@pytest.mark.parametrize(
    ("columns", "adjustment"),
    [
        ({"pre_close": TRUE["close"].shift() / FACTOR}, "previous close"),
        ({"Adj Close": TRUE["close"] * 0.3}, "adjusted close"),
        ({"adj_factor": FACTOR * 108}, "factor"),
        ({"last_close": TRUE["close"].shift() / FACTOR}, "previous close"),
        ({"Adjprcwd": TRUE["close"], "Dretwd": TRUE_RETURNS}, "adjusted close"),
        ({"收盘价_复权": TRUE["close"], "开盘价_复权": TRUE["open"]}, "adjusted close"),
        ({"close_hfq": TRUE["close"], "close_qfq": TRUE["close"]}, "adjusted close"),
    ],
)
def test_a_vendors_adjustment_gives_true_returns(columns, adjustment):
    bars = one(RAW.assign(**columns), symbol="600000")
    np.testing.assert_allclose(bars.frame["log_return"], TRUE_RETURNS, atol=1e-12)
    np.testing.assert_allclose(bars.frame["factor"], FACTOR)
    assert bars.frame["close"].tolist() == RAW["close"].tolist()
    assert (bars.adjustment, bars.changes, bars.own_columns) == (adjustment, {}, [])


def test_a_factor_beside_adjusted_prices_is_not_applied_twice():
    bars = one(TRUE.assign(factor=np.where(np.arange(80) < 50, 0.5, 1)))
    np.testing.assert_allclose(bars.frame["log_return"], TRUE_RETURNS, atol=1e-12)


def test_a_small_dividend_is_not_added_to_prices_that_already_hold_it():
    bars = one(TRUE.assign(factor=np.where(np.arange(80) < 50, 0.965, 1)))
    np.testing.assert_allclose(bars.frame["log_return"], TRUE_RETURNS, atol=1e-12)


def test_a_previous_close_that_repeats_the_row_above_hides_no_split():
    frame = scaled(scaled(TRUE, 50, 1 / 5), 50, 5, ["volume"])
    assert masked(one(frame.assign(last_close=frame["close"].shift()), symbol="00700")) == [50]


def test_the_previous_close_of_a_halted_row_is_ignored():
    frame = TRUE.assign(preclose=TRUE["close"].shift(), tradestatus=1)
    frame.loc[frame.index[9], ["preclose", "tradestatus"]] = [55, 0]
    np.testing.assert_allclose(one(frame).frame["log_return"], TRUE_RETURNS, atol=1e-12)


def test_a_previous_close_that_misses_an_ex_date_is_overruled():
    assert masked(one(RAW.assign(pre_close=RAW["close"].shift()), symbol="600000")) == [50]


@pytest.mark.parametrize("symbol", ["600000", "00700"])
def test_a_factor_outranks_a_previous_close_that_repeats_the_row_above(symbol):
    raw = scaled(scaled(TRUE, 20, 0.95), 50, 0.99)
    bars = one(raw.assign(pre_close=raw["close"].shift(), adj_factor=TRUE["close"] / raw["close"]), symbol=symbol)
    np.testing.assert_allclose(bars.frame["log_return"], TRUE_RETURNS, atol=1e-12)
    assert bars.adjustment == "factor"


def test_a_factor_that_agrees_with_the_previous_close_does_not_take_its_name():
    assert one(RAW.assign(pre_close=TRUE["close"].shift() / FACTOR, adj_factor=FACTOR)).adjustment == "previous close"


def test_a_factor_is_not_applied_to_adjusted_prices_whose_previous_close_repeats_the_row_above():
    factor = np.select([np.arange(80) < 20, np.arange(80) < 50], [0.5, 0.505], 1)
    bars = one(TRUE.assign(pre_close=TRUE["close"].shift(), adj_factor=factor))
    np.testing.assert_allclose(bars.frame["log_return"], TRUE_RETURNS, atol=1e-12)


def test_a_fall_past_the_limit_is_an_ex_date():
    bars = one(RAW, symbol="600000")
    adjusted = bars.frame["close"] * bars.frame["factor"]
    assert (masked(bars), bars.adjustment, bars.changes) == ([50], "unadjusted", {"ex_date": 1})
    assert adjusted.iloc[50] == pytest.approx(adjusted.iloc[49])


@pytest.mark.parametrize(
    ("symbol", "start", "ratio", "is_st", "expected"),
    [
        ("600000", "2021-01-04", 0.85, 0, [50]),
        ("600000", "2021-01-04", 0.92, 0, []),
        ("600000", "2021-01-04", 0.92, 1, [50]),
        ("600000", "2021-01-04", 1.5, 0, []),
        ("600000", "1995-01-02", 0.5, 0, []),
        ("300750", "2019-01-02", 0.85, 0, [50]),
        ("300750", "2021-01-04", 0.85, 0, []),
        *[(symbol, "2021-01-04", 0.7, 0, []) for symbol in ("000001.SH", "00700", "AAPL", "simulated")],
    ],
)
def test_the_limit_depends_on_the_board_and_the_date(symbol, start, ratio, is_st, expected):
    assert masked(one(scaled(walk(start=start), 50, ratio).assign(isST=is_st), symbol=symbol)) == expected


def test_a_fall_after_an_ordinary_open_or_just_after_listing_is_real():
    frame = scaled(TRUE, 50, 0.8)
    frame.loc[frame.index[50], ["open", "high"]] = TRUE["close"].iloc[49]
    assert masked(one(frame, symbol="600000")) == []
    assert masked(one(scaled(TRUE, 2, 0.7), symbol="688001")) == []


def test_minute_bars_have_ex_dates_only_overnight():
    minutes = [day + pd.Timedelta(minutes=571 + at) for day in TRUE.index[:4] for at in range(20)]
    frame = scaled(scaled(TRUE, 30, 0.85), 40, 0.7).set_axis(minutes)
    assert masked(one(frame, symbol="600000")) == [40]


@pytest.mark.parametrize(("ratio", "expected"), [(0.75, []), (0.5, [50])])
def test_a_week_may_fall_by_five_limits(ratio, expected):
    frame = scaled(TRUE, 50, ratio).set_axis(pd.date_range("2015-01-02", periods=80, freq="W-FRI"))
    frame.loc[frame.index[50], ["open", "high"]] = TRUE["close"].iloc[49]
    assert masked(one(frame, symbol="600000")) == expected


@pytest.mark.parametrize(
    ("ratio", "shares", "expected"),
    [(1 / 4, 4, [50]), (1 / 2, 2, [50]), (10, 0.1, [50]), (1 / 4, 40, []), (1 / 2, 1, []), (2, 9, []), (0.4, 2, [])],
)
def test_without_limits_only_a_round_jump_on_a_calm_day_is_a_split(ratio, shares, expected):
    frame = scaled(scaled(TRUE, 50, ratio), 50, shares, ["volume"])
    assert masked(one(frame, symbol="AAPL")) == expected


def test_a_slip_in_the_first_bars_is_no_distortion():
    assert len(one(TRUE.assign(close=TRUE["close"].mask(np.arange(80) == 4, 4e10)), symbol="600000").frame) == 80
