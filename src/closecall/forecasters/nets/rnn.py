from closecall.forecasters.neural.cells import Elman
from closecall.forecasters.neural.recurrent import RecurrentNetwork, StackSettings
from closecall.forecasters.neural.trainer import register_network


@register_network("rnn", StackSettings)
class ElmanNetwork(RecurrentNetwork):
    """A plain recurrent network with tanh units."""

    cell = Elman
