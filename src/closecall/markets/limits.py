"""How far a mainland price may move in a day, by date."""

from dataclasses import dataclass
from decimal import ROUND_DOWN, ROUND_HALF_UP, ROUND_UP, Decimal
from functools import cache
from itertools import pairwise

import numpy as np

from closecall.markets.instruments import Instrument

# Adjusted and rounded prices hide the exact limit price, by up to this much of a return.
SLACK = 0.005


@dataclass(frozen=True)
class Limit:
    since: str
    normal: float
    special_treatment: float
    # A new listing trades without a limit for this many days.
    free_days: int = 1


LIMITS: dict[str, tuple[Limit, ...]] = {
    "main": (
        Limit("1996-12-16", 0.10, 0.10),
        Limit("1998-04-22", 0.10, 0.05),
        Limit("2023-04-10", 0.10, 0.05, free_days=5),
        Limit("2026-07-06", 0.10, 0.10, free_days=5),
    ),
    "chinext": (Limit("2009-10-30", 0.10, 0.05), Limit("2020-08-24", 0.20, 0.20, free_days=5)),
    "star": (Limit("2019-07-22", 0.20, 0.20, free_days=5),),
    "beijing": (Limit("2021-11-15", 0.30, 0.30),),
    # A fund's code does not say whether it tracks a 20% board, so this is the widest limit it may have.
    "fund": (Limit("1996-12-16", 0.10, 0.10), Limit("2020-08-24", 0.20, 0.20)),
    "bond": (Limit("2022-08-01", 0.20, 0.20),),
}


# A new listing's free days are over by then, whatever the holidays.
_LISTING = np.timedelta64(30, "D")


@cache
def _date_rules(name: str | None, unit: np.dtype) -> tuple[tuple[Limit, ...], np.ndarray]:
    rules = LIMITS.get(name or "", ())
    return rules, np.array([rule.since for rule in rules], unit)


def get_price_limits(instrument: Instrument, dates: np.ndarray, is_st: np.ndarray | None = None) -> np.ndarray:
    """Return the daily limit on each of the ascending dates, as a fraction; NaN where none is known to apply.

    The first date is taken for the listing day, since a file does not say whether it is.
    """
    limits, (rules, starts) = np.full(len(dates), np.nan), _date_rules(instrument.board or instrument.kind, dates.dtype)
    for rule, (first, stop) in zip(rules, pairwise([*dates.searchsorted(starts).tolist(), len(dates)]), strict=True):
        if first == stop:
            continue
        limits[first:stop] = rule.normal
        if is_st is not None:
            limits[first:stop][is_st[first:stop] == 1] = rule.special_treatment
        if not first or dates[first] - dates[0] < _LISTING:
            limits[first : min(_skip_days(dates, rule.free_days), stop)] = np.nan
    return limits


def get_tick(instrument: Instrument) -> float:
    """Return the step in which prices are quoted, or a cent where that is not known."""
    is_shanghai_b_share = instrument.exchange == "SH" and instrument.code.startswith("900")
    return 0.001 if instrument.kind in ("fund", "bond") or is_shanghai_b_share else 0.01


def find_limit_prices(instrument: Instrument, close: float, date: np.datetime64, is_st: bool) -> tuple[float, float]:
    """Return the lowest and the highest price allowed on a date after that close, or NaN where they are not known."""
    # A fund's code does not tell its limit.
    name = instrument.board or ("bond" if instrument.kind == "bond" else "")
    if not (rules := [rule for rule in LIMITS.get(name, ()) if np.datetime64(rule.since) <= date]):
        return np.nan, np.nan
    limit, tick = (
        Decimal(str(rules[-1].special_treatment if is_st else rules[-1].normal)),
        Decimal(str(get_tick(instrument))),
    )
    # Beijing rounds toward the close.
    ways = (ROUND_UP, ROUND_DOWN) if name == "beijing" else (ROUND_HALF_UP, ROUND_HALF_UP)
    low, high = (
        (Decimal(close).quantize(tick) * (1 + side * limit)).quantize(tick, way)
        for side, way in zip((-1, 1), ways, strict=True)
    )
    return float(low), float(high)


def _skip_days(dates: np.ndarray, count: int) -> int:
    position = 0
    for _ in range(count):
        if position < len(dates):
            position = int(np.searchsorted(dates, (dates[position].astype("datetime64[D]") + 1).astype(dates.dtype)))
    return position
