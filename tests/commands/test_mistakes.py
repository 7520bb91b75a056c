"""A user's mistake gives status 2 and one message with the remedy, and writes nothing."""

from pathlib import Path

import pandas as pd
import pytest

import closecall
from tests.support.samples import bars

FILES = {
    "empty": ("", "empty"),
    "short": (bars()[:50].to_csv(), "longer history"),
    "one bar": (bars()[:1].to_csv(), "longer history"),
    "no close": (bars().drop(columns="close").to_csv(), "close"),
    "constant": ((bars() * 0 + 10).to_csv(), "never changes"),
}


@pytest.mark.parametrize("kind", FILES)
def test_bad_files(cli, kind):
    content, words = FILES[kind]
    Path("prices.csv").write_text(content, newline="")
    assert cli("forecast", "prices.csv", "--save", "m.zip").refused(words)
    assert [path.name for path in Path().iterdir()] == ["prices.csv"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("forecast", "No prices"),
        ("forecast absent.csv", "absent.csv"),
        ("forcast p.csv", "forecast"),
        ("forecast p.csv --horizn 3", "--horizn"),
        ("forecast p.csv --model lsmt", "Did you mean 'lstm'"),
        ("forecast p.csv --model ridge,svm", "one model"),
        ("forecast p.csv --model ridge --set windw=3", "Did you mean 'window'"),
        ("forecast p.csv --model ridge --set window=many", "window = 'many'"),
        ("forecast p.csv --model ridge --set alpha=nan", "finite"),
        ("forecast p.csv --set window", "KEY=VALUE"),
        ("forecast p.csv --set horizon=3", "--horizon"),
        ("forecast p.csv --set svm.c=1", "Add the model"),
        ("forecast p.csv --horizon 0", "horizon = 0"),
        ("forecast p.csv --horizon five", "five"),
        ("forecast p.csv --horizon 200", "shorter --horizon"),
        ("forecast p.csv --features rsii", "Did you mean 'rsi'"),
        ("forecast p.csv --start 01/02/2024", "year first"),
        ("forecast p.csv --start 2024-05-01 --end 2024-01-01", "Swap"),
        ("forecast p.csv --load absent.zip", "does not exist"),
        ("forecast p.csv --load p.csv", "not a closecall model"),
        ("forecast p.csv --out p.csv/results", "Cannot write"),
        ("forecast p.csv --save p.csv/m.zip", "Cannot write"),
        ("forecast p.csv --save closecall-out/report.html", "another"),
        ("compare p.csv --test-start 2030-01-01", "outside the bars"),
        ("compare p.csv --folds 500", "fewer folds"),
        ("compare p.csv --models ridge,gru --set gru.window=350", "window = 350"),
        ("compare p.csv --models transformer --set heads=5", "does not divide"),
        ("compare p.csv --config absent.toml", "absent.toml"),
        ("compare p.csv --config p.csv", "not valid TOML"),
        ("models lsmt", "Did you mean"),
    ],
)
def test_bad_arguments(cli, arguments, words):
    bars().to_csv("p.csv")
    outcome = cli(*arguments.split())
    assert outcome.refused(words), outcome
    assert [path.name for path in Path().iterdir()] == ["p.csv"]


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ("horizn = 3", "Did you mean 'horizon'"),
        ("format = 2", "Upgrade"),
        ("[settings.lsmt]\nunits = 3", "Did you mean 'lstm'"),
        ("[settings.ridge]\nunits = 3", "Unknown ridge setting"),
        ("refit_dates = [2024-06-01, 2024-01-01]", "must rise"),
        ("refit_dates = [2030-01-01]", "no bar to test"),
        ("seen_until = 2024-12-31", "chosen on the bars up to 2024-12-31"),
    ],
)
def test_bad_configs(cli, config, words):
    bars().to_csv("p.csv")
    Path("my.toml").write_text(config)
    assert cli("compare", "p.csv", "--config", "my.toml").refused(words)


def test_a_file_of_the_users_is_never_replaced(cli):
    bars().to_csv("bars.csv")
    before = Path("bars.csv").read_bytes()
    assert cli("inspect", "bars.csv", "--out", ".").refused("bars.csv", "--out")
    assert Path("bars.csv").read_bytes() == before
    assert cli("inspect", "bars.csv").status == 0
    assert cli("inspect", "closecall-out/bars.csv").refused("its own input")


@pytest.mark.parametrize(
    "arguments", [{"settings": "window=20"}, {"save": True}, {"out": 3}, {"config": {"horizon": 2}}, {"start": pd.NaT}]
)
def test_python_arguments_of_the_wrong_kind(arguments):
    with pytest.raises(closecall.CloseCallError):
        closecall.forecast(bars(), "drift", **arguments)
