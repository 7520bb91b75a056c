"""Our layers against PyTorch's, given the same weights."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from closecall.forecasters.neural.attention import Block, MultiHead, encode_positions, make_window_mask
from closecall.forecasters.neural.cells import GRU, LSTM, Elman
from closecall.forecasters.neural.convolution import ConvolutionSettings, ConvolvedBiLSTM
from closecall.forecasters.neural.settings import AttentionSettings
from tests.support.samples import FIXTURES

TORCH = dict(np.load(FIXTURES / "torch" / "layers.npz"))
X, MEMORY, RNG = TORCH["x"], TORCH["memory"], np.random.default_rng(0)
SETTINGS = AttentionSettings(width=4, heads=2, feedforward=6)


def replaced(module, **parts):
    return eqx.tree_at(lambda each: [getattr(each, name) for name in parts], module, list(parts.values()))


def dense(layer, weight, bias, rows=slice(None)):
    return replaced(layer, weight=TORCH[weight][rows].T, bias=TORCH[bias][rows])


def cell(layer, name, suffix=""):
    return replaced(
        layer,
        from_input=dense(layer.from_input, f"{name}.weight_ih_l0{suffix}", f"{name}.bias_ih_l0{suffix}"),
        from_state=dense(layer.from_state, f"{name}.weight_hh_l0{suffix}", f"{name}.bias_hh_l0{suffix}"),
    )


def attention(layer, name):
    packed = f"{name}.in_proj_weight", f"{name}.in_proj_bias"
    return replaced(
        layer,
        query=dense(layer.query, *packed, slice(4)),
        key_value=dense(layer.key_value, *packed, slice(4, None)),
        output=dense(layer.output, f"{name}.out_proj.weight", f"{name}.out_proj.bias"),
    )


def block(name, *attentions):
    layer = Block(SETTINGS, RNG, len(attentions))
    return replaced(
        layer,
        attentions=[
            attention(ours, f"{name}.{theirs}") for ours, theirs in zip(layer.attentions, attentions, strict=True)
        ],
        norms=[
            replaced(norm, extra_gain=TORCH[f"{name}.norm{index}.weight"] - 1, bias=TORCH[f"{name}.norm{index}.bias"])
            for index, norm in enumerate(layer.norms, start=1)
        ],
        widen=dense(layer.widen, f"{name}.linear1.weight", f"{name}.linear1.bias"),
        narrow=dense(layer.narrow, f"{name}.linear2.weight", f"{name}.linear2.bias"),
    )


def assert_as_torch(ours, name):
    np.testing.assert_allclose(ours, TORCH[name], atol=2e-5)


@pytest.mark.parametrize(("name", "kind"), [("rnn", Elman), ("gru", GRU), ("lstm", LSTM)])
def test_cells(name, kind):
    assert_as_torch(cell(kind(4, 3, RNG), name)(X), name)


def test_attention():
    assert_as_torch(attention(MultiHead(4, 2, RNG), "attention")(X, MEMORY), "attention")


def test_encoder_layer():
    assert_as_torch(block("encoder", "self_attn")(X, (X, 0), key=None), "encoder")


def test_decoder_layer():
    layer = block("decoder", "self_attn", "multihead_attn")
    assert_as_torch(layer(X, (X, make_window_mask(5, 5)), (MEMORY, 0), key=None), "decoder")


def test_convolution_and_both_lstms():
    body = ConvolvedBiLSTM(ConvolutionSettings(filters=3, kernel=2, kernel_inputs=2, units=3), 4, RNG)
    # PyTorch lists a kernel's oldest bar first, and we its newest.
    weight = TORCH["convolution.weight"][:, 0, ::-1].reshape(3, -1).T
    body = replaced(
        body,
        filters=replaced(body.filters, weight=weight, bias=TORCH["convolution.bias"]),
        forward=cell(body.forward, "bilstm"),
        backward=cell(body.backward, "bilstm", "_reverse"),
    )
    assert_as_torch(body.convolve(X).transpose(2, 0, 1), "convolution")
    assert_as_torch(body(X, None), "bilstm")


def test_position_codes():
    np.testing.assert_allclose(encode_positions(3, 4)[2], [np.sin(2), np.cos(2), np.sin(0.02), np.cos(0.02)], rtol=1e-6)


@pytest.mark.parametrize("kind", [Elman, GRU, LSTM])
def test_a_recurrent_layer_has_the_gradient_of_its_steps_taken_one_by_one(kind):
    def stepwise(layer, sequence):
        memory, outputs = (jnp.zeros(3),) * kind.memories, []
        for bar in sequence:
            memory = layer.step(memory, layer.from_input(bar))
            outputs.append(memory[0])
        return jnp.stack(outputs)

    def gradients(run):
        total = jax.grad(lambda layer, sequence: (run(layer, sequence) * weights).sum(), (0, 1))
        return jax.tree.leaves(jax.jit(total)(layer, X))

    layer, weights = kind(4, 3, RNG), RNG.normal(size=(len(X), 3))
    for ours, plain in zip(gradients(kind.__call__), gradients(stepwise), strict=True):
        np.testing.assert_allclose(ours, plain, atol=1e-5)
