"""The feature committee of Huang, Zhong and Hu (2022): five methods grade every input, and vote."""

from typing import Literal

import numpy as np
import pandas as pd

from closecall.core.errors import DataError
from closecall.core.parallel import parallel_map
from closecall.data.bars import FACTOR
from closecall.features.dataset import Dataset
from closecall.features.names import OWN
from closecall.features.selection.effects import find_effects, squash, standardize
from closecall.features.selection.scorers import SCORERS

# `vote` keeps what wins the vote. `study` does too, but grades against the next close, not the return.
Rule = Literal["evidence", "vote", "study"]
WEAK = "weak"
GRADES = ("strong", "medium", WEAK)
MAJORITY = 3
# Why an input stays. Any other reason drops it.
KEEPS = ("voted", "confirmed", "overruled", "anchor", "fallback")

# The chance allowed that a useless input is kept, if it won the vote and if it lost.
_LEVEL_IF_VOTED, _LEVEL_IF_NOT = 0.04, 0.004
_MOST_ROWS = 30_000
# The series itself always stays. Models read its whole window, where they may find what no single term shows,
# and one that predicts the price cannot do without the price.
_ANCHORS = ("return", "close_raw")


def _score_inputs(data: Dataset, rows: np.ndarray, seed: int, rule: Rule) -> pd.DataFrame:
    values = data.matrix[rows].astype(float)
    if rule == "study":
        target = data.adjusted[data.ahead[rows, -1]]
        x = standardize(np.where(np.isnan(values), np.nanmean(values, axis=0), values))
    else:
        target = (data.future[rows, -1] / data.unit[rows, -1]).clip(-4, 4)
        x = standardize(np.column_stack([squash(column, np.arange(len(rows))) for column in values.T]))
    scores = parallel_map(lambda scorer: scorer(x, standardize(target), seed), SCORERS.values())
    return pd.DataFrame(dict(zip(SCORERS, scores, strict=True)), index=data.names)


def grade(scores: pd.DataFrame) -> pd.DataFrame:
    """Each scorer's top third is strong, its middle third medium and the rest weak.

    Ties share a grade, and a score of zero is always weak.
    """
    thirds = 3 * (scores.rank(ascending=False) - 1) // len(scores)
    return thirds.map(lambda third: GRADES[int(third)]).where(scores > 0, WEAK)


def _test_inputs(data: Dataset, rows: np.ndarray, voted: np.ndarray) -> np.ndarray:
    effects, names = find_effects(data, rows, np.where(voted, _LEVEL_IF_VOTED, _LEVEL_IF_NOT)), np.array(data.names)
    # Indicators retell the same bars, so each must add something. Outside data need only be informative.
    useful = effects.added | (effects.alone & np.array([name.startswith((OWN, FACTOR)) for name in data.names]))
    cases = {
        "confirmed": useful & voted,
        "overruled": useful,
        "anchor": np.isin(names, _ANCHORS),
        "redundant": effects.alone,
        "chance": voted,
    }
    return np.select(list(cases.values()), list(cases), "outvoted")


def vote(data: Dataset, seed: int, rule: Rule = "evidence") -> pd.DataFrame:
    """Return for each input `kept`, `reason`, `votes`, and each scorer's grade and score. At least one is kept.

    It reads all of `data`. Cut that with `Dataset.until` first to keep later bars out.
    """
    rows = np.sort(np.random.default_rng(seed).permutation(data.labelled)[:_MOST_ROWS])
    lowest, highest = (extreme.reduce(data.matrix[rows], axis=0) for extreme in (np.fmin, np.fmax))
    names = pd.Index(data.names)
    if not (varies := highest > lowest).any():
        raise DataError(
            f"The committee has nothing to choose from: {', '.join(names)} never change over the training bars. "
            "Name other inputs with --features."
        )
    usable = data.select_inputs(list(names[varies]))
    scores = _score_inputs(usable, rows, seed, rule)
    grades = grade(scores)
    votes = (grades != WEAK).sum(axis=1)
    voted = (votes >= MAJORITY).to_numpy()
    reasons = pd.Series(np.where(np.isnan(highest), "empty", "constant"), names)
    reasons[varies] = _test_inputs(usable, rows, voted) if rule == "evidence" else np.where(voted, "voted", "outvoted")
    if not reasons.isin(KEEPS).any():
        reasons[scores.rank().sum(axis=1).idxmax()] = "fallback"
    votes = votes.reindex(names, fill_value=0)
    outcome = pd.DataFrame({"kept": reasons.isin(KEEPS), "reason": reasons, "votes": votes})
    return outcome.join([grades.reindex(names, fill_value=WEAK), scores.add_suffix("_score").reindex(names)])


def select_inputs(data: Dataset, seed: int) -> list[str]:
    return list(vote(data, seed).query("kept").index)
