"""The columns that qualify a win: the inputs that it rests on, and the bars that it came from."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from closecall.evaluation.metrics import BETTER, SUSPECT

# Why nobody could have traded on a forecast. A bar counts under the first that fits.
OBSTACLES = ("locked", "thin", "bounce")
SHARES = tuple(f"{obstacle}_share" for obstacle in OBSTACLES)
WITHOUT_LIMITS = "skill_without_limits"
# No input that was known in time explains more of a return's squared error than this.
BELIEVABLE_SKILL = 0.15
# Stands for the inputs of forecasts that were made elsewhere.
OUTSIDE = "(made elsewhere)"


@dataclass(frozen=True)
class Reliance:
    """The user's own inputs that a model reads. closecall cannot check that they were known in time."""

    inputs: tuple[str, ...]
    # The gain is too large to believe, and these inputs give it.
    is_suspect: bool = False


def mark_reliance(
    scores: pd.DataFrame, found: Mapping[str, Reliance], is_gain: pd.Series | bool = False
) -> pd.DataFrame:
    """Name the `unchecked` inputs behind each win. One leak taints all its model's wins, which become `suspect`.

    A row that `is_gain` counts as a win whatever its verdict.
    """
    is_win = (scores["verdict"] == BETTER) | is_gain
    wins = [found.get(model) for model in scores["model"].where(is_win, "")]
    verdicts = [SUSPECT if win and win.is_suspect else own for win, own in zip(wins, scores["verdict"], strict=True)]
    unchecked = [", ".join(win.inputs) if win else "" for win in wins]
    return scores.assign(verdict=pd.array(verdicts, "str"), unchecked=pd.array(unchecked, "str"))


def restore_caveats(rows: list[dict[str, Any]]) -> pd.DataFrame:
    """Rebuild these columns from rows of scores as JSON keeps them."""
    kinds: dict[str, object] = {"unchecked": "str"} | dict.fromkeys((*SHARES, WITHOUT_LIMITS), float)
    return pd.DataFrame(rows, columns=list(kinds)).astype(kinds).fillna({"unchecked": ""})
