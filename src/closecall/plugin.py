"""What a plugin needs to add a network, an estimator or a feature. The built-in ones register the same way."""

from closecall.features.registry import register_feature
from closecall.forecasters.learner import Span
from closecall.forecasters.neural.attention import Block, Encoder, MultiHead, StepAttention
from closecall.forecasters.neural.cells import GRU, LSTM
from closecall.forecasters.neural.layers import Dense, Head, dropout, lagged
from closecall.forecasters.neural.network import Network, Shape
from closecall.forecasters.neural.settings import AttentionSettings, TrainingSettings
from closecall.forecasters.neural.trainer import register_network
from closecall.forecasters.tabular.estimator import register_estimator

__all__ = [
    "GRU", "LSTM", "AttentionSettings", "Block", "Dense", "Encoder", "Head", "MultiHead", "Network", "Shape", "Span",
    "StepAttention", "TrainingSettings", "dropout", "lagged", "register_estimator", "register_feature",
    "register_network",
]  # fmt: skip
