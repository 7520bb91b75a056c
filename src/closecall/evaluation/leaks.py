"""Finding gains that are too large to believe, and the user's inputs that give them."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from closecall.data.bars import FACTOR
from closecall.evaluation.caveats import BELIEVABLE_SKILL, Reliance
from closecall.evaluation.fit_cache import FitCache
from closecall.evaluation.importance import measure_importance
from closecall.evaluation.metrics import BETTER, score
from closecall.evaluation.ranking import score_days, tabulate_scores
from closecall.evaluation.walk_forward import walk_forward
from closecall.features.dataset import Dataset
from closecall.features.factors import parse_factor_name
from closecall.features.names import OWN
from closecall.forecasters.forecaster import fit_forecaster
from closecall.forecasters.learner import Learner

# About twice what closecall finds on real stocks.
_BELIEVABLE_RANK_IC = 0.2
# An input is named if the model loses this share of what it loses without the most useful one.
_CULPRIT = 0.25


def list_outside(inputs: Sequence[str]) -> list[str]:
    return [name for name in inputs if name.startswith((OWN, FACTOR))]


def name_inputs(inputs: Sequence[str]) -> tuple[str, ...]:
    """Return outside inputs as the user knows them, each column or factor once."""
    names = (name.removeprefix(OWN) if name.startswith(OWN) else parse_factor_name(name) for name in inputs)
    return tuple(dict.fromkeys(names))


def select_incredible(metrics: pd.DataFrame, model: str) -> pd.DataFrame:
    """Return a model's scores that are too good, for one stock that won or over the whole list."""
    own = metrics[metrics["model"] == model]
    overall = own.groupby("horizon")["skill"].transform("mean")
    return own[(own["skill"] > BELIEVABLE_SKILL) & ((own["verdict"] == BETTER) | (overall > BELIEVABLE_SKILL))]


def audit_inputs(
    learners: Mapping[str, Learner[Any]],
    data: Dataset,
    refits: list[np.datetime64],
    seed: int,
    metrics: pd.DataFrame,
    cache: FitCache | None = None,
) -> dict[str, Reliance]:
    """Say what each forecasting model rests on."""

    def index(scores: pd.DataFrame) -> pd.Series:
        return scores.set_index(["symbol", "horizon"])["skill"]

    def rescore(twin: Mapping[str, Learner[Any]], plain: Dataset) -> pd.Series:
        return index(score(walk_forward(twin, plain, refits, seed, cache=cache).predictions, {}))

    incredible = (
        {name: index(select_incredible(metrics, name)) for name in learners} if list_outside(data.names) else {}
    )
    return _audit(learners, data, refits[-1], seed, incredible, rescore, BELIEVABLE_SKILL)


def audit_ranking(
    learners: Mapping[str, Learner[Any]],
    data: Dataset,
    refits: list[np.datetime64],
    seed: int,
    metrics: pd.DataFrame,
) -> dict[str, Reliance]:
    """Say what each ranking model rests on."""

    def rescore(twin: Mapping[str, Learner[Any]], plain: Dataset) -> pd.Series:
        scores = walk_forward(twin, plain, refits, seed, tabulate_scores).predictions
        return score_days(scores).groupby("model")["rank_ic"].mean()

    found = metrics.set_index("model")["rank_ic"]
    incredible = {name: found[[name]][lambda own: own > _BELIEVABLE_RANK_IC] for name in learners}
    return _audit(learners, data, refits[-1], seed, incredible, rescore, _BELIEVABLE_RANK_IC)


def _audit(
    learners: Mapping[str, Learner[Any]],
    data: Dataset,
    last_refit: np.datetime64,
    seed: int,
    incredible: Mapping[str, pd.Series],
    rescore: Callable[[Mapping[str, Learner[Any]], Dataset], pd.Series],
    believable: float,
) -> dict[str, Reliance]:
    """A model with `incredible` scores is trained again without the user's inputs, to see if the gain goes."""
    outside, found = list_outside(data.names), {}
    plain = [name for name in data.names if name not in outside]
    for name, learner in learners.items():
        if not (outside and learner.reads_inputs):
            continue
        found[name] = Reliance(name_inputs(outside))
        if len(scores := incredible[name]):
            left = rescore({name: learner}, data.select_inputs(plain)).reindex(scores.index) if plain else 0
            if (scores - left > np.minimum(believable, scores / 2)).any():
                found[name] = Reliance(_find_culprits(name, learner, data, last_refit, seed), is_suspect=True)
    return found


def _find_culprits(name: str, learner: Learner[Any], data: Dataset, refit: np.datetime64, seed: int) -> tuple[str, ...]:
    """Name the outside inputs that a fit leans on most after its training."""
    outside = list_outside(data.names)
    if len(name_inputs(outside)) > 1:
        worth = measure_importance(fit_forecaster(name, learner, data.until(refit), seed), data, seed, outside)
        outside = list(worth[worth >= _CULPRIT * worth.max()].sort_values(ascending=False).index) or outside
    return name_inputs(outside)
