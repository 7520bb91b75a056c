"""Models that predict each coming bar from one row of numbers."""

from abc import abstractmethod
from typing import TypeVar

import numpy as np
from pydantic import Field

from closecall.core.parallel import parallel_map
from closecall.core.settings import Settings
from closecall.features.dataset import Dataset
from closecall.forecasters.learner import VALIDATION_SHARE, Fit, Guess, Learner, State
from closecall.forecasters.scaling import fit_scaler, scaled_inputs
from closecall.forecasters.tabular.design import RETURN, lags, step_targets, sums, to_returns


class TabularSettings(Settings):
    window: int = Field(5, ge=1, le=250, description="latest returns that a forecast reads one by one")


Columns = list[np.ndarray]
T = TypeVar("T", bound=TabularSettings)


class TabularLearner(Learner[T]):
    # Trailing sums of returns that it reads as well.
    spans: tuple[int, ...] = (20,)

    @abstractmethod
    def learn(self, x: np.ndarray, y: np.ndarray, split: tuple[np.ndarray, np.ndarray], seed: int) -> State:
        """Fit one step ahead. `split` marks earlier and later rows, for a method that stops early."""

    @abstractmethod
    def apply(self, parameters: State, x: np.ndarray) -> np.ndarray: ...

    def columns(self, name: str, values: np.ndarray, data: Dataset, rows: np.ndarray) -> tuple[Columns, Columns]:
        """What the model reads of one input: the columns that lead its row, and the rest."""
        if name != RETURN:
            return [values[rows]], []
        earlier = lags(values, data, rows, self.settings.window - 1)
        return [values[rows]], [earlier, sums(values, data, rows, self.spans)]

    def design(self, scaler: State, data: Dataset, rows: np.ndarray) -> np.ndarray:
        inputs = ((name, scaled_inputs(scaler, data, [index])[:, 0]) for index, name in enumerate(scaler["names"]))
        leading, rest = zip(*(self.columns(name, values, data, rows) for name, values in inputs), strict=True)
        return np.column_stack([column for columns in (*leading, *rest) for column in columns])

    def fit_rows(self, data: Dataset, rows: np.ndarray, seed: int) -> State:
        scaler = fit_scaler(data, rows)
        x, (earlier, later) = self.design(scaler, data, rows), data.split(rows, 0.25)
        split = np.isin(rows, earlier), np.isin(rows, later)
        steps = parallel_map(lambda y: self.learn(x, y, split, seed), step_targets(data, rows).T)
        return {"scaler": scaler, "steps": steps}

    def fit(self, data: Dataset, seed: int) -> Fit:
        earlier, held = data.split(data.labelled, VALIDATION_SHARE)
        trial, final = parallel_map(lambda rows: self.fit_rows(data, rows, seed), [earlier, data.labelled])
        return Fit(final, held, self.guess(trial, data, held))

    def guess(self, state: State, data: Dataset, rows: np.ndarray) -> Guess:
        x = self.design(state["scaler"], data, rows)
        return Guess(to_returns(np.column_stack([self.apply(step, x) for step in state["steps"]]), data, rows))
