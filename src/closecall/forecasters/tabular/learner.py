"""Models that predict each coming bar from one row of numbers."""

from abc import abstractmethod
from typing import Any, TypeVar

import numpy as np
from pydantic import Field

from closecall.core.parallel import parallel_map
from closecall.core.settings import Settings
from closecall.features.dataset import Dataset
from closecall.forecasters.learner import VALIDATION_SHARE, Fit, Learner, Prediction, State
from closecall.forecasters.scaling import fit_scaler, scale_inputs
from closecall.forecasters.tabular.design import RETURN, make_step_targets, sum_trailing, take_lags, to_returns


class TabularSettings(Settings):
    window: int = Field(5, ge=1, le=250, description="latest returns that a forecast reads one by one")


Columns = list[np.ndarray]
# Marks earlier and later rows, for a method that stops early.
Split = tuple[np.ndarray, np.ndarray]
T = TypeVar("T", bound=TabularSettings)


class TabularLearner(Learner[T]):
    # Trailing sums of returns that it reads as well.
    spans: tuple[int, ...] = (20,)

    def prepare(self, x: np.ndarray, seed: int) -> Any:
        """Return what `learn` gets as `x`. Work that is the same for every step belongs here."""
        return x

    @abstractmethod
    def learn(self, x: Any, y: np.ndarray, split: Split, seed: int) -> State:
        """Fit one step ahead."""

    @abstractmethod
    def apply(self, parameters: State, x: np.ndarray) -> np.ndarray: ...

    def build_columns(self, name: str, values: np.ndarray, data: Dataset, rows: np.ndarray) -> tuple[Columns, Columns]:
        """Return what the model reads of one input: the columns that lead its row, and the rest."""
        if name != RETURN:
            return [values[rows]], []
        earlier = take_lags(values, data, rows, self.settings.window - 1)
        return [values[rows]], [earlier, sum_trailing(values, data, rows, self.spans)]

    def build_design(self, scaler: State, data: Dataset, rows: np.ndarray) -> np.ndarray:
        inputs = ((name, scale_inputs(scaler, data, [index])[:, 0]) for index, name in enumerate(scaler["names"]))
        leading, rest = zip(*(self.build_columns(name, values, data, rows) for name, values in inputs), strict=True)
        return np.column_stack([column for columns in (*leading, *rest) for column in columns])

    def apply_steps(self, steps: list[State], x: np.ndarray) -> np.ndarray:
        """Return (rows, steps). A model whose steps can share work overrides this."""
        return np.column_stack([self.apply(step, x) for step in steps])

    def fit_rows(self, data: Dataset, rows: np.ndarray, seed: int, wanted: np.ndarray | None = None) -> State:
        """A step that is not `wanted` is not learnt, and is forecast as zero."""
        wanted = np.ones(data.horizon, bool) if wanted is None else wanted
        scaler = fit_scaler(data, rows)
        x, (earlier, later) = self.prepare(self.build_design(scaler, data, rows), seed), data.split(rows, 0.25)
        split = np.isin(rows, earlier), np.isin(rows, later)
        learnt = iter(parallel_map(lambda y: self.learn(x, y, split, seed), make_step_targets(data, rows).T[wanted]))
        return {"scaler": scaler, "steps": [next(learnt) if is_wanted else None for is_wanted in wanted]}

    def fit(self, data: Dataset, seed: int) -> Fit:
        earlier, held = data.split(data.labelled, VALIDATION_SHARE)
        trial, final = parallel_map(lambda rows: self.fit_rows(data, rows, seed), [earlier, data.labelled])
        return Fit(final, held, self.predict(trial, data, held))

    def predict(self, state: State, data: Dataset, rows: np.ndarray) -> Prediction:
        x, steps = self.build_design(state["scaler"], data, rows), np.zeros((len(rows), data.horizon))
        learnt = {index: step for index, step in enumerate(state["steps"]) if step is not None}
        steps[:, list(learnt)] = self.apply_steps(list(learnt.values()), x)
        return Prediction(to_returns(steps, data, rows))
