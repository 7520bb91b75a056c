"""Stored weights never run through other code, or on prices of another scale."""

import importlib
import sys
from pathlib import Path

import pandas as pd
import pytest

import closecall
from closecall.features.registry import FEATURES
from closecall.forecasters import registry
from tests.support.samples import bars

PLUGIN = """
from closecall.plugin import Head, Network, TrainingSettings, register_feature, register_network
from my_parts import inner

@register_network("mine", TrainingSettings)
class Mine(Network):
    head: Head

    def __init__(self, settings, shape, rng):
        self.head = Head(shape.inputs, shape, rng)

    def __call__(self, bars, *_, **__):
        return self.head(inner.shape(bars))

@register_feature("signed")
def signed(quotes):
    return inner.sign * quotes["log_return"]
"""
QUICK = {"epochs": 3, "seeds": 1, "window": 2}


@pytest.fixture
def edit(cli, monkeypatch):
    """Rewrites a module that the plugin imports, as between two runs of the program."""
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    Path("my_parts").mkdir()
    Path("my_parts/__init__.py").touch()
    Path("my.py").write_text(PLUGIN)

    def forget():
        for name in ("my_parts", "my_parts.inner"):
            sys.modules.pop(name, None)
        importlib.invalidate_caches()

    def write(sign=1, shape="bars", remark=""):
        Path("my_parts/inner.py").write_text(f"sign = {sign}\ndef shape(bars):\n    return {shape}\n{remark}")
        forget()

    write()
    yield write
    forget()
    FEATURES.pop("signed", None)
    registry._MODELS.pop("mine", None)


def test_a_changed_module_is_fitted_anew_and_an_unchanged_one_is_not(edit):
    def run(out):
        options = {"plugin": "my.py", "settings": QUICK, "baseline": "naive", "jobs": 1}
        return closecall.compare(bars("strong"), "mine", out=out, **options).metrics.iloc[0]

    first = run("out")
    assert run("out")["fit_seconds"] == first["fit_seconds"]
    edit(shape="-bars")
    assert run("out")["skill"] == run("fresh")["skill"] != first["skill"]


def test_a_search_does_not_go_on_under_changed_code(edit):
    options = {"plugin": "my.py", "features": "signed", "trials": 2, "out": "out"}
    closecall.tune(bars(), "ridge", **options)
    edit(sign=-1)
    with pytest.raises(closecall.CloseCallError, match="code of the plugins changed"):
        closecall.tune(bars(), "ridge", **options)


@pytest.mark.parametrize(
    ("options", "change"),
    [
        ({"model": "mine", "settings": QUICK}, {"shape": "-bars"}),
        ({"model": "ridge", "features": "signed"}, {"sign": -1}),
    ],
)
def test_a_saved_model_refuses_code_that_computes_something_else(edit, options, change):
    trained = closecall.forecast(bars("strong"), plugin="my.py", save="m.zip", **options)
    edit(remark="# Only a remark.")
    pd.testing.assert_frame_equal(
        closecall.forecast(bars("strong"), load="m.zip", plugin="my.py").forecast, trained.forecast
    )
    edit(**change)
    with pytest.raises(closecall.CloseCallError, match="has changed since"):
        closecall.forecast(bars("strong"), load="m.zip", plugin="my.py")


@pytest.mark.usefixtures("cli")
def test_a_model_of_price_levels_needs_the_levels_that_it_learnt():
    frame = bars().assign(adj_factor=lambda frame: 1.0 + (frame.index > frame.index[100]))
    frame.iloc[101:, :4] /= 2
    closecall.forecast(frame[:-5], "ridge", features="close_raw,return", save="levels.zip")
    closecall.forecast(frame[:-5], "ridge", features="rsi6_raw,return", save="free.zip")
    for same in (frame, frame[50:].round(2)):
        assert closecall.forecast(same, load="levels.zip").forecast["status"].eq("ok").all()
    for other in (frame[150:], bars() * 0.9, bars(seed=1)):
        assert closecall.forecast(other, load="free.zip").forecast["status"].eq("ok").all()
        with pytest.raises(closecall.CloseCallError, match="same first bar and adjustment"):
            closecall.forecast(other, load="levels.zip")
