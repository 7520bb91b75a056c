"""Small layers that work on a whole sequence at once."""

from collections.abc import Iterator, Sequence
from itertools import count, pairwise

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.random import Generator

from closecall.forecasters.neural.network import Shape

# The gain at which a layer passes on the variance that it gets. Without it, a signal reaches the output of a deep
# network so faintly that the input gates close before anything is learnt.
UNIT_GAIN = 3**0.5


def generate_keys(key: Array | None) -> Iterator[Array | None]:
    return (None if key is None else jax.random.fold_in(key, index) for index in count())


def dropout(values: Array, rate: float, key: Array | None) -> Array:
    return eqx.nn.Dropout(rate)(values, key=key, inference=key is None)


class Dense(eqx.Module):
    """A linear map of the last axis."""

    weight: np.ndarray
    bias: np.ndarray

    def __init__(self, inputs: int, outputs: int, rng: Generator, gain: float = 1) -> None:
        drawn = rng.uniform(-(inputs**-0.5), inputs**-0.5, (inputs + 1, outputs))
        self.weight, self.bias = gain * drawn[:-1], drawn[-1]

    def __call__(self, values: Array) -> Array:
        return values @ self.weight + self.bias


class Head(eqx.Module):
    """Dense layers from a summary of the past, (steps, width), to a network's outputs."""

    hidden: list[Dense]
    output: Dense
    shape: Shape = eqx.field(static=True)

    def __init__(self, width: int, shape: Shape, rng: Generator, hidden: Sequence[int] = ()) -> None:
        widths = [width, *hidden]
        self.hidden = [Dense(before, after, rng, UNIT_GAIN) for before, after in pairwise(widths)]
        self.output = Dense(widths[-1], shape.horizon * shape.outputs, rng)
        self.shape = shape

    def __call__(self, summary: Array) -> Array:
        for layer in self.hidden:
            summary = jax.nn.relu(layer(summary))
        return self.output(summary).reshape(-1, self.shape.horizon, self.shape.outputs)


def lagged(sequence: Array, lags: int, stride: int = 1) -> list[Array]:
    """Return the sequence delayed by 0, 1, ... strides, with zeros before its start."""
    reach = (lags - 1) * stride
    padded = jnp.pad(sequence, ((reach, 0), (0, 0)))
    return [padded[reach - lag : len(padded) - lag] for lag in range(0, reach + 1, stride)]
