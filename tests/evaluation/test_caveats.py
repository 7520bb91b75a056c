"""A win says what it rests on, and no sentence contradicts its figures."""

import json
import re
import zipfile

import numpy as np
import pandas as pd
import pytest

import closecall
from closecall.evaluation.verdict import Verdict
from closecall.report.phrases import Phrases
from closecall.report.sections.verdict import describe_verdict
from tests.support.pages import panel
from tests.support.samples import bars


def leaky(seed=0):
    """With a centred average's distance from the close, which knows the next two closes, and a useless column."""
    frame = bars(days=900, seed=seed)
    smooth = frame["close"].rolling(5, center=True, min_periods=1).mean() / frame["close"] - 1
    return frame.assign(smooth=smooth, idle=np.random.default_rng(1).normal(size=900))


def hinted(strength):
    frame = bars(days=3000)
    move = np.log(frame["close"]).diff().shift(-1)
    return frame.assign(hint=strength * move / move.std() + np.random.default_rng(1).normal(size=3000))


def verdict_of(result, model="ridge"):
    return result.metrics.query("model == @model and horizon == 1").iloc[0]


@pytest.mark.parametrize("command", ["compare", "forecast", "tune", "select"])
def test_a_leak_is_suspect_and_its_column_is_named(command):
    options = {"tune": {"trials": 2}, "select": {"folds": 1}}.get(command, {})
    result = getattr(closecall, command)(leaky(), "ridge", features="base,smooth,idle", **options)
    assert (verdict_of(result)["verdict"], verdict_of(result)["unchecked"]) == ("suspect", "smooth")
    assert "better" not in set(result.metrics["verdict"])
    assert "rests on your own smooth." in result.summary() and "beat" not in result.summary()
    assert "as suspect as its forecasts" in repr(result.page.sections)


def test_a_leak_in_a_list_or_among_variants_is_suspect_in_every_table():
    many = pd.concat([leaky(seed).assign(symbol=f"S{seed}") for seed in range(2)])
    result = closecall.compare(many, "ridge,drift", features="base,smooth", seeds=2, lang="zh")
    for table in (result.metrics, result.list_metrics, result.variants, result.runs):
        assert set(table.query("model == 'ridge'")["verdict"]) == {"suspect"}
    assert "存疑" in result.blocks()[1].text


def test_a_leaking_factor_is_suspect():
    frame = leaky()
    factor = frame[["smooth"]].set_axis(frame.index - pd.Timedelta(days=1))
    result = closecall.compare(frame.drop(columns=["smooth", "idle"]), "ridge", factors=factor)
    assert (verdict_of(result)["verdict"], verdict_of(result)["unchecked"]) == ("suspect", "smooth")
    assert result.factor_effects["verdict"].tolist() == ["suspect"]


def test_a_large_gain_that_stays_without_the_users_columns_is_believed(tmp_path):
    frame = bars("strong", 1500).assign(idle=np.random.default_rng(1).normal(size=1500))
    trained = closecall.forecast(frame[:-200], "ridge", features="base,idle", save=tmp_path / "m.zip")
    for result in (trained, closecall.forecast(frame, load=tmp_path / "m.zip")):
        assert verdict_of(result)["skill"] > 0.15 and verdict_of(result)["verdict"] == "better"


def test_a_modest_win_says_that_its_inputs_are_unchecked_and_one_without_them_does_not():
    result = closecall.compare(hinted(0.35), "ridge", features="base,hint")
    assert verdict_of(result)["verdict"] == "better"
    assert "your own hint, whose timing is unchecked" in result.summary()
    assert "unchecked" not in closecall.compare(bars("strong", 900), "ridge").summary()


@pytest.mark.parametrize(("share", "verdict"), [(0.03, "better"), (0.3, "suspect")])
def test_forecasts_made_elsewhere(share, verdict):
    own = closecall.compare(bars(days=900), "drift").predictions.query("model == 'drift'")
    own = own.assign(model="mine", forecast=own["last_close"] * (own["actual"] / own["last_close"]) ** share)
    result = closecall.compare(bars(days=900), predictions=own[["model", "as_of", "target_date", "forecast"]])
    assert verdict_of(result, "mine")["verdict"] == verdict
    assert "made elsewhere" in result.summary()


@pytest.mark.parametrize("is_old", [False, True])
def test_a_saved_model_stays_suspect(tmp_path, is_old):
    closecall.forecast(leaky()[:-100], "ridge", features="base,smooth", save=(path := tmp_path / "m.zip"))
    if is_old:
        with zipfile.ZipFile(path) as archive:
            parts = {name: archive.read(name) for name in archive.namelist()}
        manifest = json.loads(parts["closecall-model.json"]) | {"format": 2}
        for row in manifest["record"]:
            row["verdict"] = row["verdict"].replace("suspect", "better")
            del row["unchecked"]
        with zipfile.ZipFile(path, "w") as archive:
            for name, content in (parts | {"closecall-model.json": json.dumps(manifest)}).items():
                archive.writestr(name, content)
    for frame in (leaky()[:-95], leaky()):
        assert "is suspect" in closecall.forecast(frame, load=path).summary()


@pytest.mark.parametrize(("horizon", "days"), [(1, 300), (5, 300), (5, 500)])
def test_a_leak_in_a_ranking_is_suspect(horizon, days):
    table = panel(12, days)
    table["later"] = table.groupby("symbol")["close"].pct_change().groupby(table["symbol"]).shift(-2)
    result = closecall.rank(table, "ridge", features="minimal,later", horizon=horizon)
    assert result.metrics[["verdict", "unchecked"]].to_numpy().tolist() == [["suspect", "later"]]
    assert result.summary().splitlines()[1].startswith("The gain of ridge is suspect")


def test_a_factor_without_a_value_in_the_test_is_not_judged():
    frame = hinted(1)
    factor = frame[["hint"]].set_axis(frame.index - pd.Timedelta(days=1))[:2000]
    result = closecall.compare(frame.drop(columns="hint"), "ridge", factors=factor)
    assert result.factor_effects["verdict"].tolist() == ["no evidence"]
    assert "no value on any test date" in result.summary() and "They made" not in result.summary()


def test_a_loss_has_one_p_value_in_the_table_and_the_sentence():
    own = closecall.compare(bars(days=900), "drift").predictions.query("model == 'drift'")
    own = own.assign(model="mine", forecast=own["last_close"] * (own["actual"] / own["last_close"]) ** -0.3)
    text = closecall.compare(bars(days=900), predictions=own[["model", "as_of", "target_date", "forecast"]]).summary()
    assert re.search(r"<0.001 +worse", text) and "higher than the last close's (p < 0.001)" in text


@pytest.mark.parametrize(("held", "words"), [(0.47, "too narrow"), (0.8, "Go by the ranges"), (0.97, "wider than")])
def test_only_ranges_that_held_are_recommended(held, words):
    metrics = closecall.compare(bars(), "drift").metrics.assign(coverage80=held)
    text = describe_verdict(Verdict(metrics, metrics[:0]), Phrases("en"))[1].text
    assert words in text and ("Go by" in text) == (held == 0.8)
