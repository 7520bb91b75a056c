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
# Begins the names of the ranker's weights.
RANKER = "rank_"
# Over this, the main network's score is in the ranker's unit, as measured on the years to 2020.
_SCORE_UNIT = 0.6


class Outputs(NamedTuple):
    """Returns are in trailing volatilities, times the root of the days that they cover."""

    steps: Array  # (rows, KNOTS): the mean return since the knot before
    logits: Array  # (rows, KNOTS): the log odds of a rise
    quantiles: Array  # (rows, KNOTS * LEVELS), not yet ordered
    score: Array  # (rows,)


def _shape_layers(inputs: int, units: int, outputs: int, prefix: str = "") -> dict[str, tuple[int, ...]]:
    layers = {"first": (inputs, units), "second": (units, units), "head": (units, outputs)}
    biases = {f"{name}_bias": shape[1:] for name, shape in layers.items()}
    return {prefix + name: shape for name, shape in {**layers, **biases}.items()}


def weight_shapes(inputs: int, units: int, prefix: str = "") -> dict[str, tuple[int, ...]]:
    """With the prefix RANKER, they are those of the half as wide network that only ranks."""
    return _shape_layers(inputs, -(-units // 2), 1, prefix) if prefix else _shape_layers(inputs, units, _OUTPUTS)


def init_weights(inputs: int, units: int, rng: np.random.Generator, prefix: str = "") -> dict[str, np.ndarray]:
    shapes = weight_shapes(inputs, units, prefix)
    deviations = {f"{prefix}first": 0.7 / np.sqrt(inputs), f"{prefix}second": shapes[f"{prefix}second"][0] ** -0.5}
    return {name: rng.normal(0, deviations.get(name, 0), shape).astype(np.float32) for name, shape in shapes.items()}


def _encode(weights: Weights, inputs: Array, prefix: str = "") -> Array:
    xp = inputs.__array_namespace__()
    hidden = xp.maximum(inputs @ weights[f"{prefix}first"] + weights[f"{prefix}first_bias"], 0)
    return hidden + xp.maximum(hidden @ weights[f"{prefix}second"] + weights[f"{prefix}second_bias"], 0)


def forward_first_output(weights: Weights, inputs: Array, prefix: str = "") -> Array:
    """Return the `score` of `forward` alone, or with the prefix the ranker's."""
    hidden = _encode(weights, inputs, prefix)
    return _MEAN_SIZE * (hidden @ weights[f"{prefix}head"][:, 0] + weights[f"{prefix}head_bias"][0])


def forward_score(members: Sequence[Weights], inputs: Array) -> Array:
    """Return the score for ranking: the expected lead over a week, in deviations of the stocks around their mean."""
    own = [forward_first_output(each, inputs) / _SCORE_UNIT for each in members]
    return sum([*own, *(forward_first_output(each, inputs, RANKER) for each in members)]) / (2 * len(members))


def forward(weights: Weights, inputs: Array) -> Outputs:
    xp, knots = inputs.__array_namespace__(), len(KNOTS)
    raw = _encode(weights, inputs) @ weights["head"] + weights["head_bias"]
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
