"""What only a process of its own can show."""

import os
import subprocess
import sys

from tests.support.samples import bars


def closecall(*arguments, folder, python=(), **environment):
    command = [sys.executable, *python, "-m", "closecall", *arguments]
    return subprocess.run(command, cwd=folder, env=os.environ | environment, capture_output=True, check=True)


def imported(*arguments, folder):
    lines = closecall(*arguments, folder=folder, python=["-X", "importtime"]).stderr.decode().splitlines()
    return {line.rpartition("|")[2].strip() for line in lines}


def test_help_loads_nothing_heavy(tmp_path):
    modules = imported("--help", folder=tmp_path)
    assert "cyclopts" in modules
    assert not modules & {"jax", "pandas", "numpy"}


def test_a_run_without_networks_loads_no_jax(tmp_path):
    bars().to_csv(tmp_path / "p.csv")
    assert not imported("forecast", "p.csv", "--model", "drift", folder=tmp_path) & {"jax", "sklearn", "statsmodels"}


def test_a_default_forecast_loads_neither_jax_nor_scikit_learn_which_other_models_still_get(tmp_path):
    bars().to_csv(tmp_path / "p.csv")
    modules = imported("forecast", "p.csv", folder=tmp_path)
    assert "lightgbm" in modules and not modules & {"jax", "sklearn.base", "scipy.stats"}
    assert "sklearn.svm" in imported("compare", "p.csv", "--models", "lightgbm,svm", folder=tmp_path)


def test_chinese_names_on_a_console_that_cannot_show_them(tmp_path):
    bars().to_csv(tmp_path / "贵州茅台.csv")
    done = closecall(
        "inspect", "贵州茅台.csv", "--lang", "zh", "--out", "结果", folder=tmp_path, PYTHONIOENCODING="ascii"
    )
    assert b"2024-12-31" in done.stdout
    assert (tmp_path / "结果" / "bars.csv").exists()


def test_compiled_code_is_kept_for_the_next_run_and_a_damaged_cache_only_costs_time(tmp_path):
    bars().to_csv(tmp_path / "p.csv")

    def run():
        arguments = ["compare", "p.csv", "--models", "rnn", "--set", "epochs=2", "--set", "seeds=1"]
        done = closecall(*arguments, folder=tmp_path, CLOSECALL_CACHE=str(tmp_path / "cache"))
        return done.stderr, (tmp_path / "closecall-out" / "predictions.csv").read_bytes()

    cold = run()
    kept = list((tmp_path / "cache").rglob("*epoch*-cache"))
    assert kept
    assert run() == cold
    kept[0].write_bytes(b"damaged")
    assert run() == cold
