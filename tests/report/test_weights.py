from dataclasses import replace

import equinox as eqx
import numpy as np
import pytest

import closecall
from closecall.data.load import load_bars
from closecall.evaluation import attention
from closecall.forecasters.neural.network import Shape
from closecall.forecasters.neural.programs import compile_programs
from closecall.forecasters.registry import make_learner
from closecall.forecasters.scaling import fit_scaler
from closecall.report.charts.networks import chart_weights
from closecall.report.phrases import Phrases
from tests.support.samples import bars, dataset


@pytest.mark.parametrize("name", ["lstm-attention", "cnn-bilstm-attention", "transformer", "transformer-lstm"])
def test_attention_sums_to_one_over_the_window_and_follows_the_bars(name):
    trainer, rng = make_learner(name, {"window": 6}), np.random.default_rng(0)
    network = trainer.network(trainer.settings, Shape(3, 2), rng)
    attend = eqx.filter_jit(lambda bars: network.inner_weights(bars)["attention"])
    first, second = (np.asarray(attend(bars)) for bars in rng.normal(size=(2, 6, 3)).astype(np.float32))
    assert trainer.shows_weights
    assert first.shape == (6,)
    assert first.min() > 0
    assert first.sum() == pytest.approx(1, 1e-5)
    assert not np.allclose(first, second, atol=1e-4)


def test_fusion_shows_its_attention_and_its_gate_averaged_over_the_seeds():
    run, data = closecall.compare(bars(days=200), "drift").evaluation, dataset(bars(days=200))
    fusion, scaler = make_learner("fusion", {"window": 5}), fit_scaler(data, data.labelled)
    programs = compile_programs(fusion.network, fusion.settings, Shape(len(scaler["names"]), 1))
    drawn = programs.unflatten(np.asarray(programs.initialize(np.random.default_rng(0)).weights))
    drawn["network.gate.weight"] = 0 * drawn["network.gate.weight"]
    seeds = [drawn | {"network.gate.bias": np.array([bias])} for bias in (np.log(9), 0)]
    fit = replace(run.fits[0], name="fusion", learner=fusion, state={"scaler": scaler, "weights": seeds})
    attention, _, gate, _ = chart_weights([(run.stocks, replace(run, fits=[fit]).weights)], Phrases("en"))
    (shown,), (share,) = attention.figures[0]["data"], gate.figures[0]["data"]
    assert shown["x"] == [4, 3, 2, 1, 0]
    assert sum(shown["y"]) == pytest.approx(1, 1e-3)
    # Its scores fade with age, so this also shows which end is the latest.
    assert shown["y"] == sorted(shown["y"])
    assert set(share["y"]) == {(0.9 + 0.5) / 2}
    assert share["x"][-1] == "2024-12-31"


def test_other_models_pay_nothing(monkeypatch):
    run = closecall.compare(bars(), "drift").evaluation
    lstm = replace(run.fits[0], learner=make_learner("lstm", {}))
    monkeypatch.delattr(attention, "build_dataset")
    assert replace(run, fits=[*run.fits, lstm]).weights == []


def test_a_new_listing_shows_the_weights_of_its_last_close():
    run, data = closecall.compare(bars(days=200), "drift").evaluation, dataset(bars(days=200))
    network, scaler = make_learner("fusion", {"window": 5}), fit_scaler(data, data.labelled)
    programs = compile_programs(network.network, network.settings, Shape(len(scaler["names"]), 1))
    drawn = programs.unflatten(np.asarray(programs.initialize(np.random.default_rng(0)).weights))
    fit = replace(run.fits[0], learner=network, state={"scaler": scaler, "weights": [drawn]})
    (found,) = replace(run, fits=[fit], stocks=load_bars(bars(days=200)[-12:])).weights
    assert found.attention.shape == (1, 5)
