"""Slips of the pen and reverse splits, which nobody gained by, and crashes, which were real."""

import numpy as np
import pandas as pd
import pytest

from tests.data.helpers import PRICES, masked, one, refusal, scaled, walk

SOUND = walk(400)
RETURNS = np.log(SOUND["close"]).diff()


def slipped(rows, ratio, columns=PRICES):
    frame = SOUND.copy()
    frame.loc[frame.index[rows], columns] *= ratio
    return frame


def paused(frame, position, days):
    return frame.set_axis(frame.index + pd.to_timedelta(np.where(np.arange(len(frame)) < position, 0, days), "D"))


def assert_true_but(bars, positions):
    assert masked(bars) == positions
    np.testing.assert_allclose(bars.frame["log_return"], RETURNS.mask(np.isin(np.arange(400), positions)), atol=1e-12)


@pytest.mark.parametrize("symbol", ["600000", "510300", "000300.SH", "00700", "AAPL", "unknown"])
@pytest.mark.parametrize("columns", [list(SOUND), [*PRICES, "volume"], ["close"]])
@pytest.mark.parametrize("ratio", [10, 0.1, 100])
@pytest.mark.parametrize(("rows", "expected"), [([0], [1]), ([2], [2, 3]), ([397], [397, 398]), ([30, 31], [30, 32])])
def test_a_slipped_row_is_left_out_anywhere(symbol, columns, ratio, rows, expected):
    bars = one(slipped(rows, ratio)[columns], symbol=symbol)
    assert_true_but(bars, expected)


@pytest.mark.parametrize("columns", [list(SOUND), ["close"]])
@pytest.mark.parametrize("ratio", [0.6, 1.5, 2.3])
@pytest.mark.parametrize("mistyped", [PRICES, ["close"]])
def test_a_mistyped_price_that_breaks_the_limit_is_left_out_both_ways(columns, ratio, mistyped):
    bars = one(slipped([32], ratio, mistyped)[columns], symbol="600000")
    assert_true_but(bars, [32, 33])
    assert bars.adjustment == "unknown"


@pytest.mark.parametrize(("symbol", "ratio", "shares"), [("600000", 1.5, 1), ("AAPL", 10, 30)])
def test_a_slip_that_passed_for_real_is_refused_once_it_is_undone(symbol, ratio, shares):
    frame = slipped([32], ratio).drop(columns="amount")
    frame.loc[frame.index[32], "volume"] *= shares
    assert "row 33" in refusal(frame, symbol=symbol)


@pytest.mark.parametrize(("symbol", "ratio"), [("600000", 1.15), ("600000", 0.8), ("600000", 2.3), ("AAPL", 1.5)])
def test_a_last_close_outside_its_own_bar_is_refused(symbol, ratio):
    assert "row 400" in refusal(slipped([399], ratio, ["close"]), symbol=symbol)


@pytest.mark.parametrize("price", PRICES[:3])
@pytest.mark.parametrize("ratio", [10, 0.1])
def test_a_slip_in_another_price_is_blanked(price, ratio):
    bars = one(slipped([32], ratio, [price]), symbol="600000")
    np.testing.assert_array_equal(bars.frame[PRICES], slipped([32], np.nan, [price])[PRICES])
    assert bars.changes == {"bad_value": 1}


@pytest.mark.parametrize(
    ("symbol", "ratio", "shares"),
    [
        ("512100", 2.4, 0.4),
        ("159901", 1.6, 1),
        ("530000", 4, 0.3),
        ("AAPL", 16, 0.06),
        ("AAPL", 13, 0.8),
        ("00700", 2.5, 0.4),
    ],
)
@pytest.mark.parametrize("is_stated", [False, True])
def test_a_reverse_split_is_an_ex_date(symbol, ratio, shares, is_stated):
    frame = scaled(scaled(SOUND, 300, ratio), 300, shares, ["volume", "amount"])
    bars = one(frame.assign(adj_close=frame["close"]) if is_stated else frame, symbol=symbol)
    assert_true_but(bars, [300])
    assert bars.changes == {"ex_date": 1}


@pytest.mark.parametrize(
    ("level", "ratio", "days", "is_real"),
    [(4, 0.25, 42, True), (40, 0.1, 42, True), (40, 0.5, 42, False), (4, 0.25, 0, False)],
)
def test_a_crash_on_resuming_for_delisting_is_a_loss(level, ratio, days, is_real):
    frame = paused(scaled(walk(level=level), 70, ratio), 70, days)
    returns = one(frame, symbol="600000").frame["log_return"]
    assert returns.iloc[70] == pytest.approx(np.log(frame["close"]).diff().iloc[70] if is_real else np.nan, nan_ok=True)
