import jax
import jax.numpy as jnp
from jax import Array
from numpy.random import Generator
from pydantic import Field

from closecall.forecasters.neural.layers import UNIT_GAIN, Dense, Head, dropout, generate_keys, lagged
from closecall.forecasters.neural.network import Network, Shape
from closecall.forecasters.neural.settings import TRAINING_SPACE, Depth, Dropout, TrainingSettings, Width
from closecall.forecasters.neural.trainer import register_network


class TCNSettings(TrainingSettings):
    filters: Width = Field(16, description="of each convolution")
    kernel: int = Field(2, ge=2, le=16, description="bars that a filter spans")
    layers: Depth = Field(3, description="residual blocks, each twice as dilated as the one before")
    dropout: Dropout = Field(0.0, description="share dropped after each convolution")


@register_network("tcn", TCNSettings)
class TCN(Network):
    """Residual blocks of dilated causal convolutions, after Bai, Kolter and Koltun (2018)."""

    blocks: list[list[Dense]]
    skip: Dense
    head: Head
    kernel: int
    rate: float

    causal = True
    space = {**TRAINING_SPACE, "filters": (16, 32, 64), "kernel": (2, 3), "layers": (2, 3, 4)}

    def __init__(self, settings: TCNSettings, shape: Shape, rng: Generator) -> None:
        width, self.kernel, self.rate = settings.filters, settings.kernel, settings.dropout
        self.blocks = [
            [Dense(self.kernel * inputs, width, rng, UNIT_GAIN) for inputs in (first, width)]
            for first in [shape.inputs] + [width] * (settings.layers - 1)
        ]
        self.skip, self.head = Dense(shape.inputs, width, rng, UNIT_GAIN), Head(width, shape, rng)

    def __call__(self, bars: Array, *, key: Array | None) -> Array:
        keys = generate_keys(key)
        for depth, block in enumerate(self.blocks):
            # A filter's taps further back than the sequence would only read zeros.
            dilation, inner = min(2**depth, len(bars)), bars
            for convolution in block:
                taps = jnp.concatenate(lagged(inner, self.kernel, dilation), axis=-1)
                inner = dropout(jax.nn.relu(convolution(taps)), self.rate, next(keys))
            bars = jax.nn.relu(inner + (bars if depth else self.skip(bars)))
        return self.head(bars)
