"""What each input is worth on held-out rows."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from closecall.core.parallel import parallel_map
from closecall.evaluation.metrics import to_skill
from closecall.features.dataset import Dataset
from closecall.forecasters.forecaster import Forecaster

# Shuffles are repeated until about this many rows have been forecast for an input.
_ENOUGH_ROWS, _MOST_SHUFFLES = 1_400, 5
_MOST_ROWS = 10_000


def _find_held_out(data: Dataset, after: np.datetime64) -> np.ndarray:
    return data.labelled[data.dates[data.labelled] >= after]


def _sample_stocks(data: Dataset, after: np.datetime64, seed: int) -> Dataset:
    """Draw as many stocks at random as it takes to have _MOST_ROWS held-out rows."""
    order = np.random.default_rng(seed).permutation(len(data.symbols))
    counts = np.bincount(data.stock[_find_held_out(data, after)], minlength=len(order))[order]
    return data.subset(np.isin(data.stock, order[counts.cumsum() - counts < _MOST_ROWS]))


def _sum_errors(model: Forecaster, data: Dataset, rows: np.ndarray) -> float:
    return float(np.sum((data.future[rows] - model.learner.predict(model.state, data, rows).mean) ** 2))


def _shuffle_input(model: Forecaster, data: Dataset, rows: np.ndarray, seed: int, name: str) -> list[float]:
    column, generator, matrix = data.names.index(name), np.random.default_rng(seed), data.matrix.copy()
    errors = []
    for _ in range(min(-(-_ENOUGH_ROWS // len(rows)), _MOST_SHUFFLES)):
        matrix[rows, column] = generator.permutation(matrix[rows, column])
        errors.append(_sum_errors(model, replace(data, matrix=matrix), rows))
    return errors


def measure_importance(model: Forecaster, data: Dataset, seed: int, names: Sequence[str]) -> pd.Series:
    """Return the skill that a model loses when each named input is shuffled among the rows after its training."""
    data = _sample_stocks(data, model.seen_until, seed)
    rows = _find_held_out(data, model.seen_until)
    if not len(rows):
        return pd.Series(np.nan, names)
    intact = _sum_errors(model, data, rows)
    shuffled = parallel_map(partial(_shuffle_input, model, data, rows, seed), names)
    return pd.Series([to_skill(np.subtract(each, intact).mean(), data.future[rows]) for each in shuffled], names)
