import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import closecall
from tests.support.samples import FIXTURES, bars

FRAME = bars("strong")
SEEN = f"{FRAME.index[359]:%Y-%m-%d}"


@pytest.fixture
def load(cli):
    FRAME.to_csv("prices.csv")
    assert (
        cli("forecast", "prices.csv", "--model", "ridge", "--horizon", 2, "--end", SEEN, "--save", "m.zip").status == 0
    )
    return lambda *options, data="prices.csv": cli("forecast", data, "--load", "m.zip", "--out", "loaded", *options)


def rewrite(change):
    with zipfile.ZipFile("m.zip") as archive:
        entries = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(entries["closecall-model.json"])
    change(manifest)
    with zipfile.ZipFile("m.zip", "w") as archive:
        for name, content in (entries | {"closecall-model.json": json.dumps(manifest)}).items():
            archive.writestr(name, content)


def test_it_is_json_and_safetensors(load):
    with zipfile.ZipFile("m.zip") as archive:
        assert archive.namelist() == ["closecall-model.json", "arrays.safetensors"]
        manifest = json.loads(archive.read("closecall-model.json"))
    assert (manifest["format"], manifest["seen_until"][:10]) == (3, SEEN)


def test_only_dates_that_it_has_not_seen_are_scored(load):
    outcome = load()
    assert f"It has seen the bars up to {SEEN}" in outcome.out
    scored = pd.read_csv("loaded/predictions.csv")
    assert scored["as_of"].min() == SEEN
    np.testing.assert_allclose(scored["forecast"][:2], pd.read_csv("closecall-out/forecast.csv")["forecast"][:2])


def test_its_run_toml_repeats_the_run_and_a_shorter_horizon_is_allowed(load, cli):
    assert load("--horizon", 1).status == 0
    assert cli("forecast", "--config", "loaded/run.toml", "--out", "again").status == 0
    assert Path("again/forecast.csv").read_bytes() == Path("loaded/forecast.csv").read_bytes()
    assert set(pd.read_csv("again/forecast.csv")["horizon"]) == {1}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--end", "2024-06-01"], "already knows"),
        (["--test-start", "2024-06-01"], "own training"),
        (["--horizon", 3], "beyond the 2"),
        (["--model", "lstm"], "Drop --model"),
        (["--set", "window=3"], "Drop --set"),
    ],
)
def test_what_a_loaded_model_cannot_do_is_refused(load, options, words):
    assert load(*options).refused(words)


def test_bars_that_do_not_fit_it_are_refused(load):
    FRAME[["close"]].to_csv("closes.csv")
    FRAME.resample("W-FRI").last().to_csv("weeks.csv")
    FRAME[-10:].to_csv("few.csv")
    assert load(data="closes.csv").refused("needs the input volume")
    assert load(data="weeks.csv").refused("daily", "weekly")
    assert load(data="few.csv").refused("more than 10 bars")


def test_damage_anywhere_is_refused_or_harmless(load):
    whole, rng = Path("m.zip").read_bytes(), np.random.default_rng(0)
    expected, refused = closecall.forecast(FRAME, load="m.zip").forecast, 0
    for place in [*rng.integers(len(whole), size=30), *range(len(whole) - 150, len(whole), 3)]:
        Path("m.zip").write_bytes(whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :])
        try:
            pd.testing.assert_frame_equal(closecall.forecast(FRAME, load="m.zip").forecast, expected)
        except closecall.CloseCallError:
            refused += 1
    assert refused > 30
    Path("m.zip").write_bytes(whole[:-200])
    assert load().refused("m.zip is damaged", "train it again")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda manifest: manifest.update(format=99), "Upgrade"),
        (lambda manifest: manifest.update(inputs=["nonsense"]), "damaged"),
        (lambda manifest: manifest.update(record=[]), "damaged"),
        (lambda manifest: manifest["forecasters"][0].update(name="os.system"), "damaged"),
        (lambda manifest: manifest["forecasters"][0]["state"].pop("scaler"), "damaged"),
    ],
)
def test_contents_that_no_fit_wrote_are_refused(load, change, words):
    rewrite(change)
    assert load().refused(words)


def test_save_replaces_a_model_but_no_other_file(load, cli):
    before = Path("prices.csv").read_bytes()
    assert cli("forecast", "prices.csv", "--model", "drift", "--save", "prices.csv").refused("not a saved model")
    assert Path("prices.csv").read_bytes() == before
    assert cli("forecast", "prices.csv", "--model", "drift", "--save", "m.zip").status == 0
    assert "drift" in load().out


@pytest.mark.parametrize(("version", "name"), [(1, "auto"), (1, "lstm"), (3, "auto")])
def test_models_saved_in_formats_1_and_3_give_their_forecasts(version, name):
    folder = FIXTURES / f"format-{version}"
    table = closecall.forecast(folder / "bars.csv", load=folder / f"{name}.zip").forecast
    expected = pd.read_csv(folder / f"{name}.csv")
    np.testing.assert_allclose(table[list(expected)], expected, rtol=1e-5)


def test_a_pooled_model_saved_in_format_2_gives_its_forecasts():
    folder = FIXTURES / "format-2"
    result = closecall.forecast(folder / "bars.csv", load=folder / "auto.zip")
    expected = pd.read_csv(folder / "auto.csv")
    np.testing.assert_allclose(result.forecast[list(expected)], expected, rtol=1e-5)
    assert "whole list" in " ".join(result.summary().split())


def test_a_spec_saved_in_format_1_runs():
    result = closecall.compare(config=FIXTURES / "format-1" / "run.toml")
    assert (result.plan.models, len(result.plan.refit_dates)) == (("ridge", "drift"), 2)
    assert result.metrics["n"].tolist() == [45, 44] * 3


def test_its_record_on_new_bars_outranks_the_saved_one(tmp_path):
    closecall.forecast(bars("strong", 1500)[:1000], "ridge", save=tmp_path / "m.zip")
    soon, later = (closecall.forecast(bars("none", 1500)[:days], load=tmp_path / "m.zip") for days in (1010, 1500))
    assert "ridge beat" in soon.summary()
    assert "ridge did worse" in later.summary()
    assert "ridge beat " not in later.summary()


def test_the_config_that_trained_it_may_be_given_again(load):
    assert load("--config", "closecall-out/run.toml", "--end", "2025-01-01").status == 0
