"""From one instrument's quotes to checked bars. A bar is judged from itself and earlier bars only."""

import numpy as np
import pandas as pd

from closecall.core.errors import DataError
from closecall.data.adjustment.returns import Returns, compute_true_returns
from closecall.data.adjustment.subtractive import find_distortion
from closecall.data.adjustment.vwap import Values, detect_adjustment
from closecall.data.bars import PRICES, STANDARD_COLUMNS, Adjustment, Bars, Frequency
from closecall.data.cleaning.frequency import check_last_date, infer_frequency, is_running, is_thin
from closecall.data.parsing.quotes import Quotes
from closecall.data.parsing.symbols import read_name
from closecall.data.parsing.timestamps import DAY
from closecall.markets.instruments import Instrument
from closecall.markets.limits import get_price_limits

# Where no limit applies, and over longer bars, moves are judged against these.
_NOMINAL_LIMIT = 0.1
_LIMITS_A_BAR = {"intraday": 1, "daily": 1, "weekly": 2, "monthly": 4}


# Zeros and negative prices are expected here, and what they give is tested for where it matters.
@np.errstate(divide="ignore", invalid="ignore", over="ignore")
def clean(quotes: Quotes, instrument: Instrument, saved: pd.Timestamp) -> Bars:
    """`quotes` are oldest first, on the exchange's clock. `saved` is when the source was written."""
    check_last_date(quotes, saved)
    frequency = infer_frequency(quotes.stamps.wall, quotes.source)
    dates = quotes.stamps.wall
    if frequency != "intraday":
        dates = (dates.view(np.int64) // DAY * DAY).view("datetime64[s]")
    dropped, wild = _find_rows_to_drop(quotes, instrument, frequency, dates, saved)
    changes = {"undated": quotes.undated} | {key: int(rows.sum()) for key, rows in dropped.items()}
    kept = np.flatnonzero(~np.any(list(dropped.values()), axis=0))
    if not len(kept):
        raise _reject_empty(quotes, instrument, changes)

    traded = quotes.values.get("volume", np.zeros(len(dates))) > 0
    broken = _find_followers(dropped["impossible"] | (dropped["no_close"] & traded), kept)
    idle = _find_followers(dropped["suspended"] | dropped["no_close"], kept)
    values = {role: column[kept] for role, column in quotes.values.items()}
    changes["bad_value"] = _blank_impossible(values)
    returns = compute_true_returns(
        instrument, frequency, dates[kept], values, broken=broken, idle=idle, wild=wild[kept]
    )
    changes |= {"range": _widen_ranges(values), "ex_date": returns.ex_dates, "unknown_return": returns.unknown}
    changes["distorted_return"] = returns.distorted

    columns = values | {"factor": returns.factor, "log_return": returns.log_return}
    matrix = np.array(
        [columns[name] if name in columns else np.full(len(kept), np.nan) for name in STANDARD_COLUMNS]
        + [column[kept] for column in quotes.own.values()]
    )
    index = pd.DatetimeIndex((dates[kept].view(np.int64) * 10**6).view("datetime64[us]"), name="date")
    return Bars(
        instrument,
        pd.DataFrame(matrix.T, index=index, columns=[*STANDARD_COLUMNS, *quotes.own], copy=False),
        frequency,
        read_name(quotes),
        quotes.source,
        _name_adjustment(quotes, instrument, values, returns, trimmed=changes["distorted"] > 0),
        quotes.headers,
        {key: count for key, count in changes.items() if count},
        thin_last_bar=frequency != "intraday" and "volume" in values and is_thin(values["volume"]),
        idle_until=_find_idle_end(quotes, instrument, index[-1], saved) if frequency == "daily" else None,
    )


def _find_idle_end(
    quotes: Quotes, instrument: Instrument, last_bar: pd.Timestamp, saved: pd.Timestamp
) -> pd.Timestamp | None:
    dates = quotes.stamps.wall[~np.isnan(quotes.values["close"])]
    if pd.Timestamp(dates[-1]).normalize() <= last_bar:
        return None
    # A row without trading says nothing until its day has closed.
    last = pd.Timestamp(dates[-2 if is_running(instrument, "daily", dates, saved) else -1]).normalize()
    return last if last > last_bar else None


def _find_rows_to_drop(
    quotes: Quotes, instrument: Instrument, frequency: Frequency, dates: np.ndarray, saved: pd.Timestamp
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Return the rows that each reason drops, where the first that fits wins; and the rows with a distorted move."""
    values, close = quotes.values, quotes.values["close"]
    left = np.ones(len(dates), bool)
    dropped = {}

    def drop(reason: str, rows: np.ndarray) -> None:
        dropped[reason] = rows & left
        left[rows] = False

    drop("no_close", np.isnan(close))
    drop("duplicate", _find_repeats(quotes, dates, np.flatnonzero(left)))
    drop("suspended", _find_fillers(values) & (frequency == "daily"))
    priced = np.flatnonzero(left & np.isfinite(close) & (close != 0))
    start, wild = 0, np.zeros(len(dates), bool)
    if len(priced) and instrument.kind != "index" and "log_return" not in values:
        limits = np.fmax(get_price_limits(instrument, dates[priced]), _NOMINAL_LIMIT) * _LIMITS_A_BAR[frequency]
        start, late = find_distortion({role: column[priced] for role, column in values.items()}, limits)
        wild[priced[late]] = True
    positions = np.arange(len(dates))
    drop("distorted", positions <= (priced[start - 1] if start else -1))
    drop("impossible", (close <= 0) | np.isinf(close))
    drop("unfinished", (positions == len(dates) - 1) & is_running(instrument, frequency, dates, saved))
    return dropped, wild


def _find_repeats(quotes: Quotes, dates: np.ndarray, among: np.ndarray) -> np.ndarray:
    same_date = np.flatnonzero(np.diff(dates[among].view(np.int64)) == 0)
    earlier, later = among[same_date], among[same_date + 1]
    compared = {role: quotes.values[role] for role in (*reversed(PRICES), "volume") if role in quotes.values}
    for name, column in (compared | quotes.own).items() if len(later) else ():
        differs = ~np.isclose(column[earlier], column[later], rtol=1e-7, atol=0, equal_nan=True)
        if differs.any():
            first, second = earlier[differs.argmax()], later[differs.argmax()]
            date = str(pd.Timestamp(dates[first])).removesuffix(" 00:00:00")
            raise DataError(
                f"{quotes.source}, rows {quotes.rows[first]} and {quotes.rows[second]}: two different bars for {date} "
                f"({name} {column[first]:.10g} and {column[second]:.10g}). Delete the wrong one. If they are of "
                "different stocks or times of day, add a symbol or a time column."
            )
    repeats = np.zeros(len(dates), bool)
    repeats[later] = True
    return repeats


def _find_fillers(values: Values) -> np.ndarray:
    close = values["close"]
    volume = values.get("volume", np.full(len(close), np.nan))
    # An empty volume means none only in a file that has been giving volumes.
    no_volume = (volume == 0) | (np.isnan(volume) & np.maximum.accumulate(volume > 0))
    no_volume |= np.isnan(volume) & (values.get("trading", 1) == 0)
    if "high" not in values or "low" not in values:
        return no_volume & ((close == np.concatenate([[np.nan], close[:-1]])) | (close == 0))
    no_range = np.isnan(values["high"]) & np.isnan(values["low"]) & (close == np.concatenate([[np.nan], close[:-1]]))
    return no_volume & ((values["high"] == values["low"]) | no_range)


def _find_followers(dropped: np.ndarray, kept: np.ndarray) -> np.ndarray:
    follows = np.zeros(len(kept) + 1, bool)
    follows[np.searchsorted(kept, np.flatnonzero(dropped))] = True
    return follows[:-1]


def _blank_impossible(values: Values) -> int:
    touched = np.zeros(len(values["close"]), bool)
    for role in values.keys() & {*PRICES, "volume", "amount", "turnover"}:
        impossible = (values[role] <= 0 if role in PRICES else values[role] < 0) | np.isinf(values[role])
        values[role][impossible] = np.nan
        touched |= impossible
    return int(touched.sum())


def _widen_ranges(values: Values) -> int:
    prices = [values[role] for role in PRICES if role in values]
    touched = np.zeros(len(values["close"]), bool)
    for role, extreme in (("high", np.fmax.reduce(prices)), ("low", np.fmin.reduce(prices))):
        if role in values:
            # Adjusted prices miss their range in the last digit, which is not worth a report.
            touched |= abs(extreme / values[role] - 1) > 1e-9
            values[role] = np.where(np.isnan(values[role]), np.nan, extreme)
    return int(touched.sum())


def _name_adjustment(
    quotes: Quotes, instrument: Instrument, values: Values, returns: Returns, *, trimmed: bool
) -> Adjustment:
    if trimmed or returns.distorted:
        return "subtractive"
    if "log_return" in values and detect_adjustment(values) == "subtractive":
        return "subtractive"  # closecall's own file keeps the quotes, and so their inflated moves.
    if returns.adjustment:
        return returns.adjustment
    if instrument.kind == "index":
        return "unknown"
    unadjusted = returns.ex_dates or "不复权" in quotes.title
    return detect_adjustment(values) or ("unadjusted" if unadjusted else "unknown")


def _reject_empty(quotes: Quotes, instrument: Instrument, changes: dict[str, int]) -> DataError:
    if changes["distorted"]:
        return DataError(
            f"{quotes.source}: forward adjustment (前复权) has driven the prices of {instrument.symbol} near or below "
            "zero on all of these dates. Export them unadjusted or backward-adjusted (后复权), or use later dates."
        )
    return DataError(
        f"{quotes.source} has no bar of {instrument.symbol} that traded at a positive close, in column "
        f"{quotes.headers['close']!r}. Check that column, or export the prices again."
    )
