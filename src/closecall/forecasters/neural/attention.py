"""Attention and Transformer layers, with the equations of PyTorch's (normalised after each residual sum)."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike
from numpy.random import Generator

from closecall.forecasters.neural.layers import UNIT_GAIN, Dense, dropout, generate_keys
from closecall.forecasters.neural.settings import AttentionSettings


def encode_positions(steps: int, width: int) -> np.ndarray:
    columns = np.arange(width)
    angles = np.arange(steps)[:, None] / 10_000 ** (columns // 2 * 2 / width)
    return np.where(columns % 2, np.cos(angles), np.sin(angles)).astype(np.float32)


def compute_ages(steps: int) -> np.ndarray:
    """Return (steps, steps): how long before the row's step the column's step is."""
    return np.subtract.outer(np.arange(steps), np.arange(steps))


def make_window_mask(steps: int, window: int) -> np.ndarray:
    """Added to attention scores, the mask lets each step see just the `window` steps that end with itself."""
    return np.where((compute_ages(steps) >= 0) & (compute_ages(steps) < window), 0, -np.inf).astype(np.float32)


class StepAttention(eqx.Module):
    """Scores each step on its own, and gives every step the weighted sum of its last `window` steps."""

    project: Dense
    score: Dense
    window: int = eqx.field(static=True)

    def __init__(self, width: int, window: int, rng: Generator) -> None:
        self.project, self.score, self.window = Dense(width, width, rng), Dense(width, 1, rng), window

    def weights(self, states: Array) -> Array:
        return jax.nn.softmax(self.score(jnp.tanh(self.project(states))).T + make_window_mask(len(states), self.window))

    def __call__(self, states: Array) -> Array:
        return self.weights(states) @ states


class MultiHead(eqx.Module):
    query: Dense
    key_value: Dense
    output: Dense
    heads: int = eqx.field(static=True)

    def __init__(self, width: int, heads: int, rng: Generator) -> None:
        self.query, self.key_value = Dense(width, width, rng), Dense(width, 2 * width, rng)
        self.output, self.heads = Dense(width, width, rng), heads

    def __call__(self, asking: Array, memory: Array, bias: ArrayLike = 0) -> Array:
        return self.attend(asking, memory, bias)[0]

    def attend(self, asking: Array, memory: Array, bias: ArrayLike) -> tuple[Array, Array]:
        """Return the output and the weights. Those, and `bias`, are (heads, query steps, memory steps)."""
        query, key, value = (
            part.reshape(len(part), self.heads, -1)
            for part in (self.query(asking), *jnp.split(self.key_value(memory), 2, axis=-1))
        )
        if len(memory) == 1:
            weights = jnp.ones((self.heads, len(asking), 1))
            return self.output(jnp.broadcast_to(value, query.shape).reshape(asking.shape)), weights
        weights = jax.nn.softmax(jnp.einsum("qhd,khd->hqk", query * query.shape[-1] ** -0.5, key) + bias)
        return self.output(jnp.einsum("hqk,khd->qhd", weights, value).reshape(asking.shape)), weights


class Norm(eqx.Module):
    """Layer normalisation. Its gain is kept as an offset from one, so that L2 does not pull it to zero."""

    extra_gain: np.ndarray
    bias: np.ndarray

    def __init__(self, width: int) -> None:
        self.extra_gain, self.bias = np.zeros(width), np.zeros(width)

    def __call__(self, values: Array) -> Array:
        centred = values - values.mean(axis=-1, keepdims=True)
        normalized = centred * jax.lax.rsqrt((centred**2).mean(axis=-1, keepdims=True) + 1e-5)
        return normalized * (1 + self.extra_gain) + self.bias


class Block(eqx.Module):
    """A Transformer layer: one attention for each memory it is given, then a feed-forward pair.

    An encoder layer has one, over its own input. A decoder layer has two: its earlier steps, then the encoder's.
    """

    attentions: list[MultiHead]
    norms: list[Norm]
    widen: Dense
    narrow: Dense
    rate: float = eqx.field(static=True)

    def __init__(self, settings: AttentionSettings, rng: Generator, memories: int = 1) -> None:
        width = settings.width
        self.attentions = [MultiHead(width, settings.heads, rng) for _ in range(memories)]
        self.norms = [Norm(width) for _ in range(memories + 1)]
        self.widen, self.narrow = Dense(width, settings.feedforward, rng), Dense(settings.feedforward, width, rng)
        self.rate = settings.dropout

    def __call__(self, steps: Array, *memories: tuple[Array, ArrayLike], key: Array | None) -> Array:
        """Each memory comes with the bias that masks it."""
        return self.attend(steps, *memories, key=key)[0]

    def attend(self, steps: Array, *memories: tuple[Array, ArrayLike], key: Array | None) -> tuple[Array, list[Array]]:
        """Return the output, and the weights on each memory."""
        keys, weights = generate_keys(key), []
        for attention, norm, (memory, bias) in zip(self.attentions, self.norms, memories, strict=False):
            attended, weight = attention.attend(steps, memory, bias)
            steps = norm(steps + dropout(attended, self.rate, next(keys)))
            weights.append(weight)
        steps = self.norms[-1](steps + dropout(self.narrow(jax.nn.relu(self.widen(steps))), self.rate, next(keys)))
        return steps, weights


class Encoder(eqx.Module):
    """A linear embedding with positions, then layers in which every step of the window sees every other."""

    embed: Dense
    blocks: list[Block]

    def __init__(self, settings: AttentionSettings, inputs: int, rng: Generator) -> None:
        self.embed = Dense(inputs, settings.width, rng, UNIT_GAIN)
        self.blocks = [Block(settings, rng) for _ in range(settings.layers)]

    def __call__(self, bars: Array, key: Array | None) -> Array:
        steps, keys = self.embed(bars), generate_keys(key)
        steps += encode_positions(*steps.shape)
        for block in self.blocks:
            steps = block(steps, (steps, 0), key=next(keys))
        return steps
