"""A search's trials run inside larger networks, and must learn what they would have learnt alone."""

import numpy as np
import pytest

from closecall.forecasters.learner import Span
from closecall.forecasters.neural import programs
from closecall.forecasters.neural.network import Shape
from closecall.forecasters.neural.padding import pad_programs
from closecall.forecasters.registry import make_learner
from tests.support.samples import bars, dataset

RANGES = {"window": Span(3, 12), "units": Span(2, 8), "learning_rate": Span(0.001, 0.1)}
SHORT = {"seeds": 1, "epochs": 3, "within_window": True, "window": 9, "units": 5}


def pad(name, ranges=RANGES, rows=400, **settings):
    learner = make_learner(name, SHORT | settings)
    return pad_programs(learner.network, learner.settings, Shape(6, 1), ranges, rows)


@pytest.mark.parametrize(
    ("name", "settings"),
    [("lstm", {"layers": 2, "dense_layers": 2}), ("gru", {"window": 7}), ("rnn", {"within_window": False})],
)
def test_a_padded_network_learns_the_same(name, settings):
    data, learner = dataset(bars("strong"), horizon=2), make_learner(name, SHORT | settings)
    assert pad(name, **settings)
    alone, padded = learner.fit(data, 0), learner.join_search(RANGES).fit(data, 0)
    for key, weights in alone.state["weights"][0].items():
        np.testing.assert_allclose(padded.state["weights"][0][key], weights, atol=2e-5)
    np.testing.assert_allclose(padded.held_prediction.quantiles, alone.held_prediction.quantiles, atol=1e-6)


def test_nearby_trials_compile_once(monkeypatch):
    data, compiled, compile_cached = dataset(bars("strong")), [], programs.compile_cached
    monkeypatch.setattr(programs, "compile_cached", lambda *given: compiled.append(1) or compile_cached(*given))
    for window, units in ((7, 3), (12, 8), (10, 6)):
        settings = SHORT | {"window": window, "units": units, "dense_units": 7}
        make_learner("rnn", settings).join_search(RANGES).fit(data, 0)
    assert len(compiled) == 2  # An epoch, and a forward pass.


def test_nothing_is_padded_where_it_would_not_pay():
    assert not pad("lstm", {"learning_rate": Span(0.001, 0.1)})
    assert not pad("lstm", RANGES | {"dropout": Span(0, 0.5)})
    assert not pad("lstm", rows=10**9)
    assert not pad("lstm-attention")
