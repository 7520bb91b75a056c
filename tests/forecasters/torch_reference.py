"""Writes fixtures/torch/layers.npz: the weights of PyTorch's layers, and their outputs for one input.

Run it with a Python that has PyTorch. The tests then need none.
"""

from pathlib import Path

import numpy as np
import torch
from torch import nn

WIDTH, UNITS, HEADS, FEEDFORWARD, STEPS = 4, 3, 2, 6, 5


def main():
    torch.manual_seed(0)
    x, memory = torch.randn(STEPS, WIDTH), torch.randn(STEPS + 2, WIDTH)
    causal = nn.Transformer.generate_square_subsequent_mask(STEPS)
    cases = {
        "rnn": (nn.RNN(WIDTH, UNITS), lambda layer: layer(x)[0]),
        "gru": (nn.GRU(WIDTH, UNITS), lambda layer: layer(x)[0]),
        "lstm": (nn.LSTM(WIDTH, UNITS), lambda layer: layer(x)[0]),
        "attention": (nn.MultiheadAttention(WIDTH, HEADS), lambda layer: layer(x, memory, memory)[0]),
        "encoder": (nn.TransformerEncoderLayer(WIDTH, HEADS, FEEDFORWARD, 0), lambda layer: layer(x)),
        "decoder": (nn.TransformerDecoderLayer(WIDTH, HEADS, FEEDFORWARD, 0), lambda layer: layer(x, memory, causal)),
        "convolution": (nn.Conv2d(1, UNITS, 2), lambda layer: layer(nn.functional.pad(x, (0, 0, 1, 0))[None])),
        "bilstm": (nn.LSTM(9, UNITS, bidirectional=True), lambda layer: layer(convolved())[0]),
    }
    arrays = {"x": x, "memory": memory}

    def convolved():
        return arrays["convolution"].relu().permute(1, 2, 0).reshape(STEPS, -1)

    with torch.no_grad():
        for name, (layer, run) in cases.items():
            for key, weight in layer.named_parameters():
                arrays[f"{name}.{key}"] = weight.normal_(std=0.6).detach()
            arrays[name] = run(layer)
    np.savez_compressed(Path(__file__).parents[1] / "fixtures" / "torch" / "layers.npz", **arrays)


if __name__ == "__main__":
    main()
