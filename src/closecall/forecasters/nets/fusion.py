import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.random import Generator

from closecall.forecasters.neural.attention import Block, compute_ages, make_window_mask
from closecall.forecasters.neural.cells import LSTM
from closecall.forecasters.neural.layers import UNIT_GAIN, Dense, Head, generate_keys
from closecall.forecasters.neural.network import Network, Shape
from closecall.forecasters.neural.settings import ATTENTION_SPACE, AttentionSettings
from closecall.forecasters.neural.trainer import register_network


@register_network("fusion", AttentionSettings)
class Fusion(Network):
    """An LSTM and a Transformer that exchange information, weighted by a gate that varies by input.

    In each layer the Transformer attends to its own steps and to the LSTM's states. Each LSTM after the first
    reads the Transformer's output beside the states before it.
    """

    embed: Dense
    lstms: list[LSTM]
    blocks: list[Block]
    gate: Dense
    head: Head
    window: int
    causal = True
    space = ATTENTION_SPACE

    def __init__(self, settings: AttentionSettings, shape: Shape, rng: Generator) -> None:
        width = settings.width
        self.embed = Dense(shape.inputs, width, rng, UNIT_GAIN)
        self.lstms = [LSTM(inputs, width, rng) for inputs in [shape.inputs] + [2 * width] * settings.layers]
        self.blocks = [Block(settings, rng, memories=2) for _ in range(settings.layers)]
        self.gate, self.head = Dense(2 * width, 1, rng), Head(width, shape, rng)
        self.window = settings.window

    def run_streams(self, bars: Array, key: Array | None) -> tuple[Array, Array, Array, Array]:
        """Return the LSTM's states, the Transformer's, the LSTM's share, and the last layer's self-attention."""
        # Scores fade with age, at a rate for each head. Unlike position codes, that means the same at every step.
        fading = 2.0 ** -np.arange(self.blocks[0].attentions[0].heads)[:, None, None] * compute_ages(len(bars))
        bias, keys = (make_window_mask(len(bars), self.window) - fading).astype(np.float32), generate_keys(key)
        recurrent, attended = self.lstms[0](bars), self.embed(bars)
        for block, lstm in zip(self.blocks, self.lstms[1:], strict=True):
            attended, (attention, _) = block.attend(attended, (attended, bias), (recurrent, bias), key=next(keys))
            recurrent += lstm(jnp.concatenate([recurrent, attended], axis=-1))
        share = jax.nn.sigmoid(self.gate(jnp.concatenate([recurrent, attended], axis=-1)))
        return recurrent, attended, share, attention

    def __call__(self, bars: Array, *, key: Array | None) -> Array:
        recurrent, attended, share, _ = self.run_streams(bars, key)
        return self.head(share * recurrent + (1 - share) * attended)

    def inner_weights(self, bars: Array) -> dict[str, Array]:
        *_, share, attention = self.run_streams(bars, None)
        return {"attention": attention[:, -1].mean(axis=0), "lstm_share": share[-1, 0]}
