"""Score models, their variants and other tools' forecasts against the last close, walking forward."""

import json
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from closecall.core.errors import SettingError, reject_name
from closecall.core.parallel import parallel_map, use_workers
from closecall.data.bars import Bars
from closecall.evaluation.factor_effect import WITHOUT, factor_effects
from closecall.evaluation.fit_cache import FitCache
from closecall.evaluation.metrics import score
from closecall.evaluation.predictions import by_stock
from closecall.evaluation.repeated_runs import summarise
from closecall.evaluation.walk_forward import Walk, check_learners, walk_forward
from closecall.forecasters.learner import Learner
from closecall.forecasters.registry import NAIVE
from closecall.jobs.compare_spec import CompareSpec
from closecall.jobs.factors import with_twins
from closecall.jobs.outside_forecasts import on_shared_dates, outside_predictions, spec_around
from closecall.jobs.plan import Plan, plan
from closecall.jobs.plugins import plugin_digest
from closecall.jobs.spec import A_DATAFRAME, Spec
from closecall.jobs.variants import Experiment, Recipe, recipes


@dataclass(frozen=True)
class _Batch:
    """The models that share their inputs and their place among a name's runs, and so their seed."""

    plan: Plan
    run: int
    seed: int
    learners: dict[str, Learner[Any]]


def _batches(base: Plan, runs: dict[str, list[Recipe]], stocks: list[Bars]) -> list[_Batch]:
    plans, batches = {base.spec.features: base}, dict[tuple[str | None, int], _Batch]()
    for name, own in runs.items():
        for run, recipe in enumerate(own):
            features = recipe.features or base.spec.features
            if features not in plans:
                plans[features] = plan(base.spec.model_copy(update={"features": features}), stocks)
            batch = batches.setdefault((features, run), _Batch(plans[features], run, recipe.seed, {}))
            batch.learners[name] = batch.plan.learner(recipe.model, recipe.settings)
    for batch in batches.values():
        check_learners(batch.learners, batch.plan.data, base.refits[0])
    return list(batches.values())


def _walk(cache: FitCache | None, batch: _Batch) -> Walk:
    arguments = batch.learners, batch.plan.data, batch.plan.refits, batch.seed
    walk = walk_forward(*arguments, cache=cache)
    return with_twins(walk, *arguments, cache=cache) if batch.run == 0 else walk


def _joined(walks: list[Walk], order: list[str]) -> Walk:
    table = pd.concat([walk.predictions for walk in walks], ignore_index=True)
    place = table["model"].map({name: index for index, name in enumerate(order)})
    return Walk(
        by_stock([table.iloc[np.argsort(place, kind="stable")]]),
        pd.concat([walk.history for walk in walks if len(walk.history)] or [walks[0].history], ignore_index=True),
        {name: seconds for walk in walks for name, seconds in walk.fit_seconds.items()},
        {name: latest for walk in walks for name, latest in walk.latest.items()},
    )


def _described(runs: dict[str, list[Recipe]], run: int, metrics: pd.DataFrame) -> pd.DataFrame:
    own = {name: each[run] for name, each in runs.items() if run < len(each)}
    return metrics.assign(
        run=run,
        seed=metrics["model"].map({name: recipe.seed for name, recipe in own.items()}),
        settings=metrics["model"].map({name: json.dumps(recipe.settings) for name, recipe in own.items()}),
    )


def _check_twins(batches: list[_Batch], names: list[str]) -> None:
    twins = (name + WITHOUT for batch in batches if batch.plan.stocks[0].factors for name in batch.learners)
    if taken := next((twin for twin in twins if twin in names), None):
        raise SettingError(
            f"{taken} is the name that closecall gives {taken.removesuffix(WITHOUT)} when it trains it without "
            "the factors, as it does by itself. Remove yours, or rename it."
        )


def _recorded(spec: CompareSpec, planned: Spec) -> Spec:
    """For run.toml: the plan's filled spec, with the variants that it did not plan."""
    settings = {name: values for name, values in spec.settings.items() if name in spec.variants} | planned.settings
    predictions = A_DATAFRAME if isinstance(spec.predictions, pd.DataFrame) else spec.predictions
    return planned.model_copy(update={"models": spec.names, "settings": settings, "predictions": predictions})


def _by_run(batches: list[_Batch], walks: list[Walk], outside: pd.DataFrame, order: list[str]) -> list[Walk]:
    """Every name's nth run in one walk. Outside forecasts join the first, and narrow all to their dates."""
    runs: dict[int, list[Walk]] = {}
    for batch, walk in zip(batches, walks, strict=True):
        runs.setdefault(batch.run, []).append(walk)
    if outside.empty:
        return [_joined(each, order) for each in runs.values()]
    runs[0].append(Walk(outside, walks[0].history[:0], {}, {}))
    joined = [_joined(each, order) for each in runs.values()]
    return [replace(walk, predictions=on_shared_dates(walk.predictions, joined[0].predictions)) for walk in joined]


def run_compare(spec: CompareSpec, stocks: list[Bars], cache: Path | None = None) -> Experiment:
    """With variants or seeds, finished fits are kept in the folder `cache`, and are not made again."""
    runs = recipes(spec)
    runs.setdefault(NAIVE, [Recipe(NAIVE, {}, None, spec.seed)])
    outside = outside_predictions(spec, stocks, taken=list(runs))
    order = [*(name for name in runs if name != NAIVE), *outside["model"].unique(), NAIVE]
    if (baseline := spec.baseline or NAIVE) not in order:
        raise reject_name("baseline", baseline, order)
    plain = tuple(name for name in spec.names if name not in spec.variants) or (NAIVE,)
    base = plan(spec_around(spec, outside).model_copy(update={"models": plain}), stocks)
    batches = _batches(base, runs, stocks)
    _check_twins(batches, order)

    with use_workers(spec.jobs, spec.ray):
        kept = FitCache(cache, plugin_digest(spec.plugins)) if cache and spec.is_experiment else None
        by_run = _by_run(batches, parallel_map(partial(_walk, kept), batches), outside, order)
    first = replace(base, spec=_recorded(spec, base.spec)).scored(by_run[0])
    experiment = Experiment(**vars(first) | {"factor_effects": factor_effects(first.predictions)})
    if not spec.is_experiment:
        return experiment
    scores = [first.metrics, *(score(walk.predictions, walk.fit_seconds) for walk in by_run[1:])]
    table = pd.concat([_described(runs, run, metrics) for run, metrics in enumerate(scores)], ignore_index=True)
    everything = pd.concat([walk.predictions.assign(run=run) for run, walk in enumerate(by_run)], ignore_index=True)
    return replace(experiment, runs=table, all_predictions=everything, variants=summarise(table, everything, baseline))
