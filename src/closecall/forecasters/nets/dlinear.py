import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.random import Generator
from pydantic import Field

from closecall.forecasters.neural.layers import Head
from closecall.forecasters.neural.network import Network, Shape
from closecall.forecasters.neural.settings import TRAINING_SPACE, Sparsity, TrainingSettings, Window
from closecall.forecasters.neural.trainer import register_network


class DLinearSettings(TrainingSettings):
    window: Window = 5
    sparsity: Sparsity = 0.01
    learning_rate: float = Field(0.003, gt=0, description="Adam's")
    kernel: int = Field(5, ge=1, le=255, description="bars in the moving average")


@register_network("dlinear", DLinearSettings)
class DLinear(Network):
    """A linear map of each input's moving average and of what is left, after Zeng and others (2023)."""

    head: Head
    kernel: int

    space = {**TRAINING_SPACE, "kernel": (3, 5, 25)}

    def __init__(self, settings: DLinearSettings, shape: Shape, rng: Generator) -> None:
        self.head, self.kernel = Head(2 * settings.window * shape.inputs, shape, rng), settings.kernel

    def __call__(self, bars: Array, *, key: Array | None) -> Array:
        # The window's first and last bars stand in for those beyond it.
        near = (np.arange(len(bars))[:, None] + np.arange(self.kernel) - self.kernel // 2).clip(0, len(bars) - 1)
        trend = np.eye(len(bars), dtype=np.float32)[near].mean(axis=1) @ bars
        return self.head(jnp.stack([trend, bars - trend]).reshape(1, -1))
