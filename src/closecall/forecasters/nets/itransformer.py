from jax import Array
from numpy.random import Generator

from closecall.forecasters.neural.attention import Block, Norm
from closecall.forecasters.neural.layers import UNIT_GAIN, Dense, Head, generate_keys
from closecall.forecasters.neural.network import Network, Shape
from closecall.forecasters.neural.settings import ATTENTION_SPACE, AttentionSettings
from closecall.forecasters.neural.trainer import register_network


@register_network("itransformer", AttentionSettings)
class InvertedTransformer(Network):
    """A Transformer encoder in which each input's whole window is one token, after Liu and others (2024)."""

    embed: Dense
    blocks: list[Block]
    norm: Norm
    head: Head

    space = ATTENTION_SPACE

    def __init__(self, settings: AttentionSettings, shape: Shape, rng: Generator) -> None:
        self.embed = Dense(settings.window, settings.width, rng, UNIT_GAIN)
        self.blocks = [Block(settings, rng) for _ in range(settings.layers)]
        self.norm, self.head = Norm(settings.width), Head(shape.inputs * settings.width, shape, rng)

    def __call__(self, bars: Array, *, key: Array | None) -> Array:
        tokens, keys = self.embed(bars.T), generate_keys(key)
        for block in self.blocks:
            tokens = block(tokens, (tokens, 0), key=next(keys))
        return self.head(self.norm(tokens).reshape(1, -1))
