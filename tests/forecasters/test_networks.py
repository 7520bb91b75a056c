import equinox as eqx
import jax
import numpy as np
import pytest

from closecall.forecasters.neural.network import Shape
from closecall.forecasters.neural.trainer import Trainer
from closecall.forecasters.registry import list_models, make_learner
from tests.support.samples import FIXTURES

NETWORKS = [name for name in list_models() if isinstance(make_learner(name, {}), Trainer)]
BARS = np.random.default_rng(0).normal(size=(12, 3)).astype(np.float32)


def build(name, horizon=3, **settings):
    trainer = make_learner(name, {"window": 12} | settings)
    return trainer.network(trainer.settings, Shape(3, horizon), np.random.default_rng(0))


def test_all_the_studies_networks_are_there():
    assert len(NETWORKS) == 13
    assert len(list_models()) == 24


@pytest.mark.parametrize("name", NETWORKS)
def test_only_networks_that_never_read_ahead_claim_to_be_causal(name):
    network, changed = build(name), BARS.copy()
    changed[8:] += 1
    run = eqx.filter_jit(lambda bars: network(bars, key=None))
    before, after = run(BARS), run(changed)
    assert before.shape == (12 if network.causal else 1, 3, 8)
    assert not np.allclose(before[-1], after[-1])
    if network.causal:
        np.testing.assert_array_equal(before[:8], after[:8])


@pytest.mark.parametrize("name", ["lstm", "cnn-bilstm-attention", "transformer"])
def test_dropout_acts_only_in_training(name):
    network = build(name, dropout=0.5)
    np.testing.assert_array_equal(network(BARS, key=None), build(name)(BARS, key=None))
    assert not np.allclose(network(BARS, key=jax.random.key(0)), network(BARS, key=None))


def test_study_five_has_two_lstms_and_four_dense_layers():
    network = build("lstm", layers=2, units=8, upper_units=5, dense_layers=4)
    assert [len(layer.from_state.weight) for layer in network.stack.layers] == [8, 5]
    assert len(network.head.hidden) + 1 == 4


@pytest.mark.parametrize("name", ["transformer", "transformer-lstm"])
def test_decoders_feed_on_their_earlier_forecasts(name):
    network = build(name)
    shifted = eqx.tree_at(lambda each: each.output.bias, network, network.output.bias + np.eye(8)[0])
    moved = np.abs(shifted(BARS, key=None) - network(BARS, key=None))[0, :, 1:].max(axis=-1)
    assert moved[0] == 0
    assert (moved[1:] > 1e-4).all()
    np.testing.assert_allclose(build(name, horizon=2)(BARS, key=None), network(BARS, key=None)[:, :2], atol=1e-5)


def test_fusion_streams_inform_each_other_and_its_gate_follows_the_input():
    network = build("fusion")
    recurrent, attended, share, _ = network.run_streams(BARS, None)
    assert np.ptp(share) > 0.01
    other_lstm = eqx.tree_at(
        lambda each: each.lstms[0], network, replace_fn=lambda cell: jax.tree.map(np.negative, cell)
    )
    other_embedding = eqx.tree_at(lambda each: each.embed.weight, network, replace_fn=np.negative)
    assert not np.allclose(other_lstm.run_streams(BARS, None)[1], attended, atol=1e-3)
    assert not np.allclose(other_embedding.run_streams(BARS, None)[0], recurrent, atol=1e-3)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("tcn", {"filters": 4}),
        ("dlinear", {}),
        ("patchtst", {"width": 4, "feedforward": 6, "patch": 3, "stride": 2}),
        ("itransformer", {"width": 4, "feedforward": 6}),
    ],
)
def test_a_baseline_gives_the_outputs_of_its_reference(name, settings):
    stored = np.load(FIXTURES / "torch" / "networks.npz")

    def take(path, leaf):
        return stored[f"{name}.{jax.tree_util.keystr(path, simple=True, separator='.')}"].reshape(leaf.shape)

    weights, rest = eqx.partition(build(name, 1, window=9, **settings), eqx.is_inexact_array)
    network = eqx.combine(jax.tree.map_with_path(take, weights), rest)
    np.testing.assert_allclose(network(stored["x"], key=None)[:, 0], stored[name], rtol=1e-4, atol=1e-4)
