"""The front of the CNN-BiLSTM networks: a convolution, then an LSTM in each direction."""

from typing import Literal

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array
from numpy.random import Generator
from pydantic import Field

from closecall.forecasters.neural.cells import LSTM
from closecall.forecasters.neural.layers import UNIT_GAIN, Dense, dropout, lagged
from closecall.forecasters.neural.settings import L2, TRAINING_SPACE, Dropout, TrainingSettings, Width, Window

CONVOLUTION_SPACE = {**TRAINING_SPACE, "filters": (16, 32, 64), "units": (16, 32, 64), "kernel": (1, 2, 3)}


class ConvolutionSettings(TrainingSettings):
    window: Window = 10
    l2: L2 = 5e-4
    filters: Width = Field(16, description="of the convolution")
    kernel: int = Field(2, ge=1, le=64, description="bars that a filter spans")
    kernel_inputs: int = Field(0, ge=0, le=64, description="neighbouring inputs that a filter spans; 0 is all")
    activation: Literal["relu", "sigmoid"] = Field("relu", description="after the convolution")
    units: Width = Field(16, description="of the LSTM in each direction")
    dropout: Dropout = Field(0.0, description="share dropped after the LSTMs")


class ConvolvedBiLSTM(eqx.Module):
    """Maps (steps, inputs) to (steps, 2 * units). The study's 1x1 pooling changes nothing, so there is none."""

    filters: Dense
    forward: LSTM
    backward: LSTM
    settings: ConvolutionSettings = eqx.field(static=True)
    places: int = eqx.field(static=True)

    def __init__(self, settings: ConvolutionSettings, inputs: int, rng: Generator) -> None:
        span = min(settings.kernel_inputs or inputs, inputs)
        self.settings, self.places = settings, inputs - span + 1
        self.filters = Dense(settings.kernel * span, settings.filters, rng, UNIT_GAIN)
        self.forward, self.backward = (LSTM(self.places * settings.filters, settings.units, rng) for _ in range(2))

    def convolve(self, bars: Array) -> Array:
        """Return (steps, places, filters): each filter at each bar and each place along the inputs."""
        recent, span = jnp.stack(lagged(bars, self.settings.kernel), axis=1), bars.shape[1] - self.places + 1
        patches = [recent[..., place : place + span].reshape(len(bars), -1) for place in range(self.places)]
        return self.filters(jnp.stack(patches, axis=1))

    def __call__(self, bars: Array, key: Array | None) -> Array:
        steps = getattr(jax.nn, self.settings.activation)(self.convolve(bars)).reshape(len(bars), -1)
        both = jnp.concatenate([self.forward(steps), self.backward(steps[::-1])[::-1]], axis=-1)
        return dropout(both, self.settings.dropout, key)
