"""Recurrent layers, with PyTorch's equations and gate order.

Each projects its whole input sequence in one matrix product, which leaves the loop only the recurrent one.
"""

from abc import abstractmethod
from typing import TYPE_CHECKING, ClassVar

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array
from jax.nn import sigmoid
from numpy.random import Generator

from closecall.forecasters.neural.layers import PASSING, Dense, dropout, key_stream

# The output first, then any other memory.
Memory = tuple[Array, ...]


class Recurrent(eqx.Module):
    """Maps (steps, inputs) to (steps, units)."""

    from_input: Dense
    from_state: Dense
    gates: ClassVar[int]
    memories: ClassVar[int] = 1

    def __init__(self, inputs: int, units: int, rng: Generator) -> None:
        self.from_input = Dense(inputs, self.gates * units, rng, PASSING)
        self.from_state = Dense(units, self.gates * units, rng)

    @abstractmethod
    def step(self, memory: Memory, projected: Array) -> Memory:
        """One step, given `from_input` of its input."""

    def blank(self) -> Memory:
        return (jnp.zeros(len(self.from_state.weight)),) * self.memories

    def __call__(self, sequence: Array) -> Array:
        def advance(memory: Memory, projected: Array) -> tuple[Memory, Array]:
            memory = self.step(memory, projected)
            return memory, memory[0]

        return jax.lax.scan(advance, self.blank(), self.from_input(sequence))[1]


class Elman(Recurrent):
    gates = 1

    def step(self, memory: Memory, projected: Array) -> Memory:
        return (jnp.tanh(projected + self.from_state(memory[0])),)


class GRU(Recurrent):
    gates = 3

    def step(self, memory: Memory, projected: Array) -> Memory:
        new, old = jnp.split(projected, 3), jnp.split(self.from_state(memory[0]), 3)
        reset, keep = sigmoid(new[0] + old[0]), sigmoid(new[1] + old[1])
        return (keep * memory[0] + (1 - keep) * jnp.tanh(new[2] + reset * old[2]),)


class LSTM(Recurrent):
    gates = 4
    memories = 2

    if TYPE_CHECKING:
        # mypy takes every Equinox module for a dataclass, and would not see the inherited constructor.
        def __init__(self, inputs: int, units: int, rng: Generator) -> None: ...

    def step(self, memory: Memory, projected: Array) -> Memory:
        admit, keep, candidate, show = jnp.split(projected + self.from_state(memory[0]), 4)
        cell = sigmoid(keep) * memory[1] + sigmoid(admit) * jnp.tanh(candidate)
        return sigmoid(show) * jnp.tanh(cell), cell


class Stack(eqx.Module):
    """Recurrent layers, each followed by dropout."""

    layers: list[Recurrent]
    rate: float = eqx.field(static=True)

    def __init__(self, cell: type[Recurrent], widths: list[int], rate: float, rng: Generator) -> None:
        self.layers = [cell(widths[index], width, rng) for index, width in enumerate(widths[1:])]
        self.rate = rate

    def __call__(self, sequence: Array, key: Array | None) -> Array:
        keys = key_stream(key)
        for layer in self.layers:
            sequence = dropout(layer(sequence), self.rate, next(keys))
        return sequence
