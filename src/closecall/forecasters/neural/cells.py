"""Recurrent layers, with PyTorch's equations and gate order.

Each projects its whole input sequence in one matrix product, which leaves the loop only the recurrent one.
"""

from abc import abstractmethod
from functools import partial
from typing import TYPE_CHECKING, ClassVar

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array
from jax.nn import sigmoid
from jax.typing import ArrayLike
from numpy.random import Generator

from closecall.forecasters.neural.layers import UNIT_GAIN, Dense, dropout, generate_keys

# The output first, then any other memory.
Memory = tuple[Array, ...]


class Recurrent(eqx.Module):
    """Maps (steps, inputs) to (steps, units)."""

    from_input: Dense
    from_state: Dense
    gates: ClassVar[int]
    memories: ClassVar[int] = 1

    def __init__(self, inputs: int, units: int, rng: Generator) -> None:
        self.from_input = Dense(inputs, self.gates * units, rng, UNIT_GAIN)
        self.from_state = Dense(units, self.gates * units, rng)

    @staticmethod
    @abstractmethod
    def gated(memory: Memory, projected: Array, recurrent: Array) -> Memory:
        """Return the next memory, given `from_input` of the input and `from_state` of the last output."""

    def step(self, memory: Memory, projected: Array) -> Memory:
        return self.gated(memory, projected, self.from_state(memory[0]))

    def __call__(self, sequence: Array, is_live: Array | None = None) -> Array:
        """Steps that are not live come first. With neither input nor bias, they leave the memory at zero."""
        projected = self.from_input(sequence)
        biases = jnp.broadcast_to(self.from_state.bias, projected.shape)
        if is_live is not None:
            projected, biases = projected * is_live[:, None], biases * is_live[:, None]
        return _unroll(type(self), self.from_state.weight, projected, biases)


def _scan(cell: type[Recurrent], weight: ArrayLike, projected: Array, biases: Array) -> Array:
    # Computing the gates again for the gradient is quicker than storing each of them.
    gated = jax.checkpoint(cell.gated, prevent_cse=False)

    def advance(memory: Memory, bar: tuple[Array, Array]) -> tuple[Memory, Array]:
        memory = gated(memory, bar[0], memory[0] @ weight + bar[1])
        return memory, memory[0]

    return jax.lax.scan(advance, (jnp.zeros(jnp.shape(weight)[0]),) * cell.memories, (projected, biases))[1]


_unroll = jax.custom_jvp(_scan, nondiff_argnums=(0,))


@_unroll.defjvp
def _differentiate(cell: type[Recurrent], values: Memory, changes: Memory) -> tuple[Array, Array]:
    """A change of the weight acts as a change of each step's bias. So its gradient is one product, not one a step."""
    outputs, linear = jax.linearize(partial(_scan, cell, values[0]), *values[1:])
    earlier = jnp.pad(outputs[:-1], ((1, 0), (0, 0)))
    return outputs, linear(changes[1], changes[2] + earlier @ changes[0])


class Elman(Recurrent):
    gates = 1

    @staticmethod
    def gated(memory: Memory, projected: Array, recurrent: Array) -> Memory:
        return (jnp.tanh(projected + recurrent),)


class GRU(Recurrent):
    gates = 3

    @staticmethod
    def gated(memory: Memory, projected: Array, recurrent: Array) -> Memory:
        new, old = jnp.split(projected, 3), jnp.split(recurrent, 3)
        reset, keep = sigmoid(new[0] + old[0]), sigmoid(new[1] + old[1])
        return (keep * memory[0] + (1 - keep) * jnp.tanh(new[2] + reset * old[2]),)


class LSTM(Recurrent):
    gates = 4
    memories = 2

    if TYPE_CHECKING:
        # mypy takes every Equinox module for a dataclass, and would not see the inherited constructor.
        def __init__(self, inputs: int, units: int, rng: Generator) -> None: ...

    @staticmethod
    def gated(memory: Memory, projected: Array, recurrent: Array) -> Memory:
        admit, keep, candidate, show = jnp.split(projected + recurrent, 4)
        cell = sigmoid(keep) * memory[1] + sigmoid(admit) * jnp.tanh(candidate)
        return sigmoid(show) * jnp.tanh(cell), cell


class Stack(eqx.Module):
    """Recurrent layers, each followed by dropout."""

    layers: list[Recurrent]
    rate: float = eqx.field(static=True)

    def __init__(self, cell: type[Recurrent], widths: list[int], rate: float, rng: Generator) -> None:
        self.layers = [cell(widths[index], width, rng) for index, width in enumerate(widths[1:])]
        self.rate = rate

    def __call__(self, sequence: Array, key: Array | None, is_live: Array | None = None) -> Array:
        keys = generate_keys(key)
        for layer in self.layers:
            sequence = dropout(layer(sequence, is_live), self.rate, next(keys))
        return sequence
