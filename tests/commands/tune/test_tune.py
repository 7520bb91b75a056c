"""`tune` as a user meets it."""

import subprocess
import sys
import time
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import closecall
from closecall.core.errors import SettingError
from closecall.forecasters.registry import find_model, list_models
from closecall.search.objective import ValidationLoss
from closecall.search.space import get_default_space, make_distributions, parse_space
from closecall.search.trials import Proposal
from tests.support.samples import bars, dataset

RIDGE = ("tune", "bars.csv", "--model", "ridge", "--trials", 6)


@pytest.fixture
def cli(cli):
    bars("strong").to_csv("bars.csv")
    return cli


def written(name, folder="closecall-out"):
    return pd.read_csv(Path(folder, name)).drop(columns=["seconds", "fit_seconds"], errors="ignore")


def test_the_winner_stands_beside_the_untuned_model_and_the_last_close(cli):
    outcome = cli(*RIDGE[:-1], 12, "--search", "random")
    assert outcome.status == 0 and "random ran 12 trials" in outcome.out and not outcome.err
    assert written("metrics.csv")["model"].tolist() == ["ridge", "ridge-untuned", "naive"]
    best = written("trials.csv").nsmallest(1, "loss").iloc[0]
    settings = tomllib.loads(Path("closecall-out/best.toml").read_text())["settings"]["ridge"]
    assert settings == pytest.approx({"window": best["set_window"], "alpha": best["set_alpha"]})
    page = Path("closecall-out/report.html").read_text("utf-8")
    assert "Search progress" in page and "How much each setting mattered" in page


def test_best_toml_feeds_forecast_and_keeps_the_searched_dates_from_being_scored(cli):
    mood = pd.Series(np.random.default_rng(0).normal(size=400), bars().index, name="mood")
    mood.to_csv("mood.csv")
    assert cli(*RIDGE, "--factors", "mood.csv", "--set", "factors.mood.lag=2").status == 0
    assert cli("forecast", "--config", "closecall-out/best.toml", "--out", "next").status == 0
    tuned, again = (written("predictions.csv", out).query("model == 'ridge'") for out in ("closecall-out", "next"))
    pd.testing.assert_frame_equal(tuned, again)
    early = cli("forecast", "--config", "closecall-out/best.toml", "--test-start", "2024-08-01")
    assert early.refused("were chosen on the bars up to")


def test_run_toml_repeats_a_search_that_was_extended(cli):
    cli(*RIDGE)
    cli(*RIDGE[:-1], 9)
    assert cli("tune", "--config", "closecall-out/run.toml", "--out", "again", "--lang", "zh").status == 0
    assert len(written("trials.csv")) == 9
    for name in ("trials.csv", "predictions.csv"):
        pd.testing.assert_frame_equal(written(name), written(name, "again"))


@pytest.mark.parametrize(("search", "features"), [("dmpso", "base"), ("hyperband", "committee")])
def test_no_test_bar_reaches_a_trial(search, features):
    frame = bars("strong")
    changed = frame.copy()
    changed.iloc[-60:] *= np.random.default_rng(0).uniform(0.97, 1.03, (60, 1))
    first, second = (
        closecall.tune(each, "ridge", search=search, trials=6, horizon=2, features=features)
        for each in (frame, changed)
    )
    assert first.trials.drop(columns="seconds").equals(second.trials.drop(columns="seconds"))
    assert first.metrics["rmse"][0] != second.metrics["rmse"][0]
    assert first.validation[1] < f"{first.predictions['target_date'].min():%Y-%m-%d}"


def test_the_loss_is_the_squared_error_of_log_returns_on_the_last_training_rows():
    frame = bars()
    objective = ValidationLoss(find_model("naive"), {}, dataset(frame), 0)
    expected = (np.log(frame["close"]).diff().iloc[-58:] ** 2).mean()
    assert [objective(Proposal({}, effort)) for effort in (1, 1 / 3)] == pytest.approx([expected] * 2)


def test_a_network_is_searched_lightly_within_its_window_and_wins_in_full():
    space, settings = {"window": [3], "learning_rate": [1e-6, 0.02]}, {"units": 4, "epochs": 3, "seeds": 2}
    result = closecall.tune(bars("strong"), "rnn", search="grid", space=space, settings=settings)
    assert [result.best[name] for name in ("learning_rate", "within_window", "seeds")] == [0.02, True, 2]
    assert not result.untuned["within_window"]
    assert result.history.groupby("model")["seed"].nunique().to_dict() == {"rnn": 2, "rnn-untuned": 2}


def test_a_setting_that_is_set_leaves_the_default_space_and_nothing_is_written_unasked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = closecall.tune(bars(), "ridge", minutes=1e-6, settings={"window": 3})
    assert [*result.space] == ["alpha"] and result.best["window"] == 3
    assert len(result.trials) == 1
    assert not [*tmp_path.iterdir()]


def test_a_killed_search_goes_on(cli):
    command = [*map(str, RIDGE[:-1]), "40", "--jobs", "1"]
    journal = Path("closecall-out/search.jsonl")
    with subprocess.Popen([sys.executable, "-m", "closecall", *command], stdout=subprocess.DEVNULL) as process:
        while process.poll() is None and not (journal.exists() and journal.read_bytes().count(b'"outcome"') > 3):
            time.sleep(0.01)
        process.kill()
    kept = journal.read_bytes().rpartition(b"\n")[0]
    assert cli(*command).status == cli(*command, "--out", "whole").status == 0
    assert journal.read_bytes().startswith(kept) and journal.read_bytes().count(b'"outcome"') == 40
    pd.testing.assert_frame_equal(written("trials.csv"), written("trials.csv", "whole"))


def test_a_changed_search_is_refused_by_name_until_it_is_discarded(cli):
    cli(*RIDGE)
    before = Path("closecall-out/search.jsonl").read_bytes()
    Path("space.toml").write_text("[space]\nwindow = [1, 2]\nalpha = {low = 1, high = 1e6, log = true}")
    assert cli(*RIDGE, "--space", "space.toml").refused("the space changed (window was", "--fresh")
    assert cli(*RIDGE, "--seed", 1).refused("the seed changed")
    assert cli(*RIDGE, "--literal").refused("the search changed")
    assert cli(*RIDGE, "--test-start", "2024-11-01").refused("before the test changed")
    frame = bars("strong")
    frame.iloc[100, frame.columns.get_loc("volume")] *= 2
    frame.to_csv("bars.csv")
    assert cli(*RIDGE).refused("the data changed")
    assert Path("closecall-out/search.jsonl").read_bytes() == before
    assert cli(*RIDGE, "--fresh").status == 0


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--search", "baye"], "Did you mean 'bayes'"),
        (["--trials", 0], "trials = 0"),
        (["--minutes", "nan"], "minutes"),
        (["--search", "pso", "--literal"], "form of dmpso"),
        (["--search", "grid", "--particles", 4], "has none"),
        (["--model", "naive"], "no settings"),
        (["--model", "ridge,svm"], "one model"),
        (["--model", "ridge", "--set", "window=2", "--set", "alpha=1"], "left to search"),
        (["--space", "absent.toml"], "absent.toml"),
    ],
)
def test_bad_options_are_refused_before_anything_is_written(cli, arguments, words):
    assert cli("tune", "bars.csv", *arguments).refused(words)
    assert not Path("closecall-out").exists()


@pytest.mark.parametrize(
    ("space", "words"),
    [
        ({"windw": [1]}, "Did you mean 'window'"),
        ({"window": []}, "a list or a range"),
        ({"window": 5}, "a list or a range"),
        ({"window": [0, 5]}, "window = 0"),
        ({"window": {"low": 9, "high": 3}}, "below high"),
        ({"window": {"low": 1.5, "high": 3}}, "window = 1.5"),
        ({"window": {"low": 1, "high": 3, "step": 0.5}}, "whole values"),
        ({"window": {"low": 1, "high": 4, "step": 2}}, "miss high"),
        ({"window": {"low": 1, "high": 4, "lg": True}}, "Did you mean 'log'"),
        ({"l2": {"low": 0, "high": 1, "log": True}}, "above zero"),
        ({"target": {"low": 0, "high": 1}}, "target"),
        ({"validation": [0.1, 0.2]}, "different rows"),
        ({"units": [4]}, "both searched and fixed"),
    ],
)
def test_bad_spaces_are_refused_by_name(space, words):
    with pytest.raises(SettingError, match=words):
        closecall.tune(bars(), space=space, settings={"units": 8})


@pytest.mark.parametrize("name", list_models())
def test_every_default_space_is_valid_and_keeps_its_settings_types(name):
    model = find_model(name)
    for setting, values in make_distributions(parse_space(model, get_default_space(model))).items():
        example = values.choices[0] if hasattr(values, "choices") else values.low
        assert type(example) is type(model.settings.model_fields[setting].default)


def test_an_empty_list_of_models_is_the_default():
    with pytest.raises(closecall.CloseCallError, match="Unknown lstm setting in the space"):
        closecall.tune(bars(), ",", space={"nonsense": [1]})
