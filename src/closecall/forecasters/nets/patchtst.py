import jax
import numpy as np
from jax import Array
from numpy.random import Generator
from pydantic import Field

from closecall.forecasters.neural.attention import Encoder
from closecall.forecasters.neural.layers import Head
from closecall.forecasters.neural.network import Network, Shape
from closecall.forecasters.neural.settings import ATTENTION_SPACE, AttentionSettings, Seeds, Sparsity, Window
from closecall.forecasters.neural.trainer import register_network


class PatchTSTSettings(AttentionSettings):
    window: Window = 8
    sparsity: Sparsity = 0.01
    seeds: Seeds = 2
    patch: int = Field(4, ge=1, le=512, description="bars in a patch")
    stride: int = Field(4, ge=1, le=512, description="bars from one patch to the next")


def _cut_patches(settings: PatchTSTSettings) -> np.ndarray:
    """Return (patches, bars): the steps of each. The last patch ends with the last bar."""
    size = min(settings.patch, settings.window)
    return np.arange(settings.window - size, -1, -settings.stride)[::-1, None] + np.arange(size)


@register_network("patchtst", PatchTSTSettings)
class PatchTST(Network):
    """One Transformer encoder over patches of each input on its own, after Nie and others (2023)."""

    encoder: Encoder
    head: Head
    settings: PatchTSTSettings

    space = {**ATTENTION_SPACE, "patch": (2, 4, 8)}

    def __init__(self, settings: PatchTSTSettings, shape: Shape, rng: Generator) -> None:
        self.settings, (count, size) = settings, _cut_patches(settings).shape
        self.encoder, self.head = Encoder(settings, size, rng), Head(shape.inputs * count * settings.width, shape, rng)

    def __call__(self, bars: Array, *, key: Array | None) -> Array:
        keys = None if key is None else jax.random.split(key, bars.shape[1])
        return self.head(jax.vmap(self.encoder)(bars.T[:, _cut_patches(self.settings)], keys).reshape(1, -1))
