from dataclasses import MISSING, dataclass
from typing import Any

from closecall.commands.common import forms
from closecall.commands.common.options import CALL, inherit, option
from closecall.commands.common.spec import FitSpec


@dataclass(frozen=True, kw_only=True, eq=False)
class ReproduceSpec(FitSpec):
    """Run a published study, and show its figures beside the recipe's, the last close's and auto's.

    A full run can take hours. One that was stopped goes on when it is run again into the same folder.
    """

    study: str = option(
        "lstm-vs-transformer, transformer-lstm, cnn-bilstm-attention, dmpso-lstm, lstm-sweeps, or a TOML file.",
        MISSING,
        forms.PATH,
        fronts=CALL,
        positional=CALL,
    )
    data: str = option(
        "A folder with a file for each of the study's stocks, named after it. With one stock's file, the study runs on "
        "that stock.",
        "closecall-data",
        forms.PATH,
        fronts=CALL,
        positional=("python",),
    )
    quick: bool = option("Run every part very small, in about a minute. It is the budget quick.", False, fronts=CALL)
    budget: str | None = option("full, the default, is the study's own recipe. reduced takes minutes.", fronts=CALL)
    settings: dict[str, Any] = inherit(
        FitSpec, "settings", help="Changes to the recipe, as in epochs=20, trials=10, draws=4 or VARIANT.KEY=VALUE."
    )
    export: str | None = option(
        "Write the recipe to this file, as a config for compare. Nothing is trained, unless out is given too.",
        form=forms.PATH,
        fronts=CALL,
    )

    @classmethod
    def choose_out(cls, given: dict[str, Any]) -> str | None:
        return None if "export" in given else super().choose_out(given)
