"""Stocks against each other: inputs as ranks among the stocks of the same day, and labels as leads over them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd

from closecall.core.parallel import parallel_map
from closecall.core.rolling import rolling_max, rolling_sums
from closecall.data.bars import Bars
from closecall.data.universe import Membership, mark_members
from closecall.features.catalogue import compute_inputs
from closecall.features.dataset import Dataset, Rows, Source, prepare_quotes, stack_rows
from closecall.features.names import LIST

# Nothing is learnt from fewer stocks than this.
FEWEST_STOCKS = 10
# Stocks move in groups. The groups are the leading components of past returns, found anew each month.
_GROUPS, _LOOK_BACK, _FEWEST_DATES = 10, 240, 40
# No input that is computed across the list reads more earlier bars than this.
_REACH = 320
_SPANS = (1, 5, 20)
_RANKED = (*(f"{part}_move{bars}" for part in ("group", "own") for bars in _SPANS), "own_risk", "beta")
NAMES = tuple(LIST + name for name in (*_RANKED, *(f"market_move{bars}" for bars in _SPANS), "weekday"))
# A label levels off at about this many deviations, so that neither a few rockets nor the median decide a fit.
_LABEL_REACH = 2


def rank_rows(table: np.ndarray) -> np.ndarray:
    """Return each value's rank in its row, spread evenly with mean zero and variance one. Ties share a rank."""
    order, places = table.argsort(axis=1), np.arange(table.shape[1], dtype=np.float32)
    ordered = np.take_along_axis(table, order, axis=1)
    is_first = np.pad(ordered[:, 1:] != ordered[:, :-1], ((0, 0), (1, 1)), constant_values=True)
    first = np.maximum.accumulate(places * is_first[:, :-1], axis=1)
    last = np.minimum.accumulate(np.where(is_first[:, 1:], places, np.inf)[:, ::-1], axis=1)[:, ::-1]
    counts = (~np.isnan(table)).sum(axis=1, keepdims=True, dtype=np.float32).clip(1)
    ranks = np.empty(table.shape, np.float32)
    np.put_along_axis(ranks, order, ((first + last + 1) / 2 / counts - 0.5) * np.float32(np.sqrt(12)), axis=1)
    return np.where(np.isnan(table), np.nan, ranks)


def average_rows(table: np.ndarray) -> np.ndarray:
    """Return (rows, 1): the mean of each row's known values, or zero."""
    return np.nansum(table, axis=1, keepdims=True, dtype=float) / np.isfinite(table).sum(axis=1, keepdims=True).clip(1)


def mark_ranked_days(counts: np.ndarray) -> np.ndarray:
    """A date on which only a few of the stocks traded, as on another market's calendar, is no day of this list."""
    return counts >= np.clip(rolling_max(counts.astype(float), 20) / 2, 2, FEWEST_STOCKS)


@dataclass(frozen=True)
class _Grid:
    """Between a dataset's rows and a table of dates and stocks, which holds the rows that are ranked."""

    days: np.ndarray
    day: np.ndarray
    stock: np.ndarray
    is_ranked: np.ndarray

    def to_table(self, values: np.ndarray) -> np.ndarray:
        table = np.full((len(self.days), self.stock[-1] + 1), np.nan, np.float32)
        table[self.day, self.stock] = np.where(self.is_ranked, values, np.nan)
        return table

    def rank(self, column: np.ndarray) -> None:
        table = self.to_table(column)
        # An input that all stocks share, such as an interest rate, has no order and keeps its value.
        is_shared = (np.fmax.reduce(table, axis=1) == np.fmin.reduce(table, axis=1)) & (np.isfinite(table).sum(1) > 1)
        column[:] = np.where(is_shared[:, None], table, rank_rows(table))[self.day, self.stock]

    def standardize(self, values: np.ndarray) -> np.ndarray:
        table = self.to_table(values)
        spread = np.sqrt(average_rows((table - average_rows(table)) ** 2))
        return (values - average_rows(table)[self.day, 0]) / np.where(spread > 1e-9, spread, np.nan)[self.day, 0]


def _estimate_group_moves(excess: np.ndarray, days: np.ndarray) -> np.ndarray:
    """Return (dates, stocks): the part of each return that is shared with stocks that moved with it before."""
    shared = np.zeros_like(excess)
    # By the calendar, so that it does not matter where the bars begin.
    starts = [*np.unique(days.astype("datetime64[M]"), return_index=True)[1], len(days)]

    def estimate(coming: slice) -> None:
        past = excess[max(coming.start - _LOOK_BACK, 0) : coming.start].astype(float)
        scale = np.sqrt(np.mean(past**2, axis=0))
        inverse = np.divide(1, scale, out=np.zeros_like(scale), where=scale > 0)
        # The dates' side of the decomposition, whose cost grows only in step with the number of stocks.
        standard = past * inverse
        sizes, vectors = np.linalg.eigh(standard @ standard.T)
        leading = slice(len(sizes) - min(_GROUPS, int(np.count_nonzero(scale)) // 4), None)
        loadings = standard.T @ vectors[:, leading] / np.sqrt(np.maximum(sizes[leading], 1e-12))
        shared[coming] = (excess[coming] * inverse) @ loadings @ loadings.T * scale

    parallel_map(estimate, [slice(*ends) for ends in pairwise(starts) if ends[0] >= _FEWEST_DATES])
    return shared


def _average(table: np.ndarray, bars: int) -> np.ndarray:
    return pd.DataFrame(table).rolling(bars, min_periods=1).mean().to_numpy(np.float32)


def _describe_list(grid: _Grid, returns: np.ndarray) -> Iterator[np.ndarray]:
    """Yield a table for each of the NAMES."""
    table = grid.to_table(returns)
    market = average_rows(table)
    excess = np.nan_to_num(table - market).clip(-0.1, 0.1).astype(np.float32)
    group = _estimate_group_moves(excess, grid.days) * np.isfinite(table)
    yield from (_average(part, bars) for part in (group, excess - group) for bars in _SPANS)
    yield _average((excess - group) ** 2, 20)
    yield _average(excess * market, 120)
    market_risk = np.sqrt(_average(market**2, 60)) + 1e-9
    yield from (_average(market, bars) * np.sqrt(bars) / market_risk for bars in _SPANS)
    yield pd.DatetimeIndex(grid.days).day_of_week.to_numpy()[:, None]


def _count_rows(since: np.datetime64 | None, bars: Bars) -> int:
    skipped = 0 if since is None else max(bars.frame.index.to_numpy().searchsorted(since) - _REACH, 0)
    return len(bars.frame) - int(skipped)


def _read_rows(names: Sequence[str], holding: int, since: np.datetime64 | None, bars: Bars) -> Rows:
    (close, factor, returns), nothing = (
        bars.read("close", "factor", "log_return"),
        np.empty((len(bars.frame), 0), np.float32),
    )
    is_whole = rolling_sums(np.isfinite(returns), holding)[0] == holding
    rows = {
        "dates": bars.frame.index.to_numpy().astype("datetime64[s]"),
        "close": close,
        "adjusted": close * factor,
        "returns": returns,
        "held": np.where(is_whole, np.expm1(rolling_sums(returns, holding)[0]), np.nan),
        "volatility": np.where(np.logical_or.accumulate(abs(returns) > 0), 1, np.nan).astype(np.float32),
        "limit": nothing,
        "matrix": compute_inputs(names, prepare_quotes(bars)) if names else nothing,
        "risk": nothing,
    }
    count = _count_rows(since, bars)
    return {name: values[-count:] for name, values in rows.items()}


def build_ranking(
    stocks: Sequence[Bars],
    names: Sequence[str],
    holding: int,
    members: Sequence[Membership] | None = None,
    since: np.datetime64 | None = None,
) -> Dataset:
    """Return the dataset for ranking the `members`, with as many rows as the dates from `since` on need.

    Its label is a stock's lead over the others, in deviations, when bought at the next close and held so many bars.
    Any `names` are followed by the NAMES.
    """
    names = (*(name for name in names if name not in NAMES), *NAMES) if names else ()
    sizes, symbols = [_count_rows(since, bars) for bars in stocks], tuple(bars.symbol for bars in stocks)
    arrays = stack_rows(partial(_read_rows, names, holding, since), stocks, sizes, names)
    day, days = pd.factorize(arrays["dates"], sort=True)
    is_member = mark_members(members, symbols, arrays["stock"], arrays["dates"])
    grid = _Grid(days, day, arrays["stock"], is_member & mark_ranked_days(np.bincount(day, is_member))[day])
    if names:
        columns = arrays["matrix"].T
        for column, table in zip(columns[-len(NAMES) :], _describe_list(grid, arrays["returns"]), strict=True):
            column[:] = table[day, grid.stock if table.shape[1] > 1 else 0]
        parallel_map(grid.rank, columns[: len(names) - len(NAMES) + len(_RANKED)])
    arrays["returns"] = grid.standardize(np.tanh(grid.standardize(arrays.pop("held")) / _LABEL_REACH))
    arrays["volatility"][~grid.is_ranked] = np.nan
    return Dataset(symbols, names, 1, sources=tuple(map(Source, stocks)), holding=holding, **arrays)
