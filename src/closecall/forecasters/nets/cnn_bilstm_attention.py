from jax import Array
from numpy.random import Generator

from closecall.forecasters.neural.attention import StepAttention
from closecall.forecasters.neural.convolution import CONVOLUTION_SPACE, ConvolutionSettings, ConvolvedBiLSTM
from closecall.forecasters.neural.layers import Head
from closecall.forecasters.neural.network import Network, Shape
from closecall.forecasters.neural.trainer import register_network


@register_network("cnn-bilstm-attention", ConvolutionSettings)
class CNNBiLSTMAttention(Network):
    """A convolution, an LSTM in each direction, and attention over their steps."""

    body: ConvolvedBiLSTM
    attention: StepAttention
    head: Head
    space = CONVOLUTION_SPACE

    def __init__(self, settings: ConvolutionSettings, shape: Shape, rng: Generator) -> None:
        self.body = ConvolvedBiLSTM(settings, shape.inputs, rng)
        self.attention = StepAttention(2 * settings.units, settings.window, rng)
        self.head = Head(2 * settings.units, shape, rng)

    def __call__(self, bars: Array, *, key: Array | None) -> Array:
        states = self.body(bars, key)
        return self.head(self.attention.weights(states)[-1:] @ states)

    def inner_weights(self, bars: Array) -> dict[str, Array]:
        return {"attention": self.attention.weights(self.body(bars, None))[-1]}
