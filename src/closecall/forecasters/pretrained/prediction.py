"""Forecasts from pretrained weights, with NumPy alone."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from closecall.core.errors import ModelFileError, SettingError
from closecall.forecasters.pretrained.history import Bars, History, read_history
from closecall.forecasters.pretrained.horizons import expand_outputs
from closecall.forecasters.pretrained.inputs import compute_inputs
from closecall.forecasters.pretrained.network import CLOSE, HIGH, LEVELS, LOW, Outputs, forward_ensemble, split_members
from closecall.forecasters.pretrained.price_inputs import SAME_PRICE, reaches_limit, reaches_st_limit
from closecall.forecasters.pretrained.rolling import rolling_means, rolling_sums
from closecall.forecasters.pretrained.vintages import Vintage, choose_vintages, load_shipped

Rows = np.ndarray | slice

# The network takes this many rows at a time, of whichever stocks, so that they stay in the processor's cache.
_BLOCK = 256
_LIMIT_SLACK = 0.005


@dataclass(frozen=True)
class MarketForecast:
    """Log returns from each row's close. They are NaN where no vintage may forecast, or there are too few bars."""

    stock: np.ndarray  # (rows,): the position among the stocks that were given
    dates: np.ndarray  # (rows,)
    seen_until: np.ndarray  # (rows,): that of the vintage used, or NaT
    at_limit: np.ndarray  # (rows,): whether the row closed at a limit
    mean: np.ndarray  # (rows, horizon)
    p_up: np.ndarray  # (rows, horizon)
    quantiles: np.ndarray  # (rows, horizon, CLOSE_LEVELS)
    low: np.ndarray  # (rows, horizon, LOW_LEVELS): the lowest low from the next bar through the target
    high: np.ndarray  # (rows, horizon, HIGH_LEVELS)
    score: np.ndarray  # (rows,): higher for stocks that should lead their market in the week from the next close


class _Origins(NamedTuple):
    dates: np.ndarray
    inputs: np.ndarray
    volatility: np.ndarray
    long_run: np.ndarray
    limit: np.ndarray
    at_limit: np.ndarray
    is_a_share: np.ndarray


def _read_origins(history: History, rows: Rows, vintages: Sequence[Vintage]) -> _Origins:
    inputs, returns = compute_inputs(history), history.returns
    if any(each.metadata.inputs != inputs.names for each in vintages):
        raise ModelFileError("These weights read other inputs than this version computes. Pretrain them again.")
    limit = np.where(history.is_st == 1, np.fmin(history.st_limit, history.limit), history.limit)
    # Subtractive adjustment stretches moves past the limit, which then bounds nothing.
    is_broken = rolling_sums(abs(np.expm1(returns)) > limit + _LIMIT_SLACK, 250)[0] > 0
    # A move of 5% may be chance, unless it also ends at the bar's extreme.
    is_short_of_extreme = np.where(returns > 0, history.high, -history.low) > SAME_PRICE
    at_limit = (reaches_limit(returns, limit) != 0) | ((reaches_st_limit(history, returns) != 0) & ~is_short_of_extreme)
    long_run = np.sqrt(rolling_means(returns**2, 250)[0])
    bound = np.where(is_broken, np.nan, limit + _LIMIT_SLACK)
    arrays = (
        history.dates,
        inputs.values,
        inputs.volatility,
        long_run,
        bound,
        at_limit,
        np.full(len(history), history.is_a_share),
    )
    # A copy lets go of the rows that were not asked for.
    return _Origins(*(array[rows].copy() for array in arrays))


def _run_network(vintage: Vintage, origins: _Origins, rows: np.ndarray) -> Iterator[tuple[np.ndarray, Outputs]]:
    # In single precision, a row's last digits would depend on the rows beside it.
    members = split_members({name: array.astype(float) for name, array in vintage.weights.items()})
    for start in range(0, len(rows), _BLOCK):
        block = rows[start : start + _BLOCK]
        outputs = forward_ensemble(members, origins.inputs[block].astype(float))
        offsets = vintage.offsets[origins.is_a_share[block].astype(int)]
        yield block, outputs._replace(quantiles=outputs.quantiles + offsets)


def predict(
    stocks: Iterable[Bars | History],
    horizon: int,
    *,
    rows: Sequence[Rows] | slice = slice(None),
    vintages: Sequence[Vintage] | None = None,
) -> MarketForecast:
    """Forecast from the stocks' bars, stock after stock, each date with the latest vintage that ended before it.

    `rows` gives positions in each stock's bars, or one slice for them all: `slice(-1, None)` is the latest bar.
    `vintages` are the shipped ones unless given.
    """
    if horizon < 1:
        raise SettingError(f"The horizon is {horizon}, but it must be 1 or more. Choose a longer one.")
    vintages = load_shipped() if vintages is None else vintages
    histories = (stock if isinstance(stock, History) else read_history(stock) for stock in stocks)
    parts = [
        _read_origins(history, rows if isinstance(rows, slice) else rows[index], vintages)
        for index, history in enumerate(histories)
    ]
    if not parts:
        raise SettingError("No stock was given to forecast. Give one or more.")
    origins = _Origins(*map(np.concatenate, zip(*parts, strict=True)))
    chosen = np.where(np.isfinite(origins.volatility), choose_vintages(vintages, origins.dates), -1)

    count, days = len(chosen), np.arange(1, horizon + 1)
    mean, p_up = np.full((2, count, horizon), np.nan)
    quantiles, score = np.full((count, horizon, len(LEVELS)), np.nan), np.full(count, np.nan)
    for index in np.unique(chosen[chosen >= 0]):
        for block, outputs in _run_network(vintages[index], origins, np.flatnonzero(chosen == index)):
            path = expand_outputs(outputs, origins.volatility[block], origins.long_run[block], horizon)
            limit = origins.limit[block, None]
            floor = np.nan_to_num(days * np.log1p(-limit), nan=-np.inf)
            ceiling = np.nan_to_num(days * np.log1p(limit), nan=np.inf)
            quantiles[block] = path.quantiles.clip(floor[..., None], ceiling[..., None])
            mean[block], p_up[block], score[block] = path.mean.clip(floor, ceiling), path.p_up, outputs.score
    return MarketForecast(
        stock=np.repeat(np.arange(len(parts)), [len(part.dates) for part in parts]),
        dates=origins.dates,
        seen_until=np.array([*(each.seen_until for each in vintages), "NaT"], "datetime64[D]")[chosen],
        at_limit=origins.at_limit,
        mean=mean,
        p_up=p_up,
        quantiles=quantiles[..., CLOSE],
        low=quantiles[..., LOW],
        high=quantiles[..., HIGH],
        score=score,
    )
