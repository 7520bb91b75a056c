"""What every model implements."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import NormalDist
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np

from closecall.core.settings import Settings
from closecall.features.dataset import Dataset

LEVELS = np.array([0.025, 0.1, 0.25, 0.5, 0.75, 0.9, 0.975])
QUANTILES = ("q025", "q10", "q25", "q50", "q75", "q90", "q975")
# Of the lowest low and the highest high, from the next bar through the target.
LOWS, HIGHS = tuple(f"low_{name}" for name in QUANTILES[:4]), tuple(f"high_{name}" for name in QUANTILES[3:])
# A normal distribution's LEVELS, for where there is no history to give a shape.
NORMAL = np.array([*map(NormalDist().inv_cdf, LEVELS)])
VALIDATION_SHARE = 0.15
# More training rows than any one stock has days. Some defaults change here.
MANY_ROWS = 20_000

# All that a fit learnt: NumPy arrays and JSON values, nested in dicts and lists. So every model saves the same way.
State = dict[str, Any]
S = TypeVar("S", bound=Settings)


@dataclass(frozen=True)
class Prediction:
    """Uncalibrated log returns from some rows' closes."""

    mean: np.ndarray  # (rows, horizon)
    quantiles: np.ndarray | None = None  # (rows, horizon, LEVELS), from models that have their own
    p_up: np.ndarray | None = None  # (rows, horizon); where it is missing or NaN, the quantiles give it
    extremes: np.ndarray | None = None  # (rows, horizon, LOWS + HIGHS); NaN where there are none
    limit: np.ndarray | None = None  # (rows,): a daily price limit that may be narrower than the dataset's


@dataclass(frozen=True)
class Fit:
    state: State
    # Late training rows, and the predictions made for them by a fit on earlier rows alone.
    held_rows: np.ndarray
    held_prediction: Prediction
    history: list[dict[str, float]] = field(default_factory=list)

    @classmethod
    def without_training(cls, state: State, horizon: int) -> "Fit":
        """Its quantiles are used as they are."""
        return cls(state, np.zeros(0, int), Prediction(np.zeros((0, horizon)), np.zeros((0, horizon, len(LEVELS)))))


@dataclass(frozen=True)
class Span:
    """A range of values to search."""

    low: float
    high: float
    log: bool = False

    def __str__(self) -> str:
        return f"{self.low:g} to {self.high:g}"


Space = Mapping[str, Span | Sequence[Any]]


@dataclass(frozen=True)
class Learner(ABC, Generic[S]):
    """A method of forecasting, with its settings. It holds no state: `fit` returns that, and `predict` takes it."""

    settings: S

    # The settings that a search varies by default.
    space: ClassVar[Space] = {}
    reads_inputs: ClassVar[bool] = True
    # Whether its state is only arrays and JSON values.
    is_savable: ClassVar[bool] = True
    # Whether it was trained by others, on dates that they do not tell.
    may_know_test: ClassVar[bool] = False

    def check(self, data: Dataset) -> None:
        """Refuse settings that cannot work on this data. Called for every model of a run before any is trained."""

    def needs_training(self, data: Dataset) -> bool:
        """Whether a history that is too short to learn from must be refused."""
        return True

    def find_first_date(self) -> np.datetime64 | None:
        """Return the first close that it may forecast from, if it has weights that have seen the earlier ones."""
        return None

    def list_refits(self, data: Dataset) -> list[np.datetime64]:
        """Return the dates at which it must be fitted again, if a test runs across them."""
        return []

    def identify_sources(self, data: Dataset) -> bytes:
        """Return what decides a fit, other than the settings and the dataset's rows."""
        return b""

    def join_search(self, ranges: Mapping[str, Span]) -> Self:
        """Return the same method, arranged to share work with those whose settings differ within these ranges."""
        return self

    def warm_up(self, past: Dataset) -> None:
        """Do once, given the data of a run's first fit, the work that all of its fits share."""

    def needs_inputs(self, state: State) -> bool:
        """Whether a fit reads the dataset's inputs to forecast."""
        return self.reads_inputs

    @abstractmethod
    def fit(self, data: Dataset, seed: int) -> Fit:
        """Learn from all of `data`, which ends at the refit date."""

    @abstractmethod
    def predict(self, state: State, data: Dataset, rows: np.ndarray) -> Prediction:
        """Forecast from each row, reading no later row."""


def count_training_dates(horizon: int) -> int:
    return 50 + 10 * horizon


def is_too_short(data: Dataset) -> bool:
    """Whether it has too few dates to learn from."""
    return len(np.unique(data.dates[data.labelled])) < count_training_dates(data.horizon)


def thin_rows(rows: np.ndarray, horizon: int) -> np.ndarray:
    """Return the rows to judge ranges on. Long horizons overlap so much that a few tell as much as all."""
    return rows[:: max(horizon // 20, 1)]


def pinball_loss(errors: Any) -> Any:
    """Return the quantile loss of outcome minus quantile, for NumPy or JAX arrays with LEVELS on the last axis."""
    return errors * (LEVELS - (errors < 0))
