import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import closecall
from closecall.evaluation import walk_forward
from closecall.evaluation.repeated_runs import run_paired_test
from tests.support.samples import bars

FRAME = bars("strong", 600)
CPI = pd.DataFrame({"date": FRAME.index[::5], "cpi": np.random.default_rng(0).normal(size=120)})
FOREST = {"model": "random-forest", "trees": 5}


def test_a_variant_is_the_model_with_those_settings_and_features():
    variants = {"short": {"model": "ridge", "window": 2}, "blind": {"model": "short", "features": "volume"}}
    result = closecall.compare(FRAME, variants=variants, baseline="blind")
    for name, features in (("short", "base"), ("blind", "volume")):
        alone = closecall.compare(FRAME, "ridge", features=features, settings={"window": 2}).predictions
        np.testing.assert_array_equal(
            result.predictions.query(f"model == '{name}'")["forecast"], alone["forecast"][:90]
        )
    table = result.variants.set_index("model")
    assert table["verdict"].to_dict() == {"short": "better", "blind": "no evidence", "naive": "no evidence"}
    assert table["gain"]["short"] == pytest.approx(table["skill"]["short"] - table["skill"]["blind"])


def test_a_setting_for_one_variant_reaches_those_built_on_it():
    variants = {"a": {"model": "ridge", "window": 3}, "b": {"model": "a", "features": "minimal"}}
    runs = closecall.compare(FRAME, variants=variants, settings={"a.window": 7}).runs
    assert [json.loads(text) for text in runs["settings"][:2]] == [{"window": 7}] * 2


def test_seeds_give_a_mean_and_a_deviation():
    result = closecall.compare(FRAME, variants={"forest": FOREST}, seeds=3, seed=4)
    alone = [closecall.compare(FRAME, "random-forest", settings={"trees": 5}, seed=seed) for seed in (4, 5, 6)]
    errors, line = [each.metrics["rmse"][0] for each in alone], result.variants.iloc[0]
    assert [line["runs"], line["rmse"], line["rmse_sd"]] == pytest.approx([3, np.mean(errors), np.std(errors, ddof=1)])
    assert result.metrics["rmse"][0] == errors[0]
    assert "±" in result.summary()


def test_lists_sweep_and_draws_sample():
    sweep = {"model": "ridge", "window": [1, 3], "alpha": [5.0, 50.0]}
    result = closecall.compare(FRAME, variants={"sweep": sweep, "drawn": sweep | {"draws": 6}})
    assert result.variants["model"].tolist()[:2] == ["sweep window=1 alpha=5.0", "sweep window=1 alpha=50.0"]
    assert result.variants["runs"].tolist() == [1, 1, 1, 1, 6, 1]
    drawn = [json.loads(text) for text in result.runs.query("model == 'drawn'")["settings"]]
    assert {each["window"] for each in drawn} == {1, 3}


def test_the_paired_test_keeps_its_level_when_seeds_differ():
    rng = np.random.default_rng(0)

    def runs():
        return pd.DataFrame(rng.normal(size=(300, 3)) + rng.normal(size=(300, 1)) + 0.3 * rng.normal(size=3))

    assert 0.02 < np.mean([run_paired_test(runs(), runs(), 1)[0] < 0.05 for _ in range(600)]) < 0.08


def test_a_stopped_run_goes_on_and_fits_only_what_is_new(tmp_path, monkeypatch):
    fitted, fit = [], walk_forward.fit_forecaster

    def counted(name, *arguments):
        if len(fitted) == stop_at:
            raise KeyboardInterrupt
        fitted.append(name)
        return fit(name, *arguments)

    def run(frame=FRAME, **more):
        fitted.clear()
        return closecall.compare(frame, variants={"forest": FOREST} | more, seeds=2, folds=2, jobs=1, out=tmp_path)

    monkeypatch.setattr(walk_forward, "fit_forecaster", counted)
    stop_at = 4
    with pytest.raises(KeyboardInterrupt):
        run()
    stop_at = None
    resumed = run()
    assert len(fitted) == 2
    unbroken = closecall.compare(FRAME, variants={"forest": FOREST}, seeds=2, folds=2)
    for name in ("predictions", "runs"):
        tables = (getattr(each, name).drop(columns="fit_seconds", errors="ignore") for each in (resumed, unbroken))
        pd.testing.assert_frame_equal(*tables, check_exact=True)
    run(deeper=FOREST | {"leaf_size": 5})
    assert set(fitted) == {"deeper"}
    run(bars("strong", 600, seed=1))
    assert len(fitted) == 6
    for path in (tmp_path / ".fits").iterdir():
        path.write_bytes(path.read_bytes()[:-30])
    pd.testing.assert_frame_equal(run().predictions, unbroken.predictions)


def test_the_fits_without_factors_are_kept_too(tmp_path, monkeypatch):
    first = closecall.compare(FRAME, "ridge", baseline="ridge", factors=CPI, out=tmp_path)
    monkeypatch.delattr(walk_forward, "fit_forecaster")
    again = closecall.compare(FRAME, "ridge", baseline="ridge", factors=CPI, out=tmp_path)
    assert "ridge-no-factors" in set(again.metrics["model"])
    pd.testing.assert_frame_equal(again.predictions, first.predictions)


def test_run_toml_repeats_an_experiment_with_what_was_set(cli):
    FRAME.to_csv("p.csv")
    Path("x.toml").write_text('seeds = 2\n[variants.My_Forest]\nmodel = "random-forest"\nleaf_size = [10, 30]\n')
    assert cli("compare", "p.csv", "--config", "x.toml", "--models", "My_Forest,drift", "--set", "trees=4").status == 0
    assert cli("compare", "--config", "closecall-out/run.toml", "--out", "again").status == 0
    first, again = (pd.read_csv(f"{out}/runs.csv").drop(columns="fit_seconds") for out in ("closecall-out", "again"))
    pd.testing.assert_frame_equal(first[["model", "run", "mse"]], again[["model", "run", "mse"]])
    assert '"trees": "4"' in first["settings"][0]
    for command in ("forecast", "tune", "rank"):
        assert cli(command, "--config", "closecall-out/run.toml").refused("only compare")


def test_a_plain_comparisons_run_toml_serves_the_other_commands(cli):
    FRAME.to_csv("p.csv")
    assert cli("compare", "p.csv", "--models", "ridge").status == 0
    assert "seeds = 1" in Path("closecall-out/run.toml").read_text()
    assert cli("forecast", "--config", "closecall-out/run.toml", "--out", "again").status == 0
    Path("my.toml").write_text('predictions = "p.csv"')
    assert cli("forecast", "p.csv", "--config", "my.toml").refused("predictions, which only compare")


def test_a_variant_is_not_taken_for_a_twin_without_factors():
    variants = {"mine-no-factors": {"model": "ridge"}}
    assert closecall.compare(FRAME, variants=variants).factor_effects.empty
    with pytest.raises(closecall.CloseCallError, match="mine-no-factors is the name that closecall gives mine"):
        closecall.compare(FRAME, variants=variants | {"mine": {"model": "ridge"}}, factors=CPI)


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ("[variants.a]\nwindow = 3", "names no model"),
        ('[variants.a]\nmodel = "rigde"', "Did you mean 'ridge'"),
        ('[variants.a]\nmodel = "ridge"\nwindw = 3', "In the variant a"),
        ('[variants.a]\nmodel = "ridge"\nwindow = []', "0 runs"),
        ('[variants.a]\nmodel = "ridge"\ndraws = 100000', "100000 runs"),
        ('[variants.a]\nmodel = "ridge"\nfeatures = "rsii"', "Did you mean 'rsi'"),
        ('[variants.naive]\nmodel = "ridge"', "Rename"),
        ('baseline = "b"\n[variants.a]\nmodel = "ridge"', "Unknown baseline"),
    ],
)
def test_bad_variants(cli, config, words):
    FRAME.to_csv("p.csv")
    Path("x.toml").write_text(config)
    assert cli("compare", "p.csv", "--config", "x.toml").refused(words)
    assert not Path("closecall-out").exists()
