import os

import numpy as np
import pandas as pd
import pytest

from closecall.data.changes import CHANGES
from tests.data.helpers import PRICES, masked, one, refusal, walk, written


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


@pytest.mark.parametrize(
    ("symbol", "step", "last", "saved", "kept"),
    [
        # Friday was the Dragon Boat Festival, and the Spring Festival began on 28 January 2025.
        ("600000", "W-THU", "2022-06-02", "2022-06-02 15:30", 30),
        ("600000", "W-THU", "2022-06-02", "2022-06-02 14:30", 29),
        ("600000", "W-THU", "2022-06-09", "2022-06-09 15:30", 29),
        ("600000", "MS", "2025-01-01", "2025-01-27 15:30", 30),
        ("00700.HK", "B", "2024-12-24", "2024-12-24 12:30", 30),
        ("00700.HK", "B", "2024-12-24", "2024-12-24 11:30", 29),
        ("00700.HK", "B", "2024-12-23", "2024-12-23 12:30", 29),
    ],
)
def test_a_holiday_or_a_half_day_finishes_a_bar_early(tmp_path, symbol, step, last, saved, kept):
    frame = walk(30).set_axis(pd.date_range(end=last, periods=30, freq=step, name="date"))
    path = written(tmp_path, frame.to_csv(), f"{symbol}.csv")
    os.utime(path, (pd.Timestamp(saved, tz="Asia/Shanghai").timestamp(),) * 2)
    assert len(one(path).frame) == kept


@pytest.mark.parametrize(("step", "later"), [("W-MON", "4D 20h"), ("W-MON", "20h"), ("MS", "17D")])
def test_yahoos_row_for_the_latest_day_is_merged_into_its_week_or_month(step, later):
    frame = walk(31)
    dates = pd.date_range(end="2024-06-24", periods=30, freq=step)
    bars = one(frame.set_axis(dates.append(dates[-1:] + pd.Timedelta(later))))
    both = frame[-2:].agg({"open": lambda opens: opens.iloc[0], "high": "max", "low": "min", "volume": "sum"})
    assert bars.frame.index.tolist() == dates.tolist()
    assert bars.frame.iloc[-1][both.index].tolist() == both.tolist()
    assert (bars.frame["close"].iloc[-1], bars.changes) == (frame["close"].iloc[-1], {"live_row": 1})


def test_a_close_on_another_scale_than_its_bars_is_refused():
    frame = walk(2000)
    frame.loc[frame.index[100:160], "close"] *= 2
    assert "row 101: this bar and 59 others" in refusal(frame)


def test_headers_over_the_wrong_columns_are_refused():
    assert "right columns" in refusal(walk(30).rename(columns={"open": "high", "high": "low", "low": "open"}))


@pytest.mark.parametrize("order", [1, -1])
def test_night_bars_under_the_next_days_date_are_refused(order):
    times = pd.to_timedelta([21, 22, 23, 9, 10, 11, 13, 14], "h")
    stamps = [day + time for day in pd.bdate_range("2024-06-17", periods=10) for time in times]
    assert "night bars" in refusal(walk().set_axis(stamps)[::order])
    by_the_clock = [stamp - pd.Timedelta(days=int(stamp.hour > 20)) for stamp in stamps]
    assert one(walk().set_axis(by_the_clock)[::order]).frame["close"].tolist() == walk()["close"].tolist()
