from pathlib import Path

import equinox
import pandas as pd
import pytest

from closecall.commands.common.plan import prepare, size_learner
from closecall.commands.common.request import build_spec
from closecall.commands.common.spec import RunSpec
from closecall.data.load import load_bars
from closecall.features.registry import FEATURES
from closecall.forecasters import registry
from tests.support.samples import bars

FEATURE = """
from closecall.plugin import register_feature

@register_feature("mine")
def mine(bars):
    return {}
"""
NETWORK = """
from closecall.plugin import Head, Network, register_network

@register_network({name!r})
class Mine(Network):
    head: Head
    causal = True

    def __init__(self, settings, shape, rng):
        self.head = Head(shape.inputs, shape, rng)

    def __call__(self, bars, *, key):
        return {}
"""


def forget_plugins():
    FEATURES.pop("mine", None)
    registry._MODELS.pop("mine", None)


@pytest.fixture(autouse=True)
def _prices(cli):
    bars("strong", 600).to_csv("p.csv")
    yield
    forget_plugins()


def test_only_the_option_runs_a_plugin(cli):
    Path("my.py").write_text(FEATURE.format('bars["log_return"]') + NETWORK.format("self.head(bars)", name="mine"))
    options = ["--model", "mine", "--features", "mine", "--set", "seeds=1", "--set", "learning_rate=0.05"]
    assert "mine beat" in cli("forecast", "p.csv", "--plugin", "my.py", "--save", "m.zip", *options).out
    forget_plugins()
    assert cli("forecast", "p.csv", "--load", "m.zip").refused("my.py", "--plugin")
    assert cli("forecast", "--config", "closecall-out/run.toml").refused("my.py", "--plugin")
    assert "mine" not in FEATURES
    assert cli("forecast", "p.csv", "--load", "m.zip", "--plugin", "my.py", "--out", "again").status == 0
    pd.testing.assert_frame_equal(*(pd.read_csv(f"{out}/forecast.csv") for out in ("closecall-out", "again")))
    assert "mine" in cli("models", "--plugin", "my.py").out


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ('bars["close"].shift(-1)', "looks ahead"),
        ('(bars["close"].shift(-1) > bars["close"]) * 1.0', "looks ahead"),
        ('bars["close"].rolling(5, center=True, min_periods=1).mean()', "looks ahead"),
        ('(bars["log_return"].shift(-1) > 0.04) * 1.0', "looks ahead"),
        ('bars["close"] / bars["close"].mean()', "looks ahead"),
        ('bars["close"].where(bars.index.day_of_week == 0).bfill()', "looks ahead"),
        ('bars["clsoe"]', "line 6 of my.py with KeyError"),
        ("[1, 2]", "should return a pandas Series"),
        ("(", "SyntaxError"),
    ],
)
def test_bad_features(cli, formula, words):
    Path("my.py").write_text(FEATURE.format(formula))
    assert cli("compare", "p.csv", "--models", "ridge", "--features", "+mine", "--plugin", "my.py").refused(words)


@pytest.mark.parametrize(
    ("body", "name", "words"),
    [
        ("self.head(bars[::-1])", "mine", "read later bars"),
        ("bars", "mine", "End it with a Head"),
        ("self.head(bars.T)", "mine", "line 13 of my.py"),
        ("self.head(bars)", "lstm", "built-in"),
    ],
)
def test_bad_networks(cli, body, name, words):
    Path("my.py").write_text(NETWORK.format(body, name=name))
    outcome = cli("compare", "p.csv", "--models", "mine", "--plugin", "my.py")
    assert outcome.refused(words), outcome


def test_a_network_is_vetted_once_for_each_shape(cli, monkeypatch):
    compiled, jit = [], equinox.filter_jit
    monkeypatch.setattr(equinox, "filter_jit", lambda function: compiled.append(function) or jit(function))
    Path("my.py").write_text(NETWORK.format("self.head(bars)", name="mine"))
    spec = build_spec(RunSpec, {"plugin": "my.py", "model": "mine"})
    work = prepare(spec, load_bars("p.csv"))
    for settings in ({}, {"learning_rate": 0.1}, {"window": 3}, {"window": 3, "epochs": 2}):
        size_learner("mine", settings, work.data, work.refits[0])
    assert len(compiled) == 2


def test_a_built_in_feature_cannot_be_replaced(cli):
    Path("my.py").write_text(FEATURE.format('bars["close"]').replace('"mine"', '"rsi6"'))
    assert cli("compare", "p.csv", "--plugin", "my.py").refused("rsi6", "built-in")


def test_a_changed_plugin_is_fitted_anew(cli):
    skills = []
    for formula in ('bars["log_return"]', 'bars["volume"]'):
        Path("my.py").write_text(FEATURE.format(formula))
        cli("compare", "p.csv", "--models", "ridge", "--features", "mine", "--plugin", "my.py", "--seeds", 2)
        skills.append(pd.read_csv("closecall-out/variants.csv")["skill"][0])
    assert skills[0] > 0.2 > skills[1]
