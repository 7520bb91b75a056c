"""Returns across splits and dividends, and the promise that later bars change nothing."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from closecall.features.dataset import WARM_UP
from tests.data.helpers import PRICES, cleaned, masked, one, scaled, walk

TRUE = walk()
TRUE_RETURNS = np.log(TRUE["close"]).diff()
# A dividend of 2%, then three shares for two.
RAW = scaled(scaled(TRUE, 20, 0.98), 50, 2 / 3)
FACTOR = TRUE["close"] / RAW["close"]
RISING = scaled(walk(400, seed=3), 0, np.geomspace(1, 12, 400)[:, None])


def subtractive(dividends=55.0):
    """A rising stock with later dividends taken off its prices, as AKShare and Tongdaxin do."""
    return RISING.assign(**(RISING[PRICES] - dividends))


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


@pytest.mark.parametrize("columns", [[*PRICES, "volume", "amount"], ["close"]])
def test_a_subtractively_adjusted_start_is_left_out(columns):
    frame = subtractive()[columns]
    wild = np.flatnonzero((frame["close"] <= 0) | (frame["close"].pct_change().abs() > 0.2))
    bars = one(frame, symbol="600000")
    assert frame["close"].iloc[wild[-1]] > 0
    assert bars.frame.index[0] == frame.index[wild[-1] + 1]
    assert (bars.adjustment, bars.changes["distorted"]) == ("subtractive", wild[-1] + 1)


@pytest.mark.parametrize("symbol", ["600000", "00700"])
@pytest.mark.parametrize("later", [WARM_UP + 1, 60])
def test_without_amounts_a_later_wild_move_costs_no_bar_that_was_forecast_from(symbol, later):
    frame = subtractive()[PRICES]
    before = one(frame, symbol=symbol).frame
    after = one(scaled(frame, frame.index.get_loc(before.index[later]), 0.4, PRICES), symbol=symbol)
    pd.testing.assert_frame_equal(after.frame[:later], before[:later])
    assert masked(after) == [later]


def test_a_slip_in_the_first_bars_is_no_distortion():
    assert len(one(TRUE.assign(close=TRUE["close"].mask(np.arange(80) == 4, 4e10)), symbol="600000").frame) == 80


def test_the_traded_price_exposes_distortion_that_stays_above_zero():
    frame = subtractive(RISING["low"].min() - 0.5)
    assert frame["low"].min() > 0
    bars = one(frame, symbol="600000")
    assert bars.changes["distorted"] > 0
    assert bars.frame["close"].pct_change().abs().max() <= 0.2


def test_saved_bars_are_still_known_to_be_subtractive():
    first = one(subtractive(20.0), symbol="600000")
    assert first.adjustment == one(first.frame, symbol="600000").adjustment == "subtractive"


@pytest.mark.parametrize(("rises", "expected"), [([10, 20], [40, 50]), ([10, 20, 30], [50, 60])])
def test_without_amounts_rises_past_the_limit_expose_distortion(rises, expected):
    frame = TRUE[PRICES]
    for position, ratio in {**dict.fromkeys(rises, 1.15), 40: 0.85, 50: 0.7, 60: 1.4}.items():
        frame = scaled(frame, position, ratio, PRICES)
    bars = one(frame, symbol="600000")
    assert (len(bars.frame), masked(bars)) == (80, expected)
    assert bars.adjustment == ("subtractive" if len(rises) == 3 else "unadjusted")


FILES = {
    "raw": RAW,
    "previous close": RAW.assign(pre_close=TRUE["close"].shift() / FACTOR),
    "adjusted close": RAW.assign(adj_close=TRUE["close"]),
    "factor": RAW.assign(adj_factor=FACTOR),
    "repeated close": RAW.assign(pre_close=RAW["close"].shift(), adj_factor=FACTOR),
    "ratio": scaled(walk(200), 0, 0.25, PRICES),
    "subtractive": subtractive(),
    "subtractive without amounts": subtractive().assign(amount=np.nan),
}


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(
    kind=st.sampled_from(sorted(FILES)),
    symbol=st.sampled_from(["600000", "00700", "unknown"]),
    share=st.floats(0.35, 0.95),
    columns=st.sampled_from([PRICES, ["close"], [*PRICES, "amount"], ["volume"]]),
    ratio=st.sampled_from([-1, 0, 0.01, 0.3, 0.5, 0.75, 1, 1.3, 2, 50]),
    noise=st.sampled_from([0, 0.02, 0.5]),
)
def test_later_bars_never_change_earlier_ones(kind, symbol, share, columns, ratio, noise):
    frame = FILES[kind]
    cut = int(share * len(frame))
    later = ratio * np.exp(np.random.default_rng(cut).normal(0, noise, (len(frame) - cut, 1)))
    expected = cleaned(frame.iloc[:cut], symbol).frame
    changed = cleaned(scaled(frame, cut, later, columns), symbol).frame
    pd.testing.assert_frame_equal(changed.loc[: frame.index[cut - 1]], expected, check_exact=True)
