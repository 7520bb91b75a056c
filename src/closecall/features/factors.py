"""Joining outside factors to bars: each close gets what was known by then."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from closecall.core.errors import DataError
from closecall.core.splits import format_date
from closecall.data.bars import FACTOR, Bars
from closecall.data.factors.closes import compute_earliest_closes
from closecall.data.factors.factor import Factor
from closecall.data.factors.load import load_factors
from closecall.data.parsing.timestamps import DAY, to_utc
from closecall.features.catalogue import Aliases
from closecall.features.names import FACTORS
from closecall.features.sentiment.tones import score_posts
from closecall.features.stationary import FEWEST, FactorHistory, build_history, list_forms


def read_factors(sources: Sequence[Any], settings: Mapping[str, Mapping[str, Any]]) -> list[Factor]:
    """Load the factors, and score the posts that have no score."""
    return load_factors(sources, settings, score_posts)


def list_columns(factor: Factor) -> list[str]:
    return [f"{FACTOR}{factor.name}.{form}" for form in list_forms(factor)]


def parse_factor_name(column: str) -> str:
    return column.removeprefix(FACTOR).rpartition(".")[0]


def list_aliases(factors: Sequence[Factor]) -> Aliases:
    """Return the columns that a name in --features stands for: all factors, a file's, one factor's, or one form."""
    named: dict[str, list[str]] = defaultdict(list)
    for factor in factors:
        for column in list_columns(factor):
            for name in dict.fromkeys((FACTORS, *factor.stems, factor.name, column.removeprefix(FACTOR))):
                named[name].append(column)
    return dict(named)


@dataclass(frozen=True)
class _CloseTimes:
    """Every moment at which some stock on one clock closed. A factor that all stocks share is looked up once."""

    wall: np.ndarray
    zone: str

    @cached_property
    def _utc(self) -> np.ndarray:
        return to_utc(self.wall, self.zone)

    def get_moments(self, factor: Factor) -> np.ndarray:
        return (self._utc if factor.utc else self.wall).view(np.int64)


def join_factors(stocks: Sequence[Bars], factors: Sequence[Factor]) -> list[Bars]:
    """Return the bars with a column for each form of each factor, NaN where it is not yet known or has gone stale."""
    if not factors:
        return list(stocks)
    prepared = [build_history(factor) for factor in factors]
    names = pd.Index([column for factor in factors for column in list_columns(factor)])
    edges = np.cumsum([0, *(len(list_forms(factor)) for factor in factors)])
    by_zone: dict[str, dict[int, np.ndarray]] = defaultdict(dict)
    for index, bars in enumerate(stocks):
        wall, zone = compute_earliest_closes(bars)
        by_zone[zone][index] = wall
    joined, filled = list(stocks), np.zeros(len(names), bool)
    for zone, closes in by_zone.items():
        market = _CloseTimes(np.unique(np.concatenate(list(closes.values()))), zone)
        shared = [
            None if factor.symbols else _look_up(each, 0, market.get_moments(factor), factor)
            for factor, each in zip(factors, prepared, strict=True)
        ]
        for index, wall in closes.items():
            bars, rows = stocks[index], np.searchsorted(market.wall, wall)
            matrix = np.full((len(names), len(rows)), np.nan, np.float32)
            for factor, each, common, start, stop in zip(factors, prepared, shared, edges, edges[1:], strict=False):
                if common is not None:
                    matrix[start:stop] = _assign_to_bars(factor, common.take(rows, axis=1), wall)
                elif bars.symbol in factor.symbols:
                    own = _look_up(each, factor.symbols.index(bars.symbol), market.get_moments(factor)[rows], factor)
                    matrix[start:stop] = _assign_to_bars(factor, own, wall)
            if not filled.all():
                filled |= ~np.isnan(matrix).all(axis=1)
            added = pd.DataFrame(matrix.T, bars.frame.index, names, copy=False)
            joined[index] = replace(bars, frame=pd.concat([bars.frame, added], axis=1), factors=tuple(factors))
    _check_overlap(stocks, factors, np.logical_or.reduceat(filled, edges[:-1]))
    return joined


def _look_up(each: FactorHistory, stock: int, moments: np.ndarray, factor: Factor) -> np.ndarray:
    """Return a series' forms at each moment; or the running total and count, and whether they are fresh."""
    start, stop = np.searchsorted(each.stock, [stock, stock + 1])
    if start == stop:
        return np.full((len(each.values) + (0 if factor.kind == "series" else 1), len(moments)), np.nan)
    seen = np.searchsorted(each.known[start:stop], moments, side="right")
    latest = start + np.maximum(seen - 1, 0)
    fresh, values = (seen > 0) & (moments <= each.stale[latest]), each.values.take(latest, axis=1)
    if factor.kind == "series":
        return np.where(fresh, values, np.nan).astype(np.float32)
    return np.vstack([values * (seen > 0), np.where(fresh & (values[1] > 0), 1, np.nan)])


def _assign_to_bars(factor: Factor, known: np.ndarray, wall: np.ndarray) -> np.ndarray:
    """Bars and posts count for the first close after them, and for that one only."""
    if factor.kind == "series":
        return known
    (total, count), fresh = np.diff(known[:2], prepend=np.nan), known[2]
    if factor.kind == "bars":
        return total / np.sqrt(np.maximum(count, 1)) * fresh
    # A Monday gathers three days of posts.
    spans = np.maximum(np.diff(wall.view(np.int64), prepend=0) / DAY, 1)
    activity = pd.Series(np.log1p(count / spans) * fresh)
    return np.array([total / np.where(count > 0, count, np.nan) * fresh, activity - activity.ewm(halflife=60).mean()])


def _check_overlap(stocks: Sequence[Bars], factors: Sequence[Factor], filled: np.ndarray) -> None:
    """A file may have empty columns, but one that gives nothing at all is a mistake."""
    useful = {factor.source for factor, any_value in zip(factors, filled, strict=True) if any_value}
    if idle := [factor for factor in factors if factor.source not in useful]:
        factor = max((each for each in idle if each.source == idle[0].source), key=lambda each: len(each.values))
        raise DataError(f"{factor.source} has no overlap with the bars: {_explain_no_overlap(stocks, factor)}")


def _explain_no_overlap(stocks: Sequence[Bars], factor: Factor) -> str:
    symbols = [bars.symbol for bars in stocks]
    if factor.symbols and not set(factor.symbols) & set(symbols):
        return (
            f"it describes {_abbreviate(factor.symbols)}, and the bars are of {_abbreviate(symbols)}. Give the right "
            "file, name the stock with --symbol, or delete the file's symbol column to use it for every stock."
        )
    if len(factor.values) <= FEWEST and factor.kind != "posts":
        return f"it has {len(factor.values)} values of {factor.name}, and needs {FEWEST + 1}. Give a longer history."
    first, last = min(bars.frame.index[0] for bars in stocks), max(bars.frame.index[-1] for bars in stocks)
    spans = (factor.known.min(), factor.known.max(), first.to_datetime64(), last.to_datetime64())
    dates = [format_date(moment.astype("datetime64[D]")) for moment in spans]
    return (
        f"its values became known from {dates[0]} to {dates[1]}, with a lag of {factor.lag:g} days, and the bars run "
        f"from {dates[2]} to {dates[3]}. A value counts only after {FEWEST} earlier ones, and until it goes stale. "
        "Give a file that covers the bars' dates, or change --start and --end."
    )


def _abbreviate(symbols: Sequence[str]) -> str:
    return ", ".join(symbols[:3]) + (f" and {len(symbols) - 3} more" if len(symbols) > 3 else "")
