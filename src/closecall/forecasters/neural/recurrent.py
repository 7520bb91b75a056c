"""The plain recurrent network that `rnn`, `gru` and `lstm` each give a cell."""

from typing import ClassVar

from jax import Array
from numpy.random import Generator
from pydantic import Field

from closecall.forecasters.neural.cells import Recurrent, Stack
from closecall.forecasters.neural.layers import Head
from closecall.forecasters.neural.network import Network, Shape
from closecall.forecasters.neural.settings import TRAINING_SPACE, Depth, Dropout, TrainingSettings, Width


class StackSettings(TrainingSettings):
    units: Width = Field(24, description="of each layer")
    upper_units: int = Field(0, ge=0, le=2048, description="of the layers after the first; 0 keeps `units`")
    layers: Depth = Field(1, description="recurrent ones")
    dropout: Dropout = Field(0.0, description="share dropped after each recurrent layer")
    dense_layers: Depth = Field(1, description="after the recurrent ones, the output included")
    dense_units: Width = Field(32, description="of the dense layers before the output")

    def list_widths(self, inputs: int) -> list[int]:
        return [inputs, self.units] + [self.upper_units or self.units] * (self.layers - 1)

    def make_head(self, width: int, shape: Shape, rng: Generator) -> Head:
        return Head(width, shape, rng, [self.dense_units] * (self.dense_layers - 1))


STACK_SPACE = {**TRAINING_SPACE, "units": (16, 32, 64), "layers": (1, 2)}


class RecurrentNetwork(Network):
    stack: Stack
    head: Head
    cell: ClassVar[type[Recurrent]]
    causal = True
    space = STACK_SPACE

    def __init__(self, settings: StackSettings, shape: Shape, rng: Generator) -> None:
        widths = settings.list_widths(shape.inputs)
        self.stack = Stack(self.cell, widths, settings.dropout, rng)
        self.head = settings.make_head(widths[-1], shape, rng)

    def __call__(self, bars: Array, *, key: Array | None, is_live: Array | None = None) -> Array:
        return self.head(self.stack(bars, key, is_live))
