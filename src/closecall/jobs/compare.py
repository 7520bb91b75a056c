"""Score models, their variants and other tools' forecasts against the last close, walking forward."""

import json
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from closecall.core.errors import unknown
from closecall.core.parallel import parallel_map, workers
from closecall.data.bars import Bars
from closecall.evaluation.factor_effect import factor_effects
from closecall.evaluation.fit_cache import FitCache
from closecall.evaluation.metrics import score
from closecall.evaluation.predictions import by_stock
from closecall.evaluation.repeats import summarise
from closecall.evaluation.walk_forward import Walk, check_learners, walk_forward
from closecall.forecasters.learner import Learner
from closecall.forecasters.registry import NAIVE
from closecall.jobs.factors import with_twins
from closecall.jobs.outside import on_shared_dates, outside_predictions, spec_around
from closecall.jobs.plan import Plan, plan
from closecall.jobs.plugins import plugin_digest
from closecall.jobs.spec import COMPARE_ONLY, Spec
from closecall.jobs.variants import Experiment, Recipe, chosen_names, recipes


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
    return with_twins(walk, *arguments) if batch.run == 0 else walk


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


def run_compare(spec: Spec, stocks: list[Bars], cache: Path | None = None) -> Experiment:
    """With variants or seeds, finished fits are kept in the folder `cache`, and are not made again."""
    runs = recipes(spec)
    runs.setdefault(NAIVE, [Recipe(NAIVE, {}, None, spec.seed)])
    outside = outside_predictions(spec, stocks, taken=list(runs))
    order = [*(name for name in runs if name != NAIVE), *outside["model"].unique(), NAIVE]
    if (baseline := spec.baseline or NAIVE) not in order:
        raise unknown("baseline", baseline, order)
    plain = tuple(name for name in chosen_names(spec) if name not in spec.variants) or (NAIVE,)
    own_options = {name: getattr(spec, name) for name in COMPARE_ONLY}
    if isinstance(spec.predictions, pd.DataFrame):
        # A path that does not exist, so that a repeat from run.toml cannot quietly go without it.
        own_options["predictions"] = "(a DataFrame)"
    cleared = {name: Spec.model_fields[name].get_default(call_default_factory=True) for name in COMPARE_ONLY}
    base = plan(spec_around(spec, outside).model_copy(update=cleared | {"models": plain}), stocks)
    batches, is_experiment = _batches(base, runs, stocks), bool(spec.variants or spec.baseline or spec.seeds > 1)

    with workers(spec.jobs, spec.ray):
        kept = FitCache(cache, plugin_digest(spec.plugins)) if cache and is_experiment else None
        walks = parallel_map(partial(_walk, kept), batches)
    by_run = [
        _joined([walk for batch, walk in zip(batches, walks, strict=True) if batch.run == run], order)
        for run in range(max(map(len, runs.values())))
    ]
    if len(outside):
        by_run[0] = _joined([by_run[0], replace(by_run[0], predictions=outside, history=by_run[0].history[:0])], order)
        by_run = [
            replace(walk, predictions=on_shared_dates(walk.predictions, by_run[0].predictions)) for walk in by_run
        ]

    settings = {name: values for name, values in spec.settings.items() if name in spec.variants} | base.spec.settings
    filled = base.spec.model_copy(update=own_options | {"models": chosen_names(spec), "settings": settings})
    first = replace(base, spec=filled).scored(by_run[0])
    experiment = Experiment(**vars(first) | {"factor_effects": factor_effects(first.predictions)})
    if not is_experiment:
        return experiment
    scores = [first.metrics, *(score(walk.predictions, walk.fit_seconds) for walk in by_run[1:])]
    table = pd.concat([_described(runs, run, metrics) for run, metrics in enumerate(scores)], ignore_index=True)
    everything = pd.concat([walk.predictions.assign(run=run) for run, walk in enumerate(by_run)], ignore_index=True)
    return replace(experiment, runs=table, all_predictions=everything, variants=summarise(table, everything, baseline))
