import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array
from numpy.random import Generator
from pydantic import Field

from closecall.forecasters.neural.attention import Encoder
from closecall.forecasters.neural.cells import LSTM, Memory
from closecall.forecasters.neural.layers import Dense
from closecall.forecasters.neural.network import Network, Shape
from closecall.forecasters.neural.settings import ATTENTION_SPACE, AttentionSettings, Width
from closecall.forecasters.neural.trainer import register_network


class TransformerLSTMSettings(AttentionSettings):
    units: Width = Field(32, description="of the LSTM decoder")


@register_network("transformer-lstm", TransformerLSTMSettings)
class TransformerLSTM(Network):
    """A Transformer encoder, then an LSTM decoder that attends to it."""

    encoder: Encoder
    start: Dense
    query: Dense
    decoder: LSTM
    output: Dense
    horizon: int = eqx.field(static=True)
    space = {**ATTENTION_SPACE, "units": (32, 64, 128)}

    def __init__(self, settings: TransformerLSTMSettings, shape: Shape, rng: Generator) -> None:
        self.encoder = Encoder(settings, shape.inputs, rng)
        self.start = Dense(settings.width, settings.units, rng)
        self.query = Dense(settings.units, settings.width, rng)
        self.decoder = LSTM(1 + settings.width, settings.units, rng)
        self.output = Dense(settings.units, shape.outputs, rng)
        self.horizon = shape.horizon

    def _start_memory(self, encoded: Array) -> Memory:
        # The study leaves the first state open. Here it comes from the last bar's encoding.
        cell = self.start(encoded[-1])
        return jnp.tanh(cell), cell

    def _attend(self, encoded: Array, memory: Memory) -> Array:
        return jax.nn.softmax(encoded @ self.query(memory[0]) * encoded.shape[1] ** -0.5)

    def __call__(self, bars: Array, *, key: Array | None) -> Array:
        encoded = self.encoder(bars, key)

        def decode(carried: tuple[Memory, Array], _: None) -> tuple[tuple[Memory, Array], Array]:
            memory, forecast = carried
            context = self._attend(encoded, memory) @ encoded
            memory = self.decoder.step(memory, self.decoder.from_input(jnp.concatenate([forecast, context])))
            output = self.output(memory[0])
            return (memory, output[:1]), output

        return jax.lax.scan(decode, (self._start_memory(encoded), jnp.zeros(1)), length=self.horizon)[1][None]

    def inner_weights(self, bars: Array) -> dict[str, Array]:
        encoded = self.encoder(bars, None)
        return {"attention": self._attend(encoded, self._start_memory(encoded))}
