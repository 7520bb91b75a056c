"""Named variants of models, and the runs that they stand for."""

from dataclasses import dataclass, field
from itertools import product
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from closecall.core.errors import SettingError
from closecall.forecasters.registry import NAIVE, find_model, make_learner
from closecall.jobs.compare_spec import CompareSpec, Variants
from closecall.jobs.result import Run

MOST_RUNS = 2000


@dataclass(frozen=True)
class Recipe:
    model: str
    settings: dict[str, Any]
    features: str | None
    seed: int


@dataclass(frozen=True)
class Experiment(Run):
    """A comparison. The tables that it inherits hold each model's first run; these hold all, if there are more."""

    spec: CompareSpec
    runs: pd.DataFrame = field(default_factory=pd.DataFrame)
    all_predictions: pd.DataFrame = field(default_factory=pd.DataFrame)
    variants: pd.DataFrame = field(default_factory=pd.DataFrame)


def definitions(spec: CompareSpec) -> Variants:
    """Each variant with what it inherits filled in, so that its `model` is a real one."""
    defined: Variants = {}
    for name, values in spec.variants.items():
        if name == NAIVE or not name.strip():
            raise SettingError(f"A variant cannot be named {name!r}. Rename it.")
        if not isinstance(parent := values.get("model"), str):
            raise SettingError(f'The variant {name} names no model. Add a line such as model = "lstm".')
        inherited = defined.get(parent) or {"model": find_model(parent).name}
        defined[name] = inherited | values | spec.settings.get(name, {}) | {"model": inherited["model"]}
    return defined


def _points(name: str, values: dict[str, Any], seed: int) -> dict[str, list[dict[str, Any]]]:
    """By name, the values of its runs: every combination of the lists under a name of its own, or draws from them."""
    draws = values.pop("draws", None)
    lists = {key: value for key, value in values.items() if isinstance(value, list)}
    count = prod(map(len, lists.values())) if draws is None else draws
    if not (type(count) is int and 1 <= count <= MOST_RUNS and all(lists.values())):
        raise SettingError(f"The variant {name} asks for {count!r} runs. Give lists or `draws` for 1 to {MOST_RUNS}.")
    if draws is not None:
        rng = np.random.default_rng(seed)
        return {
            name: [values | {key: each[rng.integers(len(each))] for key, each in lists.items()} for _ in range(draws)]
        }
    points = (dict(zip(lists, point, strict=True)) for point in product(*lists.values()))
    return {" ".join([name, *(f"{key}={value}" for key, value in point.items())]): [values | point] for point in points}


def _recipe(name: str, values: dict[str, Any], spec: CompareSpec, run: int) -> Recipe:
    settings = {key: value for key, value in values.items() if key not in ("model", "features")}
    if not isinstance(features := values.get("features", spec.features), str | None):
        raise SettingError(f'The variant {name} has features = {features!r}. Write them as text, as in "base,+rsi".')
    try:
        make_learner(values["model"], settings)
    except SettingError as error:
        raise SettingError(f"In the variant {name}: {error}") from error
    return Recipe(values["model"], settings, features, (spec.seed + run) % 2**31)


def recipes(spec: CompareSpec) -> dict[str, list[Recipe]]:
    """Each name's runs. The nth run of every name has the same seed."""
    defined, runs = definitions(spec), {}
    for chosen in spec.names:
        values = dict(defined.get(chosen) or {"model": chosen, **spec.settings.get(chosen, {})})
        for name, points in _points(chosen, values, spec.seed).items():
            repeated = points if name == NAIVE else points * spec.seeds
            runs[name] = [_recipe(name, point, spec, run) for run, point in enumerate(repeated)]
    if (count := sum(map(len, runs.values()))) > MOST_RUNS:
        raise SettingError(f"This is {count:,} runs, and the limit is {MOST_RUNS:,}. Use fewer variants or --seeds.")
    return runs
