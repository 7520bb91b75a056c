"""What each input is worth on held-out rows, and whether one model's errors are smaller than another's."""

from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from closecall.core.parallel import parallel_map
from closecall.evaluation.metrics import BETTER, NO_EVIDENCE, WORSE, squared_error_gain
from closecall.evaluation.predictions import log_returns
from closecall.evaluation.significance import LEVEL, diebold_mariano
from closecall.features.dataset import Dataset
from closecall.forecasters.forecaster import Forecaster

# Shuffles are repeated until about this many rows have been forecast for an input.
_ENOUGH_ROWS, _MOST_SHUFFLES = 1_400, 5
_MOST_ROWS = 10_000


@dataclass(frozen=True)
class Difference:
    """One model against another, over all stocks and horizons."""

    skill: float  # how much lower its squared error is, as a share of the last close's
    p_value: float  # one-sided, that it is better
    p_worse: float

    @property
    def verdict(self) -> str:
        return BETTER if self.p_value < LEVEL else WORSE if self.p_worse < LEVEL else NO_EVIDENCE


def difference(predictions: pd.DataFrame, model: str, rival: str) -> Difference:
    """A Diebold-Mariano test of the daily totals: stocks move together, so each date counts once."""
    own, other = (predictions[predictions["model"] == name] for name in (model, rival))
    gains = [pd.Series(squared_error_gain(table)).groupby(table["as_of"].to_numpy()).sum() for table in (own, other)]
    gain = (gains[0] - gains[1]).to_numpy()
    return Difference(_as_skill(gain.sum(), log_returns(own, "actual")), *diebold_mariano(gain, own["horizon"].max()))


def _as_skill(gain: float, outcomes: np.ndarray) -> float:
    return float(gain / (np.sum(outcomes**2) or np.nan))


def _held_out(data: Dataset, after: np.datetime64) -> np.ndarray:
    return data.labelled[data.dates[data.labelled] >= after]


def _some_stocks(data: Dataset, after: np.datetime64, seed: int) -> Dataset:
    """As many stocks, drawn at random, as it takes to have _MOST_ROWS held-out rows."""
    order = np.random.default_rng(seed).permutation(len(data.symbols))
    counts = np.bincount(data.stock[_held_out(data, after)], minlength=len(order))[order]
    kept = np.isin(data.stock, order[counts.cumsum() - counts < _MOST_ROWS])
    values = {field.name: getattr(data, field.name) for field in fields(data)}
    arrays: dict[str, Any] = {name: value[kept] for name, value in values.items() if isinstance(value, np.ndarray)}
    return replace(data, **arrays)


def _error(model: Forecaster, data: Dataset, rows: np.ndarray) -> float:
    return float(np.sum((data.future[rows] - model.learner.guess(model.state, data, rows).mean) ** 2))


def _shuffled_errors(model: Forecaster, data: Dataset, rows: np.ndarray, seed: int, name: str) -> list[float]:
    column, generator, matrix = data.names.index(name), np.random.default_rng(seed), data.matrix.copy()
    errors = []
    for _ in range(min(-(-_ENOUGH_ROWS // len(rows)), _MOST_SHUFFLES)):
        matrix[rows, column] = generator.permutation(matrix[rows, column])
        errors.append(_error(model, replace(data, matrix=matrix), rows))
    return errors


def contributions(model: Forecaster, data: Dataset, seed: int) -> pd.Series:
    """For each input, the skill that a model loses when it is shuffled among the rows after the model's training."""
    data = _some_stocks(data, model.seen_until, seed)
    rows = _held_out(data, model.seen_until)
    if not len(rows):
        return pd.Series(np.nan, data.names)
    intact = _error(model, data, rows)
    shuffled = parallel_map(partial(_shuffled_errors, model, data, rows, seed), data.names)
    return pd.Series([_as_skill(np.subtract(each, intact).mean(), data.future[rows]) for each in shuffled], data.names)
