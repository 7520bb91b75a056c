import os

import numpy as np
import pandas as pd
import pytest

from closecall.data.changes import CHANGES
from tests.data.helpers import PRICES, masked, one, walk, written


def edited(position, **cells):
    frame = walk()
    frame.loc[frame.index[position], list(cells)] = list(cells.values())
    return frame


def test_every_dropped_row_is_counted():
    frame = walk()
    frame.iloc[5] = [40, 40, 40, 40, 0, 0]
    frame.iloc[6] = 0
    frame.iloc[20] = np.nan
    frame.loc[frame.index[30], "close"] = -4
    frame = pd.concat([frame, frame.iloc[40:43]])

    bars = one(frame)

    assert bars.changes == {"no_close": 1, "duplicate": 3, "suspended": 2, "impossible": 1, "unknown_return": 1}
    dropped = sum(count for key, count in bars.changes.items() if CHANGES[key].action == "dropped")
    assert len(bars.frame) + dropped == len(frame)


@pytest.mark.parametrize("close", [0, -40, np.inf])
@pytest.mark.parametrize("position", [2, 70])
def test_one_impossible_bar_goes_alone_and_takes_the_next_return(close, position):
    bars = one(edited(position, **dict.fromkeys(PRICES, close)), symbol="600000")
    adjusted = bars.frame["close"] * bars.frame["factor"]
    assert (len(bars.frame), masked(bars)) == (79, [position])
    assert adjusted.iloc[position] == pytest.approx(adjusted.iloc[position - 1])


def test_flat_bars_stay_if_they_traded_or_are_minutes():
    assert not one(edited(9, **dict.fromkeys(PRICES, 40))).changes
    quiet = edited(9, **dict.fromkeys(PRICES, 40), volume=0).set_axis(
        pd.date_range("2024-03-11", periods=80, freq="min")
    )
    assert not one(quiet).changes


def test_constant_prices_and_indices_without_volume_are_read():
    assert len(one(walk()[PRICES] * 0 + 7).frame) == 80
    assert len(one(walk()[["close"]].assign(volume=0)).frame) >= 78


def test_a_range_is_widened_to_hold_the_open_and_close():
    bars = one(edited(9, open=40, high=39.5, low=39, close=38.8))
    assert bars.frame[PRICES].iloc[9].tolist() == [40, 40, 38.8, 38.8]
    assert bars.changes == {"range": 1}


def test_an_impossible_open_or_volume_is_blanked():
    bars = one(edited(9, open=0, volume=-5))
    assert bars.frame[["open", "volume"]].iloc[9].isna().all()
    assert bars.changes == {"bad_value": 1}


def test_a_close_with_a_slipped_point_gives_no_returns():
    assert masked(one(edited(9, close=400))) == [9, 10]


@pytest.mark.parametrize(
    ("step", "saved", "kept"),
    [
        ("B", "2024-03-13 14:00", 29),
        ("B", "2024-03-13 15:30", 30),
        ("B", "2024-03-14 10:00", 30),
        ("W-WED", "2024-03-14 10:00", 29),
        ("W-WED", "2024-03-15 15:30", 30),
    ],
)
def test_a_bar_that_was_still_trading_when_the_file_was_saved_is_dropped(tmp_path, step, saved, kept):
    frame = walk(30).set_axis(pd.date_range(end="2024-03-13", periods=30, freq=step, name="date"))
    path = written(tmp_path, frame.to_csv(), "600000.csv")
    os.utime(path, (pd.Timestamp(saved, tz="Asia/Shanghai").timestamp(),) * 2)
    bars = one(path)
    assert (len(bars.frame), bars.changes.get("unfinished", 0)) == (kept, 30 - kept)


def test_a_thin_last_bar_is_kept_and_flagged():
    bars = one(edited(79, volume=200_000))
    assert (len(bars.frame), bars.thin_last_bar, one(walk()).thin_last_bar) == (80, True, False)
