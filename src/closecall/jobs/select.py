"""Let the committee choose before each fold, and score one model with its choice and without."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field

from closecall.core.errors import SettingError
from closecall.core.parallel import parallel_map, use_workers
from closecall.core.settings import Settings, split_list
from closecall.data.bars import Bars
from closecall.evaluation.difference import Difference, difference
from closecall.evaluation.importance import contributions
from closecall.evaluation.walk_forward import check_learners, walk_forward
from closecall.features.catalogue import COMMITTEE, OWN
from closecall.features.dataset import Dataset
from closecall.features.selection.committee import Rule, vote
from closecall.forecasters.forecaster import fit_forecaster
from closecall.forecasters.learner import Fit, Learner, Prediction, State
from closecall.jobs.plan import Plan, plan
from closecall.jobs.result import Run
from closecall.jobs.spec import Spec


class SelectSpec(Spec):
    # Trees are quick, and can use an input whose effect is no straight line.
    models: tuple[str, ...] = ("lightgbm",)
    folds: int = Field(3, ge=1, le=1000)
    rule: Rule = "evidence"


@dataclass(frozen=True)
class Screening:
    run: Run
    # The first fold's vote, which has seen no test date, with each input's stability and contribution.
    votes: pd.DataFrame
    # Whether each input (row) was kept at each refit date (column).
    choices: pd.DataFrame
    # The model with the committee's inputs against the same with all.
    gain: Difference


@dataclass(frozen=True)
class _Restricted(Learner[Settings]):
    """A model that reads only the inputs chosen at the last date of its training bars."""

    model: Learner[Any]
    inputs: dict[np.datetime64, list[str]]

    def fit(self, data: Dataset, seed: int) -> Fit:
        return self.model.fit(data.select_inputs(self.inputs[data.dates.max()]), seed)

    def predict(self, state: State, data: Dataset, rows: np.ndarray) -> Prediction:
        return self.model.predict(state, data, rows)


def _candidates(spec: SelectSpec, stocks: list[Bars]) -> str:
    """By default every built-in input, and the file's own columns that a list with commas can name."""
    own = (name for bars in stocks for name in bars.own_columns if bars.frame[name].notna().any())
    named = [OWN + name for name in dict.fromkeys(own) if split_list(name) == [name]]
    features = spec.features or ",".join(["study4" if spec.rule == "study" else "all", *named])
    return features if COMMITTEE in split_list(features.lower()) else f"{features},{COMMITTEE}"


def _plan(spec: SelectSpec, stocks: list[Bars]) -> Plan:
    planned = plan(spec.model_copy(update={"features": _candidates(spec, stocks)}), stocks)
    name, *others = planned.spec.models
    if others or not planned.learners[name].reads_inputs:
        raise SettingError(
            f"select judges the inputs with one model that reads them, not with {', '.join([name, *others])}. "
            "Pick one with --model, such as lightgbm or ridge."
        )
    check_learners(planned.learners, planned.data, planned.refits[0])
    return planned


def _vote_at(data: Dataset, spec: SelectSpec, refit: np.datetime64) -> pd.DataFrame:
    return vote(data.until(refit), spec.seed, spec.rule)


def run_select(spec: SelectSpec, stocks: list[Bars]) -> Screening:
    planned = _plan(spec, stocks)
    data, refits = replace(planned.data, by_committee=False), planned.refits
    name = planned.spec.models[0]
    model, chosen = planned.learners[name], f"{name}+{COMMITTEE}"
    with use_workers(spec.jobs, spec.ray):
        votes = parallel_map(partial(_vote_at, data, spec), refits, "votes")
        choices = pd.DataFrame({refit: table["kept"] for refit, table in zip(refits, votes, strict=True)})
        inputs = {data.dates[data.dates <= refit].max(): list(choices.index[choices[refit]]) for refit in refits}
        learners = {chosen: _Restricted(model.settings, model, inputs), **planned.learners}
        run = planned.scored(walk_forward(learners, data, refits, spec.seed))
        worth = contributions(fit_forecaster(name, model, data.until(refits[0]), spec.seed), data, spec.seed)
    table = votes[0].assign(stability=choices.mean(axis=1), contribution=worth)
    table = table.sort_values(["kept", "votes"], ascending=False)
    return Screening(run, table, choices.loc[table.index], difference(run.predictions, chosen, name))
