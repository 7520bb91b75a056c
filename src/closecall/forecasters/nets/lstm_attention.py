import jax.numpy as jnp
from jax import Array
from numpy.random import Generator

from closecall.forecasters.neural.attention import StepAttention
from closecall.forecasters.neural.cells import LSTM, Stack
from closecall.forecasters.neural.layers import Head
from closecall.forecasters.neural.network import Network, Shape
from closecall.forecasters.neural.recurrent import STACK_SPACE, StackSettings
from closecall.forecasters.neural.trainer import register_network


@register_network("lstm-attention", StackSettings)
class LSTMAttention(Network):
    """An LSTM's last state, beside an attention-weighted sum of its states over the window."""

    stack: Stack
    attention: StepAttention
    head: Head
    causal = True
    space = STACK_SPACE

    def __init__(self, settings: StackSettings, shape: Shape, rng: Generator) -> None:
        widths = settings.list_widths(shape.inputs)
        self.stack = Stack(LSTM, widths, settings.dropout, rng)
        self.attention = StepAttention(widths[-1], settings.window, rng)
        self.head = settings.make_head(2 * widths[-1], shape, rng)

    def __call__(self, bars: Array, *, key: Array | None) -> Array:
        states = self.stack(bars, key)
        return self.head(jnp.concatenate([states, self.attention(states)], axis=-1))

    def inner_weights(self, bars: Array) -> dict[str, Array]:
        return {"attention": self.attention.weights(self.stack(bars, None))[-1]}
