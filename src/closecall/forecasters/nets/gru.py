from closecall.forecasters.neural.cells import GRU
from closecall.forecasters.neural.recurrent import RecurrentNetwork, StackSettings
from closecall.forecasters.neural.trainer import register_network


@register_network("gru", StackSettings)
class GRUNetwork(RecurrentNetwork):
    """Gated recurrent units, then dense layers."""

    cell = GRU
