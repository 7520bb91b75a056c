"""From one instrument's quotes to checked bars. A bar is judged from itself and earlier bars only."""

from dataclasses import replace
from functools import lru_cache

import numpy as np
import pandas as pd

from closecall.core.errors import DataError
from closecall.data.adjustment.offsets import Offsets
from closecall.data.adjustment.restoration import find_offsets, requote, restore
from closecall.data.adjustment.returns import Returns, compute_true_returns
from closecall.data.adjustment.vwap import Values, detect_adjustment
from closecall.data.bars import STANDARD_COLUMNS, Adjustment, Bars, Frequency
from closecall.data.cleaning.frequency import check_last_date, infer_frequency, is_running, is_thin
from closecall.data.cleaning.misprints import blank_impossible, describe_misprint, find_stray_closes, widen_ranges
from closecall.data.cleaning.rows import find_fillers, find_followers, find_lesser_rows, find_repeats, merge_live_row
from closecall.data.parsing.guesses import find_volume
from closecall.data.parsing.quotes import Quotes
from closecall.data.parsing.symbols import read_name
from closecall.data.parsing.timestamps import DAY
from closecall.markets.instruments import Instrument


# Zeros and negative prices are expected here, and what they give is tested for where it matters.
@np.errstate(divide="ignore", invalid="ignore", over="ignore")
def clean(quotes: Quotes, instrument: Instrument, saved: pd.Timestamp) -> Bars:
    """`quotes` are oldest first, on the exchange's clock. `saved` is when the source was written."""
    check_last_date(quotes, saved)
    frequency = infer_frequency(quotes.stamps.wall, quotes.source)
    changes = {"undated": quotes.undated, "live_row": len(quotes.rows)}
    quotes = merge_live_row(quotes, frequency)
    changes["live_row"] -= len(quotes.rows)
    dates = quotes.stamps.wall
    if frequency != "intraday":
        dates = (dates.view(np.int64) // DAY * DAY).view("datetime64[s]")
    dropped, kept, offsets = _find_rows_to_drop(quotes, instrument, frequency, dates, saved)
    changes |= {key: int(np.count_nonzero(rows)) for key, rows in dropped.items()}
    if not len(kept):
        raise _reject_empty(quotes, instrument, changes)

    traded = quotes.values.get("volume", np.zeros(len(dates))) > 0
    broken = find_followers(dropped["impossible"] | dropped["distorted"] | (dropped["no_close"] & traded), kept)
    idle = find_followers(dropped["suspended"] | dropped["no_close"], kept)
    values, dates = {role: column[kept] for role, column in quotes.values.items()}, dates[kept]
    close = values["close"]
    values = restore(values, offsets) if offsets else values
    changes["bad_value"] = int(np.count_nonzero(blank_impossible(values)))
    stray = find_stray_closes(values, instrument, dates)
    returns = compute_true_returns(instrument, frequency, dates, values, offsets, broken=broken, idle=idle, stray=stray)
    missed, factor = widen_ranges(values, stray), returns.factor
    # Adjusted prices miss their range in the last digit, which is not worth a report.
    changes |= {"range": int(np.count_nonzero(missed > 1e-9))} | returns.changes
    if offsets:
        was_negative = np.logical_or.accumulate(dropped["distorted"])[kept] | np.logical_or.accumulate(close <= 0)
        values, scale = requote(values, close, was_negative)
        factor = factor / scale * scale[0]
        changes["restored"] = int(np.count_nonzero((offsets.values != 0) & np.isfinite(returns.log_return)))

    columns = values | {"factor": factor, "log_return": returns.log_return}
    matrix = np.array(
        [columns[name] if name in columns else np.full(len(kept), np.nan) for name in STANDARD_COLUMNS]
        + [column[kept] for column in quotes.own.values()]
    )
    index = pd.DatetimeIndex((dates.view(np.int64) * 10**6).view("datetime64[us]"), name="date")
    bars = Bars(
        instrument,
        pd.DataFrame(matrix.T, index=index, columns=_name_columns(*quotes.own), copy=False),
        frequency,
        read_name(quotes),
        quotes.source,
        _name_adjustment(quotes, instrument, values, returns, offsets),
        quotes.headers,
        {key: count for key, count in changes.items() if count},
        thin_last_bar=frequency != "intraday" and "volume" in values and is_thin(values["volume"]),
        maybe_volume=None if "volume" in values else find_volume(quotes.own),
        unfinished=pd.Timestamp(quotes.stamps.wall[-1]) if changes["unfinished"] else None,
        idle_until=_find_idle_end(quotes, instrument, index[-1], saved) if frequency == "daily" else None,
    )
    if changes["distorted_return"] and np.isnan(returns.log_return).all():
        return replace(bars, misprint=str(_reject_empty(quotes, instrument, changes)))
    misprint = describe_misprint(
        index, values["close"], returns.log_return, quotes.rows[kept], missed, stray | returns.slips
    )
    return replace(bars, misprint=f"{quotes.source}, {misprint}") if misprint else bars


@lru_cache(maxsize=16)
def _name_columns(*own: str) -> pd.Index:
    return pd.Index([*STANDARD_COLUMNS, *own], object)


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
) -> tuple[dict[str, np.ndarray], np.ndarray, Offsets | None]:
    """Return the rows that each reason drops, where the first that fits wins; the kept rows; and their offsets."""
    values, close = quotes.values, quotes.values["close"]
    left = np.ones(len(dates), bool)
    dropped = {}

    def drop(reason: str, rows: np.ndarray) -> None:
        dropped[reason] = rows & left
        left[rows] = False

    drop("no_close", np.isnan(close))
    lesser = find_lesser_rows(quotes, dates, np.flatnonzero(left))
    drop("duplicate", lesser | find_repeats(quotes, dates, np.flatnonzero(left & ~lesser)))
    drop("suspended", find_fillers(values) & (frequency == "daily"))
    is_priced = left & np.isfinite(close) & ((close != 0) | (values.get("high", close) != values.get("low", close)))
    priced = slice(None) if is_priced.all() else is_priced
    offsets = find_offsets(instrument, frequency, dates[priced], {role: each[priced] for role, each in values.items()})
    is_distorted, is_impossible = np.zeros(len(dates), bool), ~is_priced | (close <= 0)
    if offsets:
        is_distorted[priced] = offsets.doubtful & (close[priced] <= 0)
        is_impossible[priced] = (close[priced] + offsets.values <= 0) | ((close[priced] <= 0) & ~offsets.proven)
    drop("distorted", is_distorted)
    drop("impossible", is_impossible)
    is_unfinished = np.zeros(len(dates), bool)
    is_unfinished[-1] = is_running(instrument, frequency, dates, saved)
    drop("unfinished", is_unfinished)
    return dropped, np.flatnonzero(left), offsets and offsets.take(left[priced])


def _name_adjustment(
    quotes: Quotes, instrument: Instrument, values: Values, returns: Returns, offsets: Offsets | None
) -> Adjustment:
    if offsets and offsets.proven[-1]:
        return "additive" if np.sign(offsets.values).sum() < 0 else "subtractive"
    # closecall's own file keeps the quoted closes, and a factor that moves with them.
    if "log_return" in values and (abs(np.diff(np.log(returns.factor))) > 1e-4).sum() > len(returns.factor) / 10:
        return "subtractive" if detect_adjustment(values) else "factor"
    if returns.adjustment:
        return returns.adjustment
    if instrument.kind == "index":
        return "unknown"
    is_unadjusted = returns.changes["ex_date"] or "不复权" in quotes.title
    return detect_adjustment(values) or ("unadjusted" if is_unadjusted else "unknown")


def _reject_empty(quotes: Quotes, instrument: Instrument, changes: dict[str, int]) -> DataError:
    if changes["distorted"] or changes.get("distorted_return"):
        return DataError(
            f"{quotes.source}: forward adjustment (前复权) has driven the prices of {instrument.symbol} near or below "
            "zero on all of these dates. Export them with their amount (成交额) and volume, or unadjusted."
        )
    return DataError(
        f"{quotes.source} has no bar of {instrument.symbol} that traded at a positive close, in column "
        f"{quotes.headers['close']!r}. Check that column, or export the prices again."
    )
