"""Search a model's settings on validation rows, then score the winner once on dates that the search never saw."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from closecall.core.errors import SettingError
from closecall.core.parallel import count_workers, use_workers
from closecall.core.splits import format_date
from closecall.data.bars import Bars
from closecall.evaluation.walk_forward import check_learners, inputs_at, walk_forward
from closecall.forecasters.registry import NAIVE, Model, find_model, make_learner
from closecall.jobs.plan import Plan, plan
from closecall.jobs.result import Run
from closecall.jobs.tune_spec import DEFAULT_TRIALS, TuneSpec
from closecall.search import summary
from closecall.search.methods import Method
from closecall.search.objective import ValidationLoss
from closecall.search.rounds import Budget, run_search, run_trial
from closecall.search.space import EXAMPLE, Point, get_default_space, make_distributions, parse_space
from closecall.search.store import Store, open_store
from closecall.search.trials import Proposal

_MOST_PACED = 10_000


@dataclass(frozen=True)
class Tuning:
    spec: TuneSpec  # with every default filled in, and the trials that were run as its budget
    method: Method
    trials: pd.DataFrame
    # The winner's number in `trials`, and all its settings.
    best_trial: int
    best_settings: dict[str, Any]
    untuned_settings: dict[str, Any]
    importance: dict[str, float]
    # The first and the last date that trials were scored on.
    validation: tuple[str, str]
    # The winner under the model's name, beside the untuned model and the last close.
    run: Run


def _model(spec: TuneSpec) -> Model:
    if len(spec.models) > 1:
        raise SettingError(f"tune takes one model, not {', '.join(spec.models)}. Pick one with --model.")
    return find_model(spec.models[0])


def _space(spec: TuneSpec, model: Model) -> dict[str, Any]:
    pinned = spec.settings.get(model.name, {})
    own = {name: values for name, values in get_default_space(model).items() if name not in pinned}
    space = parse_space(model, own if spec.space is None else spec.space)
    if not space and not model.settings.model_fields:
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


def _data_digest(planned: Plan) -> str:
    data, digest = planned.data, hashlib.sha256()
    for values in (data.stock, data.dates, data.close, data.returns, data.matrix):
        digest.update(pd.util.hash_array(values.ravel()).tobytes())
    first, last = format_date(data.dates.min()), format_date(data.dates.max())
    return f"{len(data):,} bars from {first} to {last}, {digest.hexdigest()[:12]}"


def _identity(spec: TuneSpec, planned: Plan, space: dict[str, Any], objective: ValidationLoss) -> dict[str, Any]:
    """What must not change while a search goes on, by the names that a refusal gives."""
    return {
        "model": objective.model.name,
        "search": spec.search + " --literal" * spec.literal + f" --particles {spec.particles}" * bool(spec.particles),
        "space": space,
        "settings": dict(objective.fixed),
        "features": planned.spec.features,
        "horizon": planned.data.horizon,
        "data": _data_digest(planned),
        "last date before the test": format_date(planned.refits[0]),
        "seed": spec.seed,
    }


def _paced_for(spec: TuneSpec, store: Store, objective: ValidationLoss) -> int:
    """A search keeps the layout that it began with. For a budget in minutes, one timed fit gives the trials."""
    if saved := store.recall("paced_for"):
        return int(saved)
    trials = spec.paced_for or spec.trials or DEFAULT_TRIALS
    if spec.minutes and not spec.paced_for and spec.search not in ("random", "bayes"):
        seconds = run_trial(objective, Proposal({})).seconds
        store.remember("seconds", seconds)
        trials = int(min(max(60 * spec.minutes * count_workers() / (seconds + 0.01), 1), spec.trials or _MOST_PACED))
    store.remember("paced_for", trials)
    return trials


def run_tune(spec: TuneSpec, stocks: list[Bars], folder: Path | None = None, *, fresh: bool = False) -> Tuning:
    """With a `folder`, the search is saved there as it goes, and goes on from what is there."""
    model = _model(spec)
    space, planned = _space(spec, model), plan(spec, stocks)
    untuned, refit = planned.learners[model.name], planned.refits[0]
    # The search must not end in an error that could have been given now.
    check_learners(planned.learners, planned.data, refit)
    unsearched = {name: value for name, value in untuned.settings.model_dump().items() if name not in space}
    # Otherwise shared steps make a forecast read more bars than its window, and windows would not compare.
    forced: Point = {"within_window": True} if "window" in space and "within_window" in unsearched else {}
    caps = {"seeds": spec.trial_seeds, "patience": spec.trial_patience}
    lighter = {name: min(cap, unsearched[name]) for name, cap in caps.items() if name in unsearched}

    with use_workers(spec.jobs, spec.ray):
        past = planned.data.until(refit).select_inputs(inputs_at(planned.data, spec.seed, refit))
        objective = ValidationLoss(model, unsearched | forced | lighter, past, spec.seed)
        with open_store(folder, _identity(spec, planned, space, objective), fresh=fresh) as store:
            paced_for = _paced_for(spec, store, objective)
            method = Method(spec.search, make_distributions(space), paced_for, spec.seed, spec.particles, spec.literal)
            unasked = None if spec.minutes else method.most_trials or DEFAULT_TRIALS
            run_search(store, method, objective, Budget(spec.trials or unasked, spec.minutes))
        best = summary.find_best_trial(store)
        winner = make_learner(model.name, unsearched | forced | best.params)
        learners = {model.name: winner, f"{model.name}-untuned": untuned, NAIVE: planned.learners[NAIVE]}
        walk = walk_forward(learners, planned.data, planned.refits, spec.seed)

    trials = summary.tabulate_trials(store, objective.loss(0.0))
    filled = {"space": space, "trials": len(trials), "minutes": None, "paced_for": paced_for}
    spec = TuneSpec(**dict(planned.spec) | filled | {"settings": {model.name: unsearched}})
    targets = past.dates[past.ahead[objective.rows]]
    return Tuning(
        spec,
        method,
        trials,
        best.number + 1,
        winner.settings.model_dump(),
        untuned.settings.model_dump(),
        summary.compute_importance(store),
        (format_date(targets.min()), format_date(targets.max())),
        replace(planned, spec=spec).scored(walk),
    )
