"""The network: a perceptron with a skip connection. The same code runs on NumPy's arrays and on JAX's."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from closecall.forecasters.learner import LEVELS as CLOSE_LEVELS

Array = Any
# One member's arrays. A vintage stacks its members on a first axis.
Weights = Mapping[str, Array]

# The horizons that have their own outputs. Those between are interpolated.
KNOTS = np.array([1, 2, 3, 5, 10, 20])
SPANS = np.diff(KNOTS, prepend=0)
LOW_LEVELS, HIGH_LEVELS = CLOSE_LEVELS[:4], CLOSE_LEVELS[3:]
LEVELS = np.concatenate([CLOSE_LEVELS, LOW_LEVELS, HIGH_LEVELS])
CLOSE, LOW, HIGH = slice(0, 7), slice(7, 11), slice(11, 15)
# A Brownian motion's quantiles at LEVELS, in deviations. Training starts from them.
BROWNIAN = np.array(
    [-1.960, -1.282, -0.674, 0, 0.674, 1.282, 1.960, -2.241, -1.645, -1.150, -0.674, 0.674, 1.150, 1.645, 2.241]
)
_OUTPUTS = len(KNOTS) * (2 + len(LEVELS)) + 2
# Means are small beside quantiles. Without this, each step of the optimiser would shake them by much of their size.
_MEAN_SIZE = 0.25


class Outputs(NamedTuple):
    """Returns are in trailing volatilities, times the root of the days that they cover."""

    steps: Array  # (rows, KNOTS): the mean return since the knot before
    logits: Array  # (rows, KNOTS): the log odds of a rise
    quantiles: Array  # (rows, KNOTS * LEVELS), not yet ordered
    score: Array  # (rows,)


def weight_shapes(inputs: int, units: int) -> dict[str, tuple[int, ...]]:
    layers = {"first": (inputs, units), "second": (units, units), "head": (units, _OUTPUTS)}
    return {**layers, **{f"{name}_bias": shape[1:] for name, shape in layers.items()}}


def init_weights(inputs: int, units: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    deviations = {"first": 0.7 / np.sqrt(inputs), "second": 1 / np.sqrt(units)}
    shapes = weight_shapes(inputs, units)
    return {name: rng.normal(0, deviations.get(name, 0), shape).astype(np.float32) for name, shape in shapes.items()}


def forward(weights: Weights, inputs: Array) -> Outputs:
    xp, knots = inputs.__array_namespace__(), len(KNOTS)
    hidden = xp.maximum(inputs @ weights["first"] + weights["first_bias"], 0)
    hidden = hidden + xp.maximum(hidden @ weights["second"] + weights["second_bias"], 0)
    raw = hidden @ weights["head"] + weights["head_bias"]
    width = xp.exp(xp.tanh(raw[:, 1:2]))
    return Outputs(
        steps=_MEAN_SIZE * raw[:, 2 : 2 + knots],
        logits=raw[:, 2 + knots : 2 + 2 * knots],
        quantiles=width * (raw[:, 2 + 2 * knots :] + np.tile(BROWNIAN, knots)),
        score=_MEAN_SIZE * raw[:, 0],
    )


def forward_ensemble(members: Sequence[Weights], inputs: Array) -> Outputs:
    parts = zip(*(forward(member, inputs) for member in members), strict=True)
    return Outputs(*(sum(part) / len(members) for part in parts))


def split_members(weights: Weights) -> list[dict[str, Array]]:
    return [{name: array[member] for name, array in weights.items()} for member in range(len(weights["first"]))]


def stack_members(members: Sequence[Weights]) -> dict[str, np.ndarray]:
    return {name: np.stack([member[name] for member in members]) for name in members[0]}
