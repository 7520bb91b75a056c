from itertools import islice

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array
from numpy.random import Generator
from pydantic import Field

from closecall.forecasters.neural.attention import Block, Encoder, encode_positions
from closecall.forecasters.neural.layers import Dense, generate_keys
from closecall.forecasters.neural.network import Network, Shape
from closecall.forecasters.neural.settings import ATTENTION_SPACE, AttentionSettings, Depth
from closecall.forecasters.neural.trainer import register_network


class TransformerSettings(AttentionSettings):
    decoder_layers: Depth = Field(1, description="of the decoder")


@register_network("transformer", TransformerSettings)
class Transformer(Network):
    """An encoder, and a decoder that feeds on its own earlier forecasts."""

    encoder: Encoder
    embed_forecast: Dense
    decoder: list[Block]
    output: Dense
    horizon: int = eqx.field(static=True)
    space = ATTENTION_SPACE

    def __init__(self, settings: TransformerSettings, shape: Shape, rng: Generator) -> None:
        self.encoder = Encoder(settings, shape.inputs, rng)
        self.embed_forecast = Dense(1, settings.width, rng)
        self.decoder = [Block(settings, rng, memories=2) for _ in range(settings.decoder_layers)]
        self.output = Dense(settings.width, shape.outputs, rng)
        self.horizon = shape.horizon

    def __call__(self, bars: Array, *, key: Array | None) -> Array:
        encoder_key, decoder_key = islice(generate_keys(key), 2)
        memory, steps = self.encoder(bars, encoder_key), jnp.arange(self.horizon)
        codes = jnp.asarray(encode_positions(self.horizon, memory.shape[1]))

        def decode(carried: tuple[Array, list[Array]], step: Array) -> tuple[tuple[Array, list[Array]], Array]:
            # Each layer keeps its inputs so far, so no step is decoded twice.
            token, seen = carried[0] + codes[step], list(carried[1])
            keys = generate_keys(None if decoder_key is None else jax.random.fold_in(decoder_key, step))
            for index, block in enumerate(self.decoder):
                seen[index] = jnp.where((steps == step)[:, None], token, seen[index])
                token = block(token, (seen[index], jnp.where(steps <= step, 0, -jnp.inf)), (memory, 0), key=next(keys))
            output = self.output(token)
            return (self.embed_forecast(output[:, :1]), seen), output[0]

        # The last bar starts the decoder.
        start = self.encoder.embed(bars[-1:]), [jnp.zeros_like(codes)] * len(self.decoder)
        if self.horizon == 1:
            # A loop of one turn would still be compiled as one.
            return decode(start, steps[0])[1][None, None]
        return jax.lax.scan(decode, start, steps)[1][None]

    def inner_weights(self, bars: Array) -> dict[str, Array]:
        """Return the last decoder layer's attention to the window, for the next bar."""
        memory = self.encoder(bars, None)
        token = self.encoder.embed(bars[-1:]) + encode_positions(1, memory.shape[1])
        for block in self.decoder:
            token, (_, weights) = block.attend(token, (token, 0), (memory, 0), key=None)
        return {"attention": weights[:, -1].mean(axis=0)}
