"""Damaged configs, settings and saved searches are refused, or mean what they meant everywhere but at the damage."""

import json
import re
import tomllib
from contextlib import suppress
from datetime import UTC, date, datetime, time

import pandas as pd
import pytest
import tomli_w

import closecall
from closecall.commands.common.config import record_options, write_run_config
from closecall.commands.common.options import list_options
from closecall.commands.common.request import build_spec
from closecall.commands.compare.spec import CompareSpec
from closecall.commands.compare.variants import list_recipes
from closecall.commands.forecast.spec import ForecastSpec
from closecall.commands.rank.spec import RankSpec
from closecall.commands.tune.run import read_space
from closecall.commands.tune.spec import TuneSpec
from closecall.forecasters.registry import find_model, make_learner
from closecall.search import summary
from closecall.search.space import make_distributions
from closecall.search.store import JOURNAL
from tests.search.test_rounds import Bowl, search, table
from tests.support.fuzzing import ODD_TEXT, ODD_VALUES, altered, fuzz, spliced
from tests.support.samples import FIXTURES

RUN = (FIXTURES / "format-1" / "run.toml").read_bytes()
TOML_VALUES = [*ODD_VALUES, date.min, date.max, datetime.max, datetime(2024, 1, 1, tzinfo=UTC), time(9)]
_BEST = {
    "format": 1,
    "data": "bars.csv",
    "symbol": "600000",
    "start": date(2020, 1, 1),
    "models": ["ridge"],
    "factors": ["cpi.csv"],
    "factor_settings": {"cpi": {"lag": 20, "zone": "UTC"}},
    "plugins": [],
    "seen_until": date(2024, 10, 29),
    "settings": {"ridge": {"window": 5, "alpha": 0.5}},
}
_VARIANTS = {"wide": {"model": "ridge", "window": [5, 10], "features": "base"}, "few": {"model": "wide", "draws": 2}}
_SPACE = {"window": {"low": 2, "high": 8, "step": 2}, "alpha": {"low": 1.0, "high": 9.0, "log": True}}
CONFIGS = {
    "run": (CompareSpec, tomllib.loads(RUN.decode())),
    "best": (ForecastSpec, _BEST),
    "variants": (CompareSpec, {"data": "bars.csv", "models": "wide,few", "seeds": 2, "variants": _VARIANTS}),
    "tune": (TuneSpec, {"data": "bars.csv", "model": "ridge", "search": "pso", "minutes": 1, "space": _SPACE}),
    "rank": (RankSpec, {"data": "bars", "models": ["ridge"], "members": "index.csv", "backtest": {"capital": 1e6}}),
}


def meaning(path, content, kind=CompareSpec, data=None):
    """Every option and setting, after all that is checked before the prices are read."""
    path.write_bytes(content)
    spec = build_spec(kind, {"data": data, "config": path})
    if kind is CompareSpec:
        list_recipes(spec)
    if kind is TuneSpec and spec.space:
        make_distributions(read_space(spec, find_model("ridge")))
    write_run_config(record_options(spec), [])
    return pd.json_normalize(vars(spec)).iloc[0].to_dict()


def test_fuzz_a_line_of_a_config_changes_one_option_at_most(tmp_path):
    expected = meaning(tmp_path / "run.toml", RUN)
    lines = [line.span() for line in re.finditer(rb"(?m)^[^\[\r\n].*", RUN)]

    def attempt(rng):
        found = meaning(tmp_path / "run.toml", spliced(rng, RUN, *rng.choice(lines)))
        assert len({key.partition(".")[0] for key in expected if found.get(key) != expected[key]}) <= 1

    assert fuzz("line", 150, attempt)


@pytest.mark.parametrize("name", CONFIGS)
def test_fuzz_the_values_of_a_config(tmp_path, name):
    kind, values = CONFIGS[name]
    meaning(tmp_path / "run.toml", tomli_w.dumps(values).encode(), kind)

    def attempt(rng):
        stray = {rng.choice(sorted(option.key for option in list_options(kind, "config"))): rng.choice(TOML_VALUES)}
        changed = values | stray if rng.random() < 0.4 else altered(rng, values, TOML_VALUES)
        meaning(tmp_path / "run.toml", tomli_w.dumps(changed).encode(), kind, rng.choice([None, "prices.csv"]))

    assert fuzz(name, 100, attempt)


def test_fuzz_a_config_that_passes_its_checks_also_runs(tmp_path):
    values = {key: value for key, value in CONFIGS["run"][1].items() if key != "record"} | {"models": ["ridge"]}
    values |= {"symbol": "600000", "start": date(2020, 1, 1), "seen_until": date(2024, 10, 1), "test_start": "20241101"}

    def attempt(rng):
        for _ in range(30):
            with suppress(closecall.CloseCallError):
                meaning(tmp_path / "run.toml", tomli_w.dumps(altered(rng, values, TOML_VALUES)).encode())
                break
        result = closecall.compare(FIXTURES / "format-1" / "bars.csv", config=tmp_path / "run.toml", jobs=1)
        assert result.summary() and result.predictions["forecast"].between(100, 400).all()

    assert fuzz("runs", 10, attempt)


def test_fuzz_a_setting_is_refused_or_is_the_number_that_was_typed():
    keys = ["window", "alpha", "ridge.window", "backtest.capital", "backtest.slippage", "factors.cpi.lag"]

    def attempt(rng):
        key, text = rng.choice(keys), rng.choice(["", "5", "0.00"]) + rng.choice(ODD_TEXT) + rng.choice(["", "1"])
        build_spec(ForecastSpec, {"models": "ridge", "settings": {rng.choice([key, key + text, text + key]): 1}})
        spec = build_spec(ForecastSpec, {"models": "ridge", "settings": {key: text}})
        held = dict(make_learner("ridge", spec.model_settings["ridge"]).settings) | dict(spec.backtest)
        held |= spec.factor_settings.get("cpi", {})
        assert held[key.rpartition(".")[2]] == float(text)

    assert fuzz("set", 300, attempt)


@pytest.mark.filterwarnings("error")
def test_fuzz_a_saved_search_is_refused_or_keeps_each_loss_with_its_point(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        search("dmpso", Bowl(stop_after=5), folder=tmp_path)
    saved = (tmp_path / JOURNAL).read_bytes()

    def resumed(content):
        (tmp_path / JOURNAL).write_bytes(content)
        store = search("dmpso", trials=8, folder=tmp_path)
        trials = table(store)
        assert summary.find_best_trial(store).value == trials["loss"].min()
        return trials

    lines = saved.splitlines(keepends=True)

    def attempt(rng):
        at = rng.randrange(len(lines))
        other = json.dumps(altered(rng, json.loads(lines[at]), [None, *ODD_VALUES])).encode() + b"\n"
        line = rng.choice([other, other, other, spliced(rng, lines[at]), b"", lines[at] * 2])
        found = resumed(b"".join([*lines[:at], line, *lines[at + 1 :]]))
        # Trials that follow from the damaged one may differ, but each loss must be that of its own point.
        assert (
            len(found) == 8 and (abs((found["set_x"] - 7) ** 2 + found["set_n"] / 10 - found["loss"]) > 1e-9).sum() <= 1
        )

    assert fuzz("search", 80, attempt)
