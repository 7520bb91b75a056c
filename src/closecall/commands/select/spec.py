from dataclasses import dataclass
from typing import Literal

from closecall.commands.common.options import inherit, option
from closecall.commands.common.spec import SCORE_FILES, RunSpec


@dataclass(frozen=True, kw_only=True, eq=False)
class SelectSpec(RunSpec):
    """Grade the inputs by five methods, keep the useful ones, and test on unseen dates whether that helped."""

    FILES = ("votes.csv", *SCORE_FILES)

    # Trees are quick, and can use an input whose effect is no straight line.
    models: tuple[str, ...] = inherit(
        RunSpec, "models", default=("lightgbm",), help="The model to score with the kept inputs and with all."
    )
    rule: Literal["evidence", "vote", "study"] = option(
        "evidence keeps what does better than chance. vote keeps what three of the five call strong or medium. "
        "study is that vote, held against the next close and not the next return.",
        "evidence",
    )
    features: str | None = inherit(
        RunSpec, "features", help="The candidates. The default is the set all and the file's own columns."
    )
    folds: int = inherit(RunSpec, "folds", default=3)
