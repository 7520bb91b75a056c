"""Score models, their variants and other tools' forecasts against the last close, walking forward."""

import json
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from closecall.commands.common.factors import add_twins, find_covered_test
from closecall.commands.common.function import command
from closecall.commands.common.output import FIT_CACHE, check_output
from closecall.commands.common.plan import Workload, prepare, size_learner
from closecall.commands.common.plugins import hash_plugins
from closecall.commands.common.stocks import read_stocks
from closecall.commands.compare.outside_forecasts import adapt_spec, keep_shared_dates, load_outside_forecasts
from closecall.commands.compare.result import CompareResult
from closecall.commands.compare.spec import MATRIX, CompareSpec
from closecall.commands.compare.variants import Recipe, list_points, list_recipes
from closecall.core.errors import SettingError, reject_name
from closecall.core.parallel import parallel_map, use_workers
from closecall.data.bars import FACTOR, Bars
from closecall.evaluation.caveats import OUTSIDE, Reliance, mark_reliance
from closecall.evaluation.factor_effect import WITHOUT
from closecall.evaluation.fit_cache import FitCache
from closecall.evaluation.leaks import audit_inputs, select_incredible
from closecall.evaluation.metrics import score
from closecall.evaluation.predictions import concat_by_stock
from closecall.evaluation.repeated_runs import summarize_runs
from closecall.evaluation.walk_forward import Walk, check_learners, walk_forward
from closecall.features.matrix import tabulate_matrix
from closecall.forecasters.learner import VALIDATION_SHARE, Learner
from closecall.forecasters.registry import NAIVE


@dataclass(frozen=True)
class _Batch:
    """The models that share their inputs and their place among a name's runs, and so their seed."""

    work: Workload
    run: int
    seed: int
    learners: dict[str, Learner[Any]]


@command(CompareSpec)
def compare(spec: CompareSpec) -> CompareResult:
    """Returns:
        A CompareResult, whose `metrics` table has each model's scores and verdict.

    Example:
        >>> import closecall
        >>> from arch.data import sp500
        >>> result = closecall.compare(sp500.load(), ["ridge", "drift"], start="2016-01-01")
        >>> result.metrics["model"].tolist()
        ['ridge', 'drift', 'naive']
    """
    check_output(spec, spec.out, (*spec.FILES, MATRIX) if spec.matrix else spec.FILES)
    stocks = read_stocks(spec)
    if spec.end or spec.test_start or spec.refit_dates or not (covered := find_covered_test(stocks)):
        return run_comparison(spec, stocks)
    spec = replace(spec, test_start=covered[0], end=covered[1])
    cut = (replace(bars, frame=bars.frame.loc[: str(spec.end)]) for bars in stocks)
    return run_comparison(spec, [bars for bars in cut if len(bars.frame)], is_cut_to_posts=True)


def run_comparison(spec: CompareSpec, stocks: list[Bars], *, is_cut_to_posts: bool = False) -> CompareResult:
    """With variants or seeds, finished fits are kept under `out`, and are not made again."""
    recipes = list_recipes(spec)
    recipes.setdefault(NAIVE, [Recipe(NAIVE, {}, None, spec.seed)])
    outside = load_outside_forecasts(spec, stocks, taken=list(recipes))
    order = [*(name for name in recipes if name != NAIVE), *outside["model"].unique(), NAIVE]
    if (baseline := spec.baseline or NAIVE) not in order:
        raise reject_name("baseline", baseline, order)
    if strangers := [name for name in spec.chart_models if name not in order]:
        raise reject_name("model", strangers[0], order)
    plain = tuple(name for name in spec.names if name not in spec.variants) or (NAIVE,)
    work, batches = _make_batches(replace(adapt_spec(spec, outside), models=plain), recipes, stocks)
    _check_twins(batches, order)

    with use_workers(spec.jobs, spec.ray):
        is_cached = spec.out and spec.is_experiment
        cache = FitCache(Path(spec.out or "", FIT_CACHE), hash_plugins(spec.plugins)) if is_cached else None
        walks = _group_by_run(batches, parallel_map(partial(_walk, cache), batches), outside, order)
        evaluation = work.evaluate(walks[0], spec.seed, partial(_audit, batches, outside, cache))
    variants, runs = pd.DataFrame(), pd.DataFrame()
    if spec.is_experiment:
        scores = [
            evaluation.metrics,
            *(mark_reliance(score(walk.predictions, walk.fit_seconds), evaluation.reliance) for walk in walks[1:]),
        ]
        runs = pd.concat([_label_run(recipes, run, metrics) for run, metrics in enumerate(scores)], ignore_index=True)
        every = pd.concat([walk.predictions.assign(run=run) for run, walk in enumerate(walks)], ignore_index=True)
        variants = mark_reliance(summarize_runs(runs, every, baseline), evaluation.reliance)
    settings = {name: values for name, values in spec.model_settings.items() if name in spec.variants}
    plan = replace(work.plan, models=spec.names, settings=settings | work.plan.settings)
    matrix = tabulate_matrix(work.data, work.refits, VALIDATION_SHARE) if spec.matrix else pd.DataFrame()
    return CompareResult(
        spec, work.stocks, plan, evaluation, variants, runs, list_points(spec), matrix, is_cut_to_posts
    )


def _make_batches(
    spec: CompareSpec, recipes: dict[str, list[Recipe]], stocks: list[Bars]
) -> tuple[Workload, list[_Batch]]:
    base = prepare(spec, stocks)
    works, batches = {base.plan.features: base}, dict[tuple[str, int], _Batch]()
    for name, own in recipes.items():
        for run, recipe in enumerate(own):
            if (features := recipe.features or base.plan.features) not in works:
                works[features] = prepare(replace(spec, features=features, refit_dates=base.plan.refit_dates), stocks)
            batch = batches.setdefault((features, run), _Batch(works[features], run, recipe.seed, {}))
            batch.learners[name] = size_learner(recipe.model, recipe.settings, batch.work.data, base.refits[0])
    for batch in batches.values():
        check_learners(batch.learners, batch.work.data, base.refits[0])
    return base, list(batches.values())


def _walk(cache: FitCache | None, batch: _Batch) -> Walk:
    arguments = batch.learners, batch.work.data, batch.work.refits, batch.seed
    walk = walk_forward(*arguments, cache=cache)
    return add_twins(walk, *arguments, cache=cache) if batch.run == 0 else walk


def _audit(
    batches: list[_Batch], outside: pd.DataFrame, cache: FitCache | None, metrics: pd.DataFrame
) -> dict[str, Reliance]:
    found = {
        name: Reliance((OUTSIDE,), len(select_incredible(metrics, name)) > 0) for name in outside["model"].unique()
    }
    for batch in (batch for batch in batches if batch.run == 0):
        data, refits = batch.work.data, batch.work.refits
        found |= audit_inputs(batch.learners, data, refits, batch.seed, metrics, cache)
        if batch.work.stocks[0].factors:
            twins = {name + WITHOUT: learner for name, learner in batch.learners.items()}
            plain = data.select_inputs([name for name in data.names if not name.startswith(FACTOR)])
            found |= audit_inputs(twins, plain, refits, batch.seed, metrics, cache)
    return found


def _join_walks(walks: list[Walk], order: list[str]) -> Walk:
    table = pd.concat([walk.predictions for walk in walks], ignore_index=True)
    place = table["model"].map({name: index for index, name in enumerate(order)})
    return Walk(
        concat_by_stock([table.iloc[np.argsort(place, kind="stable")]]),
        pd.concat([walk.history for walk in walks if len(walk.history)] or [walks[0].history], ignore_index=True),
        {name: seconds for walk in walks for name, seconds in walk.fit_seconds.items()},
        {name: latest for walk in walks for name, latest in walk.latest.items()},
    )


def _label_run(runs: dict[str, list[Recipe]], run: int, metrics: pd.DataFrame) -> pd.DataFrame:
    own = {name: each[run] for name, each in runs.items() if run < len(each)}
    return metrics.assign(
        run=run,
        seed=metrics["model"].map({name: recipe.seed for name, recipe in own.items()}),
        settings=metrics["model"].map({name: json.dumps(recipe.settings) for name, recipe in own.items()}),
    )


def _check_twins(batches: list[_Batch], names: list[str]) -> None:
    twins = (name + WITHOUT for batch in batches if batch.work.stocks[0].factors for name in batch.learners)
    if taken := next((twin for twin in twins if twin in names), None):
        raise SettingError(
            f"{taken} is the name that closecall gives {taken.removesuffix(WITHOUT)} when it trains it without "
            "the factors, as it does by itself. Remove yours, or rename it."
        )


def _group_by_run(batches: list[_Batch], walks: list[Walk], outside: pd.DataFrame, order: list[str]) -> list[Walk]:
    """Put every name's nth run in one walk. Outside forecasts join the first, and narrow all to their dates."""
    runs: dict[int, list[Walk]] = {}
    for batch, walk in zip(batches, walks, strict=True):
        runs.setdefault(batch.run, []).append(walk)
    if outside.empty:
        return [_join_walks(each, order) for each in runs.values()]
    runs[0].append(Walk(outside, walks[0].history[:0], {}, {}))
    joined = [_join_walks(each, order) for each in runs.values()]
    return [replace(walk, predictions=keep_shared_dates(walk.predictions, joined[0].predictions)) for walk in joined]
