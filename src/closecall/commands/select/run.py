"""Let the committee choose before each fold, and score one model with its choice and without."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from closecall.commands.common.function import command
from closecall.commands.common.output import check_output
from closecall.commands.common.plan import Workload, prepare
from closecall.commands.common.stocks import read_stocks
from closecall.commands.select.result import SelectResult
from closecall.commands.select.spec import SelectSpec
from closecall.core.errors import SettingError
from closecall.core.parallel import parallel_map, use_workers
from closecall.core.settings import Settings
from closecall.core.text import split_list
from closecall.data.bars import Bars
from closecall.evaluation.difference import compare_models
from closecall.evaluation.importance import measure_importance
from closecall.evaluation.leaks import audit_inputs
from closecall.evaluation.walk_forward import check_learners, walk_forward
from closecall.features.catalogue import COMMITTEE, OWN
from closecall.features.dataset import Dataset
from closecall.features.selection.committee import vote
from closecall.features.selection.scorers import SCORERS
from closecall.forecasters.forecaster import fit_forecaster
from closecall.forecasters.learner import Fit, Learner, Prediction, State


@dataclass(frozen=True)
class _Restricted(Learner[Settings]):
    """A model that reads only the inputs chosen at the last date of its training bars."""

    model: Learner[Any]
    inputs: dict[np.datetime64, list[str]]

    def fit(self, data: Dataset, seed: int) -> Fit:
        return self.model.fit(data.select_inputs(self.inputs[data.dates.max()]), seed)

    def predict(self, state: State, data: Dataset, rows: np.ndarray) -> Prediction:
        return self.model.predict(state, data, rows)


def _list_candidates(spec: SelectSpec, stocks: list[Bars]) -> str:
    """Offer, by default, every built-in input and the file's own columns that a list with commas can name."""
    own = (name for bars in stocks for name in bars.own_columns if bars.frame[name].notna().any())
    named = [OWN + name for name in dict.fromkeys(own) if split_list(name) == [name]]
    features = spec.features or ",".join(["study4" if spec.rule == "study" else "all", *named])
    return features if COMMITTEE in split_list(features.lower()) else f"{features},{COMMITTEE}"


def _prepare(spec: SelectSpec, stocks: list[Bars]) -> Workload:
    work = prepare(replace(spec, features=_list_candidates(spec, stocks)), stocks)
    name, *others = work.plan.models
    if others or not work.learners[name].reads_inputs:
        raise SettingError(
            f"select judges the inputs with one model that reads them, not with {', '.join([name, *others])}. "
            "Pick one with --model, such as lightgbm or ridge."
        )
    check_learners(work.learners, work.data, work.refits[0])
    return work


def _format_input(name: str, own_columns: list[str]) -> str:
    """Spell an input as briefly as `--features` allows. There, a user's column hides a built-in one."""
    if name in own_columns:
        return name.upper()
    bare = name.removeprefix(OWN)
    return name if bare.startswith(("+", "-")) or bare.lower() == COMMITTEE else bare


def _vote_at(data: Dataset, spec: SelectSpec, refit: np.datetime64) -> pd.DataFrame:
    return vote(data.until(refit), spec.seed, spec.rule)


@command(SelectSpec)
def select(spec: SelectSpec) -> SelectResult:
    """Returns:
        A SelectResult, whose `kept` lists the useful inputs.

    Example:
        >>> import closecall
        >>> from arch.data import sp500
        >>> result = closecall.select(sp500.load(), "ridge", features="base,rsi", start="2016-01-01")
        >>> forecast = closecall.forecast(sp500.load(), "ridge", features=result.kept)
    """
    check_output(spec, spec.out)
    work = _prepare(spec, read_stocks(spec))
    data, refits, name = replace(work.data, by_committee=False), work.refits, work.plan.models[0]
    model, chosen = work.learners[name], f"{name}+{COMMITTEE}"
    with use_workers(spec.jobs, spec.ray):
        votes = parallel_map(partial(_vote_at, data, spec), refits, "votes")
        choices = pd.DataFrame({refit: table["kept"] for refit, table in zip(refits, votes, strict=True)})
        inputs = {data.dates[data.dates <= refit].max(): list(choices.index[choices[refit]]) for refit in refits}
        learners = {chosen: _Restricted(model.settings, model, inputs), **work.learners}
        audit = partial(audit_inputs, {chosen: model, name: model}, data, refits, spec.seed)
        evaluation = work.evaluate(walk_forward(learners, data, refits, spec.seed), spec.seed, audit)
        fit = fit_forecaster(name, model, data.until(refits[0]), spec.seed)
        worth = measure_importance(fit, data, spec.seed, data.names)
    table = votes[0].assign(stability=choices.mean(axis=1), contribution=worth)
    table = table.sort_values(["kept", "votes"], ascending=False)
    own_columns = [column for bars in work.stocks for column in bars.own_columns]
    names = [_format_input(each, own_columns) for each in table.index]
    first = ["feature", "kept", "reason", "votes", *SCORERS, "stability", "contribution"]
    choices, table = choices.loc[table.index].set_axis(names), table.assign(feature=names).reset_index(drop=True)
    gain = compare_models(evaluation.predictions, chosen, name)
    return SelectResult(
        spec, work.stocks, work.plan, evaluation, table[[*first, *table.columns.drop(first)]], choices, gain
    )
