"""Times of day, time zones, and dates that are written as one number."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from closecall.data.grid import factorize_texts, to_mask

DAY = 86_400
YEARS, ROC_START = (1700, 2200), 1911
_UNIX_UNITS = [1, 1e3, 1e6, 1e9]
_NEVER = np.datetime64("NaT", "s")
_EXCEL_EPOCH = np.datetime64("1899-12-30", "s")
_TIME = (
    r"^(?P<before>上午|下午)? ?(?P<hour>\d{1,2}):?(?P<minute>\d\d)(?::?(?P<second>\d\d)(?:[.,]\d+)?)?"
    r" ?(?P<after>[ap]m)? ?"
    r"(?P<utc>z|utc|gmt)?(?:(?P<sign>[-+])(?P<hours>0\d|1[0-4]):?(?P<minutes>\d\d)?)?(?: ?(?:cst|hkt|e[sd]?t))?$"
)


@dataclass(frozen=True)
class Stamps:
    """Times as the file writes them, always in seconds, and, if it says, how many seconds each is ahead of UTC."""

    wall: np.ndarray
    offsets: np.ndarray | None = None

    def take(self, positions: np.ndarray | slice) -> "Stamps":
        return Stamps(self.wall[positions], None if self.offsets is None else self.offsets[positions])

    def to_local(self, zone: str | None) -> np.ndarray:
        """Convert to the exchange's clock. Midnight in any zone is a date, and stays one."""
        if self.offsets is None or zone is None:
            return self.wall
        if is_midnight(self.wall).mean() > 0.9:
            return self.wall
        utc = pd.DatetimeIndex(self.wall - np.nan_to_num(self.offsets).astype("timedelta64[s]"), tz="UTC")
        return np.where(
            np.isnan(self.offsets), self.wall, utc.tz_convert(zone).tz_localize(None).as_unit("s").to_numpy()
        )


def is_midnight(wall: np.ndarray) -> np.ndarray:
    return np.asarray(wall.astype(np.int64) % DAY == 0)


def to_timedelta(count: float) -> np.timedelta64:
    return np.timedelta64(round(count * DAY), "s")


def to_utc(wall: np.ndarray, zone: str) -> np.ndarray:
    """An hour that the clocks repeat or skip is taken at its later reading."""
    local = pd.DatetimeIndex(wall).tz_localize(zone, ambiguous=np.zeros(len(wall), bool), nonexistent="shift_forward")
    return local.tz_convert(None).to_numpy("datetime64[s]")


def to_month_end(months: np.ndarray) -> np.ndarray:
    return ((months.astype("datetime64[M]") + 1).astype("datetime64[D]") - 1).astype("datetime64[s]")


def compose_dates(year: np.ndarray, month: np.ndarray, day: np.ndarray) -> np.ndarray:
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    dates = months.astype("datetime64[D]") + (day - 1).astype("timedelta64[D]")
    real = (year >= YEARS[0]) & (year < YEARS[1]) & (month >= 1) & (month <= 12) & (day >= 1)
    late = np.flatnonzero(real & (day > 28))
    real[late] = dates[late].astype("datetime64[M]") == months[late]
    return np.where(real, dates, np.datetime64("NaT", "D"))


def decode_numbers(numbers: np.ndarray) -> Stamps:
    """Read YYYYMMDD with or without a time, Excel's count of days, or Unix time. Their sizes tell them apart."""
    if (is_taiwans := (numbers > 800_000) & (numbers < 1_600_000)).sum() > np.isfinite(numbers).sum() / 2:
        numbers = numbers + 10_000 * ROC_START * is_taiwans
    wall = np.full(len(numbers), _NEVER)
    offsets = np.full(len(numbers), np.nan)
    for extra, per_second in ((0, 0), (4, 0), (6, 1), (9, 1000)):
        chosen = (numbers >= 17e6 * 10**extra) & (numbers < 22e6 * 10**extra)
        if chosen.any():
            date, time = np.divmod(numbers[chosen].astype(np.int64), 10**extra)
            time = np.rint(time / per_second).astype(np.int64) if per_second else time * 100
            dates = compose_dates(date // 10_000, date // 100 % 100, date % 100)
            wall[chosen] = dates + _to_seconds(time // 10_000, time // 100 % 100, time % 100)
    serial = (numbers >= 10_000) & (numbers < 80_000)
    wall[serial] = _EXCEL_EPOCH + np.rint(numbers[serial] * DAY).astype("timedelta64[s]")
    # Binance's files change from milliseconds to microseconds, so each number has a unit of its own.
    seconds = numbers / np.select([numbers < 4e9 * unit for unit in _UNIX_UNITS], _UNIX_UNITS, np.nan)
    unix = (seconds >= 3e8) & np.isnat(wall)
    if unix.sum() > np.isfinite(numbers).sum() / 2:  # A lone one is a YYYYMMDD with a digit too many.
        wall[unix], offsets[unix] = seconds[unix].astype(np.int64).astype("datetime64[s]"), 0
    return Stamps(wall, None if np.isnan(offsets).all() else offsets)


def parse_times(column: pa.Array) -> tuple[np.ndarray, np.ndarray | None]:
    """Return the time after midnight (zero if the cell is empty, NaT if it is no time), and the zone's offsets."""
    text, positions = factorize_texts(column)
    text = pc.utf8_lower(pc.utf8_trim_whitespace(text))
    if pc.all(pc.match_substring_regex(text, r"^\d*$")).as_py():
        # A spreadsheet drops the zeros in front, so the longest says whether there are seconds.
        width = 6 if (pc.max(pc.binary_length(text)).as_py() or 0) > 4 else 4
        text = pc.utf8_lpad(text, width, "0")
    matched = pc.extract_regex(text, _TIME)
    parts = dict(zip(matched.type.names, matched.flatten(), strict=True))

    def get_number(name: str) -> np.ndarray:
        return pc.utf8_lpad(parts[name].fill_null(""), 1, "0").cast(pa.int64()).to_numpy()

    def holds(name: str, *values: str) -> np.ndarray:
        return to_mask(pc.is_in(parts[name], pa.array(values)))

    afternoon = holds("before", "下午") | holds("after", "pm")
    twelve_hours = afternoon | holds("before", "上午") | holds("after", "am")
    hour = np.where(twelve_hours, get_number("hour") % 12 + 12 * afternoon, get_number("hour"))
    seconds = _to_seconds(hour, get_number("minute"), get_number("second"))
    seconds[to_mask(matched.is_null()) & to_mask(pc.not_equal(text, ""))] = np.timedelta64("NaT")
    zoned = holds("utc", "z", "utc", "gmt") | holds("sign", "+", "-")
    offsets = np.where(holds("sign", "-"), -1, 1) * (get_number("hours") * 3600 + get_number("minutes") * 60)
    return seconds[positions], np.where(zoned, offsets, np.nan)[positions] if zoned.any() else None


def _to_seconds(hour: np.ndarray, minute: np.ndarray, second: np.ndarray) -> np.ndarray:
    seconds = (hour * 3600 + minute * 60 + second).astype("timedelta64[s]")
    return np.where((hour <= 24) & (minute < 60) & (second < 60), seconds, np.timedelta64("NaT", "s"))
