"""The runs that models and their variants stand for."""

from dataclasses import dataclass
from itertools import product
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from closecall.commands.common.variants import resolve_variants
from closecall.commands.compare.spec import CompareSpec
from closecall.core.errors import SettingError
from closecall.forecasters.registry import NAIVE, make_learner

MOST_RUNS = 2000


@dataclass(frozen=True)
class Recipe:
    model: str
    settings: dict[str, Any]
    features: str | None
    seed: int


def _expand(name: str, values: dict[str, Any], seed: int) -> dict[str, list[dict[str, Any]]]:
    """Return runs' values by name: every combination of the lists under a name of its own, or draws from them."""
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


def list_points(spec: CompareSpec) -> pd.DataFrame:
    """Return a row for each setting that is swept, of each model that a sweep stands for."""
    defined, rows = resolve_variants(spec.variants, spec.model_settings), []
    for sweep in (name for name in spec.names if name in defined and "draws" not in defined[name]):
        swept = [key for key, value in defined[sweep].items() if isinstance(value, list)]
        for model, (point,) in _expand(sweep, dict(defined[sweep]), spec.seed).items():
            rows += [(model, sweep, key, str(point[key])) for key in swept]
    return pd.DataFrame(rows, columns=["model", "sweep", "setting", "value"], dtype=str)


def _make_recipe(name: str, values: dict[str, Any], spec: CompareSpec, run: int) -> Recipe:
    settings = {key: value for key, value in values.items() if key not in ("model", "features")}
    if not isinstance(features := values.get("features", spec.features), str | None):
        raise SettingError(f'The variant {name} has features = {features!r}. Write them as text, as in "base,+rsi".')
    try:
        make_learner(values["model"], settings)
    except SettingError as error:
        raise SettingError(f"In the variant {name}: {error}") from error
    return Recipe(values["model"], settings, features, (spec.seed + run) % 2**31)


def list_recipes(spec: CompareSpec) -> dict[str, list[Recipe]]:
    """Return each name's runs. The nth run of every name has the same seed."""
    defined, runs = resolve_variants(spec.variants, spec.model_settings), {}
    for chosen in spec.names:
        values = dict(defined.get(chosen) or {"model": chosen, **spec.model_settings.get(chosen, {})})
        for name, points in _expand(chosen, values, spec.seed).items():
            repeated = points if name == NAIVE else points * spec.seeds
            runs[name] = [_make_recipe(name, point, spec, run) for run, point in enumerate(repeated)]
    if (count := sum(map(len, runs.values()))) > MOST_RUNS:
        raise SettingError(f"This is {count:,} runs, and the limit is {MOST_RUNS:,}. Use fewer variants or --seeds.")
    return runs
