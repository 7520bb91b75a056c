import jax.numpy as jnp
from jax import Array
from numpy.random import Generator

from closecall.forecasters.neural.convolution import CONVOLUTION_SPACE, ConvolutionSettings, ConvolvedBiLSTM
from closecall.forecasters.neural.layers import Head
from closecall.forecasters.neural.network import Network, Shape
from closecall.forecasters.neural.trainer import register_network


@register_network("cnn-bilstm", ConvolutionSettings)
class CNNBiLSTM(Network):
    """A convolution, then an LSTM in each direction."""

    body: ConvolvedBiLSTM
    head: Head
    space = CONVOLUTION_SPACE

    def __init__(self, settings: ConvolutionSettings, shape: Shape, rng: Generator) -> None:
        self.body = ConvolvedBiLSTM(settings, shape.inputs, rng)
        self.head = Head(2 * settings.units, shape, rng)

    def __call__(self, bars: Array, *, key: Array | None) -> Array:
        forward, backward = jnp.split(self.body(bars, key), 2, axis=-1)
        # Each direction's last state, having read the whole window.
        return self.head(jnp.concatenate([forward[-1:], backward[:1]], axis=-1))
