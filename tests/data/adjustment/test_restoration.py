"""Files whose dividends were subtracted from the prices, or added to them."""

import numpy as np
import pandas as pd
import pytest

from closecall.data.adjustment.share_factor import compute_share_factor
from tests.data.adjustment.companies import HISTORY, LIMITED, RISING, TRUE, export, subtractive, trade
from tests.data.helpers import PRICES, masked, one, refusal, scaled
from tests.forecasters.pretrained.samples import make_table


def measure(bars, true):
    """The shares of the returns that are off by half a point, and that are lost."""
    errors = (np.expm1(bars.frame["log_return"]).reindex(true.index) - true)[1:].abs()
    return (errors > 0.005).mean(), errors.isna().mean()


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("forward", "adjustment"), [(True, "subtractive"), (False, "additive")])
def test_amount_and_volume_restore_the_true_returns(seed, forward, adjustment):
    history = trade(seed)
    frame = export(history, forward=forward)
    assert ((frame["close"].pct_change() - history["true"]).abs() > 0.005).mean() > 0.03
    bars = one(frame, symbol="600000")
    assert max(measure(bars, history["true"])) < 0.01
    assert bars.adjustment == adjustment


@pytest.mark.parametrize("forward", [True, False])
def test_restored_bars_keep_the_files_closes_and_are_true_within_the_day(forward):
    frame = export(HISTORY, forward=forward)
    bars = one(frame, symbol="600000").frame
    assert bars["close"].tolist() == frame["close"].tolist()
    np.testing.assert_allclose(np.log(bars["close"] * bars["factor"]).diff(), bars["log_return"], atol=1e-12)
    assert bars["factor"].iloc[0] == 1
    ranges = [np.log(each["high"] / each["low"])[100:] for each in (bars, HISTORY)]
    assert (ranges[0] / ranges[1]).mean() == pytest.approx(1, abs=0.02)


def test_the_bars_after_the_last_dividend_are_as_quoted():
    frame = export(HISTORY, forward=True)
    bars = one(frame, symbol="600000").frame[-45:]
    assert bars[PRICES].to_numpy().tolist() == frame[PRICES][-45:].to_numpy().tolist()


@pytest.mark.parametrize("symbol", ["600000", "00700", "unknown"])
@pytest.mark.parametrize("dividends", [55.0, RISING["low"].min() - 0.5])
def test_bars_near_and_below_zero_are_kept(symbol, dividends):
    frame = subtractive(dividends)
    bars = one(frame, symbol=symbol)
    off, lost = measure(bars, RISING["close"].pct_change())
    assert off < 0.01 and lost < 0.02
    assert bars.frame[PRICES].min().min() > 0
    assert bars.frame["close"].iloc[-1] == frame["close"].iloc[-1]


def test_a_slipped_row_or_a_wrong_volume_spoils_no_other_restored_return():
    frame = export(HISTORY, forward=True)
    frame.iloc[300, :4] *= 10
    frame.iloc[600, 4] *= 100
    frame.iloc[700, 5] = np.nan
    bars = one(frame, symbol="600000")
    assert masked(bars) == [300, 301]
    assert measure(bars, HISTORY["true"])[0] < 0.01


@pytest.mark.parametrize("seed", range(6))
def test_prices_adjusted_by_ratio_are_left_alone(seed):
    history = trade(seed)
    frame = history[PRICES].mul(10 * (1 + history["true"]).cumprod() / history["close"], axis=0)
    bars = one(frame.join(history[["volume", "amount"]]), symbol="600000")
    assert (bars.adjustment, bars.changes) == ("ratio", {})
    assert (bars.frame["factor"] == 1).all()


def test_amounts_that_ignore_the_prices_restore_nothing():
    frame = RISING.assign(amount=np.random.default_rng(0).uniform(4e7, 5e7, len(RISING)))
    returns = one(frame, symbol="600000").frame["log_return"]
    np.testing.assert_allclose(returns[20:], np.log(RISING["close"]).diff()[20:], atol=1e-12)


@pytest.mark.parametrize("seed", range(4))
def test_a_close_that_outruns_the_days_mean_price_is_no_offset(seed):
    frame = trade(seed)[["close", "volume", "amount"]]
    assert "restored" not in one(frame, symbol="600000").changes


def test_saved_bars_read_back_the_same_and_are_still_known_to_be_subtractive():
    first = one(subtractive(), symbol="600000")
    again = one(first.frame, symbol="600000")
    pd.testing.assert_frame_equal(again.frame, first.frame, rtol=1e-9)
    assert first.adjustment == again.adjustment == "subtractive"


@pytest.mark.parametrize("columns", [PRICES, ["close"]])
def test_without_amounts_limit_closes_restore_the_returns(columns):
    frame = export(LIMITED, forward=True)[columns]
    assert ((frame["close"].pct_change() - LIMITED["true"])[200:].abs() > 0.005).mean() > 0.1
    bars = one(frame, symbol="600000")
    off, lost = measure(bars, LIMITED["true"][200:])
    assert off < 0.02 and lost < 0.1
    assert bars.adjustment == "subtractive"


@pytest.mark.parametrize("symbol", ["600000", "00700"])
def test_without_amounts_or_limit_closes_a_distorted_return_is_left_out(symbol):
    frame = subtractive()[PRICES]
    bars = one(frame, symbol=symbol)
    assert bars.changes["distorted"] == (frame["close"] <= 0).sum()
    assert bars.frame["log_return"][frame["close"] < 55].isna().all()
    assert bars.frame["log_return"][-10:].notna().all()


@pytest.mark.parametrize(("rises", "expected"), [([10, 20], [40, 50]), ([10, 20, 30], list(range(30, 80)))])
def test_without_amounts_rises_past_the_limit_expose_distortion(rises, expected):
    frame = TRUE[PRICES]
    for position, ratio in {**dict.fromkeys(rises, 1.15), 40: 0.85, 50: 0.7, 60: 1.4}.items():
        frame = scaled(frame, position, ratio, PRICES)
    bars = one(frame, symbol="600000")
    assert (len(bars.frame), masked(bars)) == (80, expected)
    assert bars.adjustment == ("subtractive" if len(rises) == 3 else "unadjusted")


def test_a_file_that_is_all_below_zero_needs_its_amounts():
    frame = subtractive(1000.0)
    assert "with their amount" in refusal(frame[PRICES], symbol="600000")
    assert max(measure(one(frame, symbol="600000"), RISING["close"].pct_change())) < 0.02


@pytest.mark.parametrize("seed", range(12))
def test_a_mean_price_anywhere_in_the_range_is_not_taken_for_an_offset(seed):
    frame = make_table(1000, seed, volatility=0.02)
    bars = one(frame.assign(**{name: 3.73 * frame[name] for name in PRICES}).reset_index(), symbol="600000")
    np.testing.assert_allclose(bars.frame["log_return"], np.log(frame["close"]).diff(), atol=1e-12)


def test_volumes_and_traded_prices_do_not_follow_the_daily_moves_of_a_restored_factor():
    factor = one(subtractive(55.0), symbol="600000").frame["factor"].to_numpy()[50:]
    moves = [np.abs(np.diff(np.log(each))).mean() for each in (factor, compute_share_factor(factor))]
    assert moves[1] < moves[0] / 10
    splits = np.repeat([1, 2, 2.04], 30)
    assert compute_share_factor(splits).tolist() == splits.tolist()
