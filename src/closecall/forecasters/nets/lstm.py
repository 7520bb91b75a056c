from closecall.forecasters.neural.cells import LSTM
from closecall.forecasters.neural.recurrent import RecurrentNetwork, StackSettings
from closecall.forecasters.neural.trainer import register_network


@register_network("lstm", StackSettings)
class LSTMNetwork(RecurrentNetwork):
    """Long short-term memory layers, then dense ones."""

    cell = LSTM
