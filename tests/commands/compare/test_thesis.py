"""What a thesis needs beyond the built-in models: estimators, outside models, recipes and figures."""

import json
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import Lasso, Ridge

import closecall
from closecall.core import extras
from closecall.forecasters import registry
from closecall.report.blocks import Chart, Table, flatten
from tests.support.hub import need_chronos
from tests.support.samples import bars, truth
from tests.support.simulate import recovery

PLUGIN = """
import equinox as eqx
from sklearn.linear_model import Lasso
from closecall.plugin import Dense, Head, Network, register_estimator, register_network

register_estimator("lasso", Lasso(alpha=0.01))

@register_network("dropping")
class Dropping(Network):
    dense: Dense
    drop: eqx.nn.Dropout
    head: Head
    causal = True

    def __init__(self, settings, shape, rng):
        self.dense, self.drop, self.head = Dense(shape.inputs, 8, rng), eqx.nn.Dropout(0.3), Head(8, shape, rng)

    def __call__(self, bars, *, key):
        return self.head(self.drop(self.dense(bars), key=key))
"""


@pytest.fixture(autouse=True)
def _forget_own_models():
    yield
    for name in [name for name in registry._MODELS if not registry.is_reserved(name)]:
        del registry._MODELS[name]


def test_estimators_stand_among_the_names_and_repeat_their_results(tmp_path):
    models = [Ridge(), "ridge", ExtraTreesRegressor(20, min_samples_leaf=20), Ridge(alpha=1e9)]
    first, second = (closecall.compare(bars("strong", 700), models, seeds=2, out=tmp_path) for _ in range(2))
    pd.testing.assert_frame_equal(first.predictions, second.predictions)
    found = {name: recovery(own, truth("strong", 700)) for name, own in first.predictions.groupby("model")}
    assert min(found["my-ridge"], found["extra-trees-regressor"]) > 0.5 > 0.1 > abs(found["my-ridge-4"])


def test_an_estimator_is_tuned_by_its_own_parameters_but_never_saved(tmp_path):
    tuned = closecall.tune(bars("strong", 500), Lasso(), space={"alpha": [0.01, 100]}, search="grid")
    assert tuned.best["alpha"] == 0.01
    for save in (
        lambda: closecall.forecast(bars(), Lasso(), save=tmp_path / "m.zip"),
        lambda: closecall.forecast(bars(), Lasso()).save_model(tmp_path / "m.zip"),
    ):
        with pytest.raises(closecall.CloseCallError, match=r"lasso cannot be saved.*pickle"):
            save()
    assert not list(tmp_path.iterdir())


def test_a_plugin_brings_an_estimator_and_equinoxs_own_dropout(cli):
    Path("my.py").write_text(PLUGIN)
    bars("strong", 500).to_csv("p.csv")
    common = ("p.csv", "--plugin", "my.py")
    assert cli("compare", *common, "--models", "lasso,dropping", "--set", "alpha=0.02", "--set", "seeds=1").status == 0
    assert (pd.read_csv("closecall-out/metrics.csv")["skill"][:2] > 0.1).all()
    assert cli("compare", *common, "--models", "lasso", "--set", "alpha=-1").refused("The estimator lasso", "alpha")


def test_the_matrix_lets_an_outside_model_be_scored_on_the_same_dates(tmp_path):
    frame = bars("strong", 600)
    inside = closecall.compare(frame, "naive", matrix=True, horizon=2, folds=2, out=tmp_path)
    matrix = pd.read_csv(tmp_path / "matrix.csv", parse_dates=["as_of", "target_date_1", "target_date_2"])
    for split in ("split_1", "split_2"):
        training, held, test = (matrix[matrix[split] == part] for part in ("train", "validation", "test"))
        assert training["target_date_2"].max() <= held["as_of"].min()
        assert held["target_date_2"].max() <= test["as_of"].min()
    tested = matrix[(matrix[["split_1", "split_2"]] == "test").any(axis=1)]
    assert tested["as_of"].tolist() == inside.predictions.query("horizon == 1")["as_of"].tolist()
    np.testing.assert_allclose(
        tested["last_close"] * np.exp(tested["target_return_1"]), frame["close"][tested["target_date_1"]]
    )


def test_the_page_has_each_chosen_model_each_swept_setting_the_horizons_and_one_table_of_all_scores():
    variants = {"sweep": {"model": "ridge", "window": [2, 9], "alpha": [1.0, 1e5]}, "plain": {"model": "drift"}}
    chosen = ["plain", "sweep window=2 alpha=1.0"]
    result = closecall.compare(bars("strong"), variants=variants, horizon=2, chart_models=chosen)
    blocks = flatten([block for section in result.page.sections for block in section])
    charts = {block.name: block for block in blocks if isinstance(block, Chart)}
    assert [trace["name"] for trace in charts["prices"].figures[0]["data"]] == ["Actual", *chosen]
    assert charts["predicted"].choices == chosen
    errors = result.metrics.set_index(["model", "horizon"])["rmse"]
    by_alpha = charts["sweep-alpha"].figures[0]["data"][0]
    expected = [np.mean([errors[f"sweep window={w} alpha={a}", 1] for w in (2, 9)]) for a in by_alpha["x"]]
    assert by_alpha["y"] == pytest.approx(expected, rel=1e-5) and "sweep-window" in charts
    lines = {trace["name"]: trace["y"] for trace in charts["horizons"].figures[0]["data"]}
    assert lines["naive"] == pytest.approx(errors["naive"].tolist(), rel=1e-5)
    assert any({"MSE", "MAPE", "IC", "Pinball", "p"} <= set(each.headers) for each in blocks if isinstance(each, Table))
    with pytest.raises(closecall.CloseCallError, match="Unknown model 'none'"):
        closecall.compare(bars(), "drift", chart_models="none")


def test_a_recipe_gives_a_studys_network_to_each_command(tmp_path):
    frame, quick = bars(days=260), {"epochs": 1, "seeds": 1, "units": 8}
    result = closecall.forecast(frame, recipe="lstm-sweeps", settings=quick, out=tmp_path)
    used = result.plan.settings["lstm"]
    assert (used["window"], used["dense_layers"], used["units"], used["target"]) == (5, 4, 8, "return")
    assert result.plan.features == "open,close"
    pd.testing.assert_frame_equal(closecall.forecast(frame, config=tmp_path / "run.toml").forecast, result.forecast)
    compared = closecall.compare(frame, "ridge", recipe="lstm-sweeps", settings=quick).predictions
    np.testing.assert_allclose(
        compared.query("model == 'lstm-sweeps'")["forecast"], result.predictions.query("model == 'lstm'")["forecast"]
    )
    tuned = closecall.tune(frame, recipe="lstm-sweeps", settings=quick, space={"dropout": [0.2]}, search="grid")
    assert tuned.best["dense_layers"] == 4
    with pytest.raises(closecall.CloseCallError, match="names the model itself"):
        closecall.forecast(frame, "ridge", recipe="lstm-sweeps")


@pytest.mark.xdist_group("chronos")
def test_chronos_says_that_it_may_have_seen_the_test(cli):
    variants = {"theirs": {"model": "chronos", **need_chronos()}}
    assert "theirs was pretrained by others" in closecall.compare(bars(days=120), variants=variants).summary()
    assert "may have seen the test" in closecall.forecast(bars(days=40), "chronos", settings=need_chronos()).summary()
    bars(days=120).to_csv("p.csv")
    Path("empty").mkdir()
    assert cli("forecast", "p.csv", "--model", "chronos", "--set", "weights=empty").refused("Cannot load the model")


@pytest.mark.parametrize(("option", "extra"), [("--model=chronos", "chronos"), ("--features=ceemdan", "ceemdan")])
def test_a_missing_extra_is_named(option, extra, cli, monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda name: None)
    bars().to_csv("p.csv")
    assert cli("forecast", "p.csv", option).refused(f'pip install ".[{extra}]"')


def test_the_notebook_goes_from_a_file_to_a_thesiss_tables(tmp_path, monkeypatch):
    pytest.importorskip("docx")
    notebook = json.loads((Path(__file__).parents[3] / "examples" / "thesis.ipynb").read_text("utf-8"))
    cells = ["".join(cell["source"]) for cell in notebook["cells"] if cell["cell_type"] == "code"]
    monkeypatch.chdir(tmp_path)
    Path("cells.py").write_text("\n".join(cells), "utf-8")
    assert len(runpy.run_path("cells.py")["result"].variants) > 4
    assert {"tables.docx", "figure-horizons.png"} <= {path.name for path in Path("thesis/paper").iterdir()}
