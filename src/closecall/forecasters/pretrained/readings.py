"""What the network makes of a stock's bars, before it is spread over the days of a horizon."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from closecall.core.errors import ModelFileError
from closecall.core.rolling import rolling_means, rolling_sums
from closecall.forecasters.pretrained.history import History
from closecall.forecasters.pretrained.inputs import Inputs, compute_inputs
from closecall.forecasters.pretrained.network import KNOTS, LEVELS, Outputs, forward_ensemble
from closecall.forecasters.pretrained.price_inputs import SAME_PRICE, reaches_limit, reaches_st_limit
from closecall.forecasters.pretrained.vintages import Vintage, choose_vintages

Rows = np.ndarray | slice

# The network takes this many rows at a time, so that they stay in the processor's cache.
_BLOCK = 256
_LIMIT_SLACK = 0.005


class Readings(NamedTuple):
    """One row a bar. The first four are the network's `Outputs`, and are NaN where there are too few bars."""

    steps: np.ndarray
    logits: np.ndarray
    quantiles: np.ndarray
    score: np.ndarray
    dates: np.ndarray
    # The latest vintage that had ended by then. Where it is -1, the earliest stands in: it has seen those dates, so
    # such a row may be learnt from, but is no forecast.
    vintage: np.ndarray
    volatility: np.ndarray
    long_run: np.ndarray
    limit: np.ndarray
    at_limit: np.ndarray

    def take(self, rows: Rows) -> "Readings":
        return Readings(*(array[rows] for array in self))

    @property
    def is_forecast(self) -> np.ndarray:
        return np.isfinite(self.score) & (self.vintage >= 0)


def join_readings(parts: Sequence[Readings]) -> Readings:
    return Readings(*map(np.concatenate, zip(*parts, strict=True)))


def read_inputs(history: History, vintages: Sequence[Vintage]) -> Inputs:
    inputs = compute_inputs(history)
    if any(each.metadata.inputs != inputs.names for each in vintages):
        raise ModelFileError("These weights read other inputs than this version computes. Pretrain them again.")
    return inputs


def split_rows(used: np.ndarray, vintages: Sequence[Vintage]) -> Iterator[tuple[Vintage, np.ndarray]]:
    """Yield each vintage with some rows that have it as the one `used`. Rows that have -1 are left out."""
    for index in np.unique(used[used >= 0]):
        own = np.flatnonzero(used == index)
        yield from ((vintages[index], block) for block in np.split(own, range(_BLOCK, len(own), _BLOCK)))


def read_stock(history: History, rows: Rows, vintages: Sequence[Vintage]) -> Readings:
    inputs, chosen = read_inputs(history, vintages), choose_vintages(vintages, history.dates[rows])
    values, volatility = inputs.values[rows], inputs.volatility[rows]
    earliest = np.argmin([each.seen_until for each in vintages])
    used = np.where(np.isfinite(volatility), np.where(chosen < 0, earliest, chosen), -1)
    shapes = [(len(KNOTS),), (len(KNOTS),), (len(KNOTS) * len(LEVELS),), ()]
    outputs = Outputs(*(np.full((len(values), *shape), np.nan, np.float32) for shape in shapes))
    for vintage, block in split_rows(used, vintages):
        # In single precision, a row's last digits would depend on the rows beside it.
        found = forward_ensemble(vintage.members, values[block].astype(float))
        found = found._replace(quantiles=found.quantiles + vintage.offsets[int(history.is_a_share)])
        for kept, part in zip(outputs, found, strict=True):
            kept[block] = part
    long_run = np.sqrt(rolling_means(history.returns**2, 250)[0])
    limit, at_limit = _find_limits(history)
    return Readings(*outputs, history.dates[rows], chosen, volatility, long_run[rows], limit[rows], at_limit[rows])


def mark_limit_closes(history: History) -> np.ndarray:
    return _find_limits(history)[1]


def _find_limits(history: History) -> tuple[np.ndarray, np.ndarray]:
    """Return the most that the next bar may move, and whether each bar closed at a limit."""
    returns = history.returns
    limit = np.where(history.is_st == 1, np.fmin(history.st_limit, history.limit), history.limit)
    # An adjustment that could not be undone stretches moves past the limit, which then bounds nothing.
    is_broken = rolling_sums(abs(np.expm1(returns)) > limit + _LIMIT_SLACK, 250)[0] > 0
    # Few files mark special treatment, so a move of 5% counts as its limit if it ends at the bar's extreme. In a file
    # without extremes, it takes a week without a larger move.
    to_extreme = np.where(returns > 0, history.high, -history.low)
    at_st_limit = np.where(
        np.isnan(to_extreme),
        reaches_st_limit(history, returns) != 0,
        (reaches_limit(returns, history.st_limit) != 0) & (to_extreme <= SAME_PRICE),
    )
    at_limit = (reaches_limit(returns, limit) != 0) | at_st_limit
    return np.where(is_broken, np.nan, limit), at_limit
