"""What a network must be for the trainer to fit it."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import equinox as eqx
from jax import Array
from numpy.random import Generator

from closecall.forecasters.learner import LEVELS, Space
from closecall.forecasters.neural.settings import TRAINING_SPACE


@dataclass(frozen=True)
class Shape:
    inputs: int
    horizon: int
    # For each horizon: the mean first, then what the trainer turns into ordered quantiles.
    outputs: int = 1 + len(LEVELS)


class Network(eqx.Module):
    """Maps one sequence of bars, (steps, inputs), to (steps, horizon, outputs).

    A causal network's output at a step depends on no later step, so it can be trained on shared sequences.
    Any other returns only its last step, as (1, horizon, outputs).
    """

    causal: ClassVar[bool] = False
    space: ClassVar[Space] = TRAINING_SPACE

    @abstractmethod
    def __init__(self, settings: Any, shape: Shape, rng: Generator) -> None:
        """Draw the first weights from `rng`. NumPy does that at once, where JAX would compile for each shape."""

    @abstractmethod
    def __call__(self, bars: Array, *, key: Array | None) -> Array:
        """`key` drives dropout in training, and is None when forecasting."""

    def inner_weights(self, bars: Array) -> dict[str, Array]:
        """Return what the forecast from the last step weighed, for the report. Training never calls this.

        A network may give `attention`, one weight for each step, and `lstm_share`, one number.
        """
        return {}
