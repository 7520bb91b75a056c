"""What the network reads at each bar: numbers of about unit size, from that bar and earlier ones alone."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from closecall.core.rolling import rolling_means, rolling_sums
from closecall.forecasters.pretrained import price_inputs, volume_inputs
from closecall.forecasters.pretrained.history import History

FEWEST_BARS = 20
# No input reads more earlier bars than this.
REACH = 520
LARGEST_INPUT = 6.0
# The columns that a file may lack. "range" is the high and the low.
OPTIONAL = ("open", "range", "volume", "amount", "turnover", "is_st")
# Of the first bars' returns, this many must be known.
_FEWEST_RETURNS = 10
_LEAST_VOLATILITY = 1e-5

# Each group, with the optional columns without which all its inputs are zero. Training hides a column in that way.
_GROUPS: tuple[tuple[Callable[[History, np.ndarray], Iterator[tuple[str, np.ndarray]]], tuple[str, ...]], ...] = (
    (price_inputs.describe_returns, ()),
    (price_inputs.describe_limits, ()),
    (price_inputs.describe_calendar, ()),
    (price_inputs.describe_status, ("is_st",)),
    (price_inputs.describe_gaps, ("open",)),
    (price_inputs.describe_ranges, ("range",)),
    (volume_inputs.describe_volume, ("volume",)),
    (volume_inputs.describe_amount, ("amount",)),
    (volume_inputs.describe_vwap, ("range", "volume", "amount")),
    (volume_inputs.describe_turnover, ("turnover",)),
)


@dataclass(frozen=True)
class Inputs:
    names: tuple[str, ...]
    needs: np.ndarray  # (OPTIONAL, names): whether an input needs a column
    values: np.ndarray  # (bars, names), float32; zero where unknown
    # The unit of inputs and outputs. It is NaN where there are too few bars to forecast from, or none has moved.
    volatility: np.ndarray


def trailing_volatility(returns: np.ndarray) -> np.ndarray:
    """Estimate it from closes alone, so that it is the same whatever other columns a file has."""
    short, month, quarter, year = rolling_means(returns**2, 8, 20, 60, 250)
    variance = 0.25 * np.nan_to_num(short) + 0.35 * month + 0.25 * quarter + 0.15 * year
    return np.sqrt(np.where(variance > _LEAST_VOLATILITY**2, variance, np.nan))


@np.errstate(divide="ignore", invalid="ignore")
def compute_inputs(history: History) -> Inputs:
    volatility = trailing_volatility(history.returns)
    names, needs, columns = [], [], []
    for describe, needed in _GROUPS:
        for name, column in describe(history, volatility):
            names.append(name)
            needs.append([optional in needed for optional in OPTIONAL])
            columns.append(column)
    values = np.array(columns, np.float32).clip(-LARGEST_INPUT, LARGEST_INPUT)
    values[np.isnan(values)] = 0
    known = rolling_sums(np.isfinite(history.returns), 250)[0]
    is_ready = (np.arange(len(history)) >= FEWEST_BARS - 1) & (known >= _FEWEST_RETURNS)
    return Inputs(tuple(names), np.array(needs).T, values.T, np.where(is_ready, volatility, np.nan))
