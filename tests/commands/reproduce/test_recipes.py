"""The shipped studies and their budgets, without any training."""

import pytest

from closecall.commands.common.config import read_toml
from closecall.commands.common.study import Study, find_study
from closecall.commands.compare.spec import CompareSpec
from closecall.commands.compare.variants import list_recipes
from closecall.commands.reproduce.budget import apply_budget, find_departures
from closecall.core.errors import SettingError
from closecall.forecasters.registry import make_learner
from closecall.search.space import parse_space

NAMES = ["lstm-vs-transformer", "transformer-lstm", "cnn-bilstm-attention", "dmpso-lstm", "lstm-sweeps"]


def shipped(name):
    return Study.parse(read_toml(find_study(name)), "study option")


def runs(study, case=0):
    return list_recipes(CompareSpec(variants=study.build_variants(study.cases[case], study.features)))


def changed(study, used):
    return {(each.part, each.setting): (each.studied, each.used) for each in find_departures(study, used)}


@pytest.mark.parametrize("budget", ["full", "reduced", "quick"])
@pytest.mark.parametrize("name", NAMES)
def test_every_budget_is_valid_keeps_every_part_and_owns_up(name, budget):
    study = shipped(name)
    used = apply_budget(study, budget, {})
    for case in range(len(used.cases)):
        assert {each.split()[0] for each in runs(used, case)} == set(study.variants)
    assert used.searches.keys() == study.searches.keys()
    for search in used.searches.values():
        assert parse_space(used.get_model(search.variant), search.space)
        make_learner(used.get_model(search.variant).name, search.trial_settings)
    assert [case.published for case in used.cases] == [case.published for case in study.cases]
    assert bool(find_departures(study, used)) == (budget != "full")


def test_each_stock_gets_its_own_published_sizes_and_the_textbook_trainer():
    study = shipped("transformer-lstm")
    settings = [runs(study, case)["study-lstm"][0].settings for case in range(3)]
    assert [(each["units"], each["learning_rate"]) for each in settings] == [(128, 1e-4), (192, 8e-4), (128, 5e-4)]
    assert {(each["target"], each["seeds"], each["epochs"], each["sparsity"]) for each in settings} == {
        ("price", 1, 200, 0)
    }


def test_a_setting_reaches_all_that_do_not_vary_it():
    study = shipped("lstm-sweeps")
    used = runs(apply_budget(study, "full", {"windows.epochs": 7, "epochs": 3, "window": 4}))
    assert used["study-lstm"][0].settings["epochs"] == 3
    assert used["windows window=100"][0].settings["epochs"] == 7
    assert used["widths units=512"][0].settings["window"] == 4


def test_a_setting_replaces_each_stocks_own_and_is_listed():
    study = shipped("transformer-lstm")
    used = apply_budget(study, "full", {"study-lstm.units": "8", "trials": "5", "tuned-bayes.epochs": 2})
    assert [runs(used, case)["study-lstm"][0].settings["units"] for case in range(3)] == [8] * 3
    assert changed(study, used) == {
        ("study-lstm", "units"): ([128, 192], 8),
        ("tuned-bayes", "trial epochs"): ([200], 2),
        **{(name, "trials"): ([22], 5) for name in study.searches},
    }


def test_setting_the_studys_own_value_changes_nothing():
    study = shipped("lstm-vs-transformer")
    assert not find_departures(study, apply_budget(study, "full", {"epochs": "100", "draws": "10"}))


@pytest.mark.parametrize(
    ("budget", "settings", "words"),
    [
        ("tiny", {}, "reduced"),
        ("full", {"epoch": 3}, "Did you mean 'epochs'"),
        ("full", {"lstm.epochs": 3}, "study-lstm"),
        ("full", {"draws": "many"}, "whole number"),
        ("full", {"trials": 3}, "Unknown setting"),
    ],
)
def test_mistakes_in_a_budget(budget, settings, words):
    with pytest.raises(SettingError, match=words):
        apply_budget(shipped("lstm-vs-transformer"), budget, settings)


def test_a_figure_for_an_unknown_variant_is_refused():
    values = read_toml(find_study("lstm-sweeps"))
    values["cases"][0]["published"]["study-gru"] = {"mse": 1}
    with pytest.raises(SettingError, match="study-gru"):
        Study.parse(values, "study option")
