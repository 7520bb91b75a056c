"""Stocks against each other: inputs and labels as ranks among the stocks of the same day."""

from dataclasses import replace

import numpy as np
import pandas as pd

from closecall.features.dataset import Dataset

# A date with fewer stocks than this is not ranked.
FEWEST_STOCKS = 10
# Stocks move in groups. The groups are the leading components of past returns, found anew every so often.
_GROUPS, _LOOK_BACK, _REFRESH = 10, 240, 20
_SPANS = (1, 5, 20)
NAMES = (
    *(f"{part}_move{bars}" for part in ("group", "own") for bars in _SPANS),
    "own_risk",
    "beta",
    *(f"market_move{bars}" for bars in _SPANS),
    "weekday",
)


def _rank_rows(table: np.ndarray) -> np.ndarray:
    """Return each value's rank in its row, spread evenly with mean zero and variance one."""
    ranks = pd.DataFrame(table).rank(axis=1).to_numpy()
    return ((ranks - 0.5) / np.isfinite(table).sum(axis=1, keepdims=True).clip(1) - 0.5) * np.sqrt(12)


def _estimate_group_moves(excess: np.ndarray) -> np.ndarray:
    """Return (dates, stocks): the part of each return that is shared with stocks that moved with it before."""
    shared = np.zeros_like(excess)
    for start in range(2 * _REFRESH, len(excess), _REFRESH):
        past, coming = excess[max(start - _LOOK_BACK, 0) : start], slice(start, start + _REFRESH)
        scale = np.sqrt(np.mean(past**2, axis=0))
        inverse = np.divide(1, scale, out=np.zeros_like(scale), where=scale > 0)
        # The dates' side of the decomposition, whose cost grows only in step with the number of stocks.
        standard = past * inverse
        sizes, vectors = np.linalg.eigh(standard @ standard.T)
        groups = min(_GROUPS, int(np.count_nonzero(scale)) // 4)
        leading = slice(len(sizes) - groups, None)
        loadings = standard.T @ vectors[:, leading] / np.sqrt(np.maximum(sizes[leading], 1e-12))
        shared[coming] = (excess[coming] * inverse) @ loadings @ loadings.T * scale
    return shared


def _average(table: np.ndarray, bars: int) -> np.ndarray:
    return pd.DataFrame(table).rolling(bars, min_periods=1).mean().to_numpy()


def rank_by_date(data: Dataset, in_universe: np.ndarray) -> Dataset:
    """Return the dataset for ranking. Only the rows that `in_universe` marks are ranked, and forecast from.

    Its label is the rank of the return from the next close to the one after: the first that a trade can earn.
    """
    days, day = np.unique(data.dates, return_inverse=True)
    in_universe = in_universe & (np.bincount(day, in_universe) >= FEWEST_STOCKS)[day]

    def tabulate(values: np.ndarray) -> np.ndarray:
        table = np.full((len(days), len(data.symbols)), np.nan)
        table[day[in_universe], data.stock[in_universe]] = values[in_universe]
        return table

    returns = tabulate(data.returns)
    present = np.isfinite(returns)
    market = np.nansum(returns, axis=1, keepdims=True) / present.sum(axis=1, keepdims=True).clip(1)
    excess = np.nan_to_num(returns - market).clip(-0.1, 0.1)
    group = _estimate_group_moves(excess) * present
    parts = [_average(part, bars) for part in (group, excess - group) for bars in _SPANS]
    parts += [_average((excess - group) ** 2, 20), _average(excess * market, 120)]
    market_risk = np.sqrt(_average(market**2, 60)) + 1e-9
    states = [_average(market, bars) * np.sqrt(bars) / market_risk for bars in _SPANS]
    states.append(pd.DatetimeIndex(days).day_of_week.to_numpy()[:, None])

    matrix = np.empty((len(data), len(data.names) + len(NAMES)), np.float32)
    columns = [*data.matrix.T, *(part[day, data.stock] for part in parts)]
    for index, values in enumerate(columns):
        table = tabulate(values)
        # An input that all stocks share, such as an interest rate, has no order and keeps its value.
        is_shared = (np.fmax.reduce(table, axis=1) == np.fmin.reduce(table, axis=1)) & (np.isfinite(table).sum(1) > 1)
        matrix[:, index] = np.where(is_shared[day], table[day, data.stock], _rank_rows(table)[day, data.stock])
    matrix[:, len(columns) :] = np.hstack(states)[day]
    return replace(
        data,
        names=(*data.names, *NAMES),
        matrix=matrix,
        returns=_rank_rows(returns)[day, data.stock],
        volatility=np.where(in_universe & (data.volatility > 0), 1.0, np.nan),
        horizon=1,
        ranking=True,
    )
