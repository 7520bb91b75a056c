"""Writes fixtures/torch/networks.npz: whole networks made of NeuralForecast's and PyTorch's parts, and their outputs.

Run it with a Python that has NeuralForecast. The weights are stored under closecall's names.
"""

from pathlib import Path

import numpy as np
import torch
from neuralforecast.common._modules import (
    AttentionLayer,
    CausalConv1d,
    DataEmbedding_inverted,
    FullAttention,
    PositionalEmbedding,
    TransEncoder,
    TransEncoderLayer,
)
from neuralforecast.models.dlinear import SeriesDecomp
from torch import nn

STEPS, INPUTS, WIDTH, HEADS, FEEDFORWARD, OUTPUTS = 9, 3, 4, 2, 6, 8
stored = {}


def keep(name, layer):
    weight = layer.weight.normal_(std=0.5)
    # A convolution's last tap reads the latest bar, which closecall puts first.
    flat = weight.flip(-1).permute(2, 1, 0).flatten(0, 1) if weight.ndim == 3 else weight.T
    stored[f"{name}.weight"], stored[f"{name}.bias"] = flat, layer.bias.normal_(std=0.5)
    return layer


def keep_norm(name, norm):
    stored[f"{name}.extra_gain"], stored[f"{name}.bias"] = norm.weight.normal_(1, 0.3) - 1, norm.bias.normal_(std=0.3)
    return norm


def make_block(name):
    attention = AttentionLayer(FullAttention(False, attention_dropout=0), WIDTH, HEADS)
    block = TransEncoderLayer(attention, WIDTH, FEEDFORWARD, dropout=0, activation="relu")
    keep(f"{name}.attentions.0.query", attention.query_projection)
    keep(f"{name}.attentions.0.output", attention.out_projection)
    pair = attention.key_projection, attention.value_projection
    stored[f"{name}.attentions.0.key_value.weight"] = torch.cat([each.weight for each in pair]).T
    stored[f"{name}.attentions.0.key_value.bias"] = torch.cat([each.bias for each in pair])
    keep(f"{name}.widen", block.conv1), keep(f"{name}.narrow", block.conv2)
    keep_norm(f"{name}.norms.0", block.norm1), keep_norm(f"{name}.norms.1", block.norm2)
    return block


def read_out(name, values):
    return keep(f"{name}.head.output", nn.Linear(values.shape[-1], OUTPUTS))(values)


def tcn(x):
    steps = x.transpose(1, 2)
    for depth in range(3):
        inner = steps
        for place in range(2):
            layer = CausalConv1d(inner.shape[1], WIDTH, 2, padding=2**depth, dilation=2**depth, activation="ReLU")
            keep(f"tcn.blocks.{depth}.{place}", layer.conv)
            inner = layer(inner)
        steps = (inner + (steps if depth else keep("tcn.skip", nn.Conv1d(INPUTS, WIDTH, 1))(steps))).relu()
    return read_out("tcn", steps[0].T)


def dlinear(x):
    seasonal, trend = SeriesDecomp(5)(x[0].T)
    return read_out("dlinear", torch.stack([trend.T, seasonal.T]).reshape(1, -1))


def patchtst(x):
    tokens = keep("patchtst.encoder.embed", nn.Linear(3, WIDTH))(x[0].T.unfold(-1, 3, 2))
    encoded, _ = TransEncoder([make_block("patchtst.encoder.blocks.0")])(tokens + PositionalEmbedding(WIDTH)(tokens))
    return read_out("patchtst", encoded.reshape(1, -1))


def itransformer(x):
    embedding, norm = DataEmbedding_inverted(STEPS, WIDTH, 0), keep_norm("itransformer.norm", nn.LayerNorm(WIDTH))
    keep("itransformer.embed", embedding.value_embedding)
    encoded, _ = TransEncoder([make_block("itransformer.blocks.0")], norm_layer=norm)(embedding(x, None))
    return read_out("itransformer", encoded.reshape(1, -1))


if __name__ == "__main__":
    torch.manual_seed(0)
    with torch.no_grad():
        stored["x"] = torch.randn(STEPS, INPUTS)
        for network in (tcn, dlinear, patchtst, itransformer):
            stored[network.__name__] = network(stored["x"][None])
    arrays = {name: values.detach().numpy() for name, values in stored.items()}
    np.savez_compressed(Path(__file__).parents[1] / "fixtures" / "torch" / "networks.npz", **arrays)
