import pandas as pd
import pytest
from exchange_calendars.exchange_calendar_xshg import XSHGExchangeCalendar

from closecall.markets.calendars import find_next_dates
from closecall.markets.instruments import Instrument, parse_instruments


def ahead(symbol, history, frequency, count):
    instrument = (parse_instruments(symbol) or [Instrument(symbol)])[0]
    dates, estimated = find_next_dates(instrument, pd.DatetimeIndex(history), frequency, count)
    return [str(date).removesuffix(":00").removesuffix(" 00:00") for date in dates], estimated.tolist()


@pytest.mark.parametrize(
    ("symbol", "last", "step", "frequency", "expected"),
    [
        ("600519", "2023-09-27", "B", "daily", ["2023-09-28", "2023-10-09", "2023-10-10"]),
        ("300750", "2024-02-08", "B", "daily", ["2024-02-19"]),
        ("00700", "2024-03-28", "B", "daily", ["2024-04-02"]),
        ("AAPL", "2024-03-28", "B", "daily", ["2024-04-01"]),
        ("600519", "2023-09-22", "W-FRI", "weekly", ["2023-09-28", "2023-10-13"]),
        ("600519", "2023-09-25", "W-MON", "weekly", ["2023-10-09", "2023-10-16"]),
        ("600519", "2023-08-31", "BME", "monthly", ["2023-09-28", "2023-10-31"]),
        ("600519", "2023-08-31", "ME", "monthly", ["2023-09-30", "2023-10-31"]),
        ("AAPL", "2023-09-01", "MS", "monthly", ["2023-10-01", "2023-11-01"]),
    ],
)
def test_known_markets_skip_their_holidays(symbol, last, step, frequency, expected):
    history = pd.date_range(end=last, periods=12, freq=step)
    assert ahead(symbol, history, frequency, len(expected)) == (expected, [False] * len(expected))


@pytest.mark.parametrize(
    ("symbol", "step", "expected"),
    [
        ("unknown", "B", "2024-07-08"),
        ("unknown", "D", "2024-07-06"),
        ("DAX", "B", "2024-07-08"),
        ("BTC", "D", "2024-07-06"),
    ],
)
def test_other_markets_are_estimated_from_their_history(symbol, step, expected):
    assert ahead(symbol, pd.date_range(end="2024-07-05", periods=40, freq=step), "daily", 1) == ([expected], [True])


def test_dates_past_the_last_known_holiday_are_estimates():
    bound = XSHGExchangeCalendar.bound_max()
    dates, estimated = ahead("600519", pd.bdate_range(end=bound - pd.Timedelta(days=9), periods=9), "daily", 15)
    assert estimated == [pd.Timestamp(date) > bound for date in dates]
    assert set(estimated) == {True, False}
    assert ahead("600519", pd.bdate_range(bound, periods=300), "daily", 2)[1] == [True, True]


@pytest.mark.parametrize("frequency", ["daily", "weekly", "monthly", "intraday"])
def test_a_long_horizon_gets_every_date(frequency):
    dates, _ = ahead("600519", ["2020-01-23 15:00" if frequency == "intraday" else "2020-01-23"], frequency, 120)
    assert len(set(dates)) == 120
    assert dates == sorted(dates)


def hours(days, times):
    return [f"{day} {time}" for day in days for time in times]


def test_intraday_bars_skip_lunch_and_go_on_in_the_next_session():
    history = hours(["2023-09-26", "2023-09-27", "2023-09-28"], ["10:30", "11:30", "14:00", "15:00"])[:-2]
    expected = ["2023-09-28 14:00", "2023-09-28 15:00", "2023-10-09 10:30"]
    assert ahead("600519", history, "intraday", 3) == (expected, [False] * 3)


def test_intraday_bars_stop_at_the_close_of_a_half_day():
    history = hours(["2023-11-21", "2023-11-22"], ["09:30", "12:30", "13:00", "15:30"])
    assert ahead("AAPL", history, "intraday", 3)[0] == ["2023-11-24 09:30", "2023-11-24 12:30", "2023-11-27 09:30"]
