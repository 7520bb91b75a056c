"""Search a model's settings on validation rows, then score the winner once on dates that the search never saw."""

import hashlib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from closecall.commands.common.config import read_space_file
from closecall.commands.common.function import command
from closecall.commands.common.output import check_output
from closecall.commands.common.plan import Workload, prepare
from closecall.commands.common.plugins import hash_plugins
from closecall.commands.common.stocks import read_stocks
from closecall.commands.tune.result import TuneResult
from closecall.commands.tune.spec import DEFAULT_TRIALS, TuneSpec
from closecall.core.errors import SettingError, reject_name
from closecall.core.parallel import count_workers, use_workers
from closecall.core.splits import format_date
from closecall.data.bars import Bars
from closecall.evaluation.walk_forward import check_learners, check_length, choose_fold_inputs, walk_forward
from closecall.features.dataset import Dataset
from closecall.forecasters.registry import NAIVE, Model, find_model, make_learner
from closecall.search import summary
from closecall.search.methods import NAMES, SWARMS, Method
from closecall.search.objective import ValidationLoss
from closecall.search.rounds import Budget, run_search, run_trial
from closecall.search.space import EXAMPLE, Point, get_default_space, list_ranges, make_distributions, parse_space
from closecall.search.store import Store, open_store
from closecall.search.trials import Proposal

_MOST_PACED = 10_000


@command(TuneSpec)
def tune(spec: TuneSpec) -> TuneResult:
    """Returns:
        A TuneResult, whose `best` has the winner's settings.

    Example:
        >>> import closecall
        >>> from arch.data import sp500
        >>> space = {"window": [5, 10], "alpha": {"low": 0.1, "high": 100, "log": True}}
        >>> result = closecall.tune(sp500.load(), "ridge", space=space, trials=4, start="2016-01-01")
        >>> len(result.trials)
        4
    """
    check_output(spec, spec.out)
    return run_tuning(spec, read_stocks(spec), lambda _: Path(spec.out) if spec.out else None)


def _check(spec: TuneSpec, search: str) -> None:
    if len(spec.models) > 1:
        raise SettingError(f"tune takes one model, not {', '.join(spec.models)}. Pick one with --model.")
    if search not in NAMES:
        raise reject_name("search", spec.search, NAMES)
    if spec.literal and search != "dmpso":
        raise SettingError(f"--literal is a form of dmpso, not of {search}. Drop it.")
    if spec.particles and search not in SWARMS:
        raise SettingError(f"--particles sizes a swarm, and {search} has none. Drop it.")


def read_space(spec: TuneSpec, model: Model) -> dict[str, Any]:
    pinned, given = spec.model_settings.get(model.name, {}), spec.space
    given = read_space_file(Path(given)) if isinstance(given, str) else given
    own = {name: values for name, values in get_default_space(model).items() if name not in pinned}
    space = parse_space(model, own if given is None else given)
    if not space and not model.space and set(model.settings.model_fields) <= {"weights"}:
        raise SettingError(f"{model.name} has no settings to search. Choose another --model, or use compare.")
    if not space:
        raise SettingError(
            f"No setting of {model.name} is left to search. Give a --space with lines such as {EXAMPLE}."
        )
    if both := space.keys() & pinned.keys():
        raise SettingError(f"{min(both)} is both searched and fixed. Take it out of the space, or out of the settings.")
    if "validation" in space:
        raise SettingError(
            "The space has validation, which would score each trial on different rows. Fix it with --set instead."
        )
    return space


def _describe_data(data: Dataset) -> str:
    digest = hashlib.sha256()
    for values in (data.stock, data.dates, data.close, data.returns, data.matrix):
        digest.update(pd.util.hash_array(values.ravel()).tobytes())
    first, last = format_date(data.dates.min()), format_date(data.dates.max())
    return f"{len(data):,} bars from {first} to {last}, {digest.hexdigest()[:12]}"


def _identify(spec: TuneSpec, work: Workload, space: dict[str, Any], objective: ValidationLoss) -> dict[str, Any]:
    """Return what must not change while a search goes on, by the names that a refusal gives."""
    literal, particles = (
        " --literal" if spec.literal else "",
        f" --particles {spec.particles}" if spec.particles else "",
    )
    return {
        "model": objective.model.name,
        "search": spec.search.lower() + literal + particles,
        "space": space,
        "settings": dict(objective.fixed),
        "features": work.plan.features,
        "horizon": work.plan.horizon,
        "data": _describe_data(work.data),
        "last date before the test": format_date(work.refits[0]),
        "seed": spec.seed,
        "code of the plugins": hash_plugins(spec.plugins)[:12] if spec.plugins else "",
    }


def _choose_pace(spec: TuneSpec, store: Store, objective: ValidationLoss) -> int:
    """A search keeps the layout that it began with. For a budget in minutes, one timed fit gives the trials."""
    if saved := store.recall("paced_for"):
        return int(saved)
    trials = spec.paced_for or spec.trials or DEFAULT_TRIALS
    if spec.minutes and not spec.paced_for and spec.search.lower() not in ("random", "bayes"):
        seconds = run_trial(objective, Proposal({})).seconds
        store.remember("seconds", seconds)
        trials = int(min(max(60 * spec.minutes * count_workers() / (seconds + 0.01), 1), spec.trials or _MOST_PACED))
    store.remember("paced_for", trials)
    return trials


def run_tuning(spec: TuneSpec, stocks: list[Bars], locate: Callable[[dict[str, Any]], Path | None]) -> TuneResult:
    """`locate` gives the folder for a search of some identity. It is saved there, and goes on from what is there."""
    _check(spec, search := spec.search.lower())
    model = find_model(spec.models[0])
    space, work = read_space(spec, model), prepare(spec, stocks)
    untuned, refit = work.learners[model.name], work.refits[0]
    # The search must not end in an error that could have been given now.
    check_length(work.data.until(refit), refit)
    check_learners(work.learners, work.data, refit)
    unsearched = {name: value for name, value in untuned.settings.model_dump().items() if name not in space}
    # Otherwise shared steps make a forecast read more bars than its window, and windows would not compare.
    forced: Point = {"within_window": True} if "window" in space and "within_window" in unsearched else {}
    caps = {"seeds": spec.trial_seeds, "patience": spec.trial_patience}
    lighter = {name: min(cap, unsearched[name]) for name, cap in caps.items() if name in unsearched}

    with use_workers(spec.jobs, spec.ray):
        past = work.data.until(refit).select_inputs(choose_fold_inputs(work.data, spec.seed, refit))
        objective = ValidationLoss(model, unsearched | forced | lighter, past, spec.seed, list_ranges(space))
        identity = _identify(spec, work, space, objective)
        with open_store(locate(identity), identity, fresh=spec.fresh) as store:
            paced_for = _choose_pace(spec, store, objective)
            method = Method(search, make_distributions(space), paced_for, spec.seed, spec.particles, spec.literal)
            unasked = None if spec.minutes else method.most_trials or DEFAULT_TRIALS
            run_search(store, method, objective, Budget(spec.trials or unasked, spec.minutes))
        best = summary.find_best_trial(store)
        winner = make_learner(model.name, unsearched | forced | best.params)
        learners = {model.name: winner, f"{model.name}-untuned": untuned, NAIVE: work.learners[NAIVE]}
        walk = walk_forward(learners, work.data, work.refits, spec.seed)
        evaluation = replace(work, learners=learners).evaluate(walk, spec.seed)

    targets = past.dates[past.ahead[objective.rows]]
    return TuneResult(
        spec=spec,
        stocks=work.stocks,
        plan=replace(work.plan, settings={model.name: unsearched}),
        evaluation=evaluation,
        method=method,
        space=space,
        trials=summary.tabulate_trials(store, objective.loss(0.0)),
        best_trial=best.number + 1,
        best=winner.settings.model_dump(),
        untuned=untuned.settings.model_dump(),
        importance=pd.Series(summary.compute_importance(store), dtype=float, name="importance"),
        validation=(format_date(targets.min()), format_date(targets.max())),
    )
