from dataclasses import MISSING, dataclass
from datetime import date
from typing import Any

from closecall.commands.common import forms
from closecall.commands.common.options import CALL, inherit, option
from closecall.commands.common.spec import DateSpec, FactorSpec, FitSpec, ReadSpec, RecipeSpec, RunSpec, Spec


@dataclass(frozen=True, kw_only=True, eq=False)
class PretrainSpec(DateSpec, RecipeSpec):
    """Pretrain a network on a whole market's daily bars, to use with --set weights=FILE.

    For the model market, a run that was stopped goes on where it left off.
    """

    data: Any = option(
        "The bars of many stocks: a folder of files, or one long table.",
        MISSING,
        forms.PRICES,
        fronts=CALL,
        positional=CALL,
    )
    save: str = option("The file for the weights.", MISSING, forms.PATH, fronts=CALL)
    end: date | None = inherit(
        DateSpec, "end", help="The last date to learn from. The network's record is measured on the later ones."
    )
    models: tuple[str, ...] = inherit(
        RunSpec, "models", default=("market",), positional=(), help="market, or a network such as lstm."
    )
    features: str | None = inherit(RunSpec, "features", help="The inputs of a network other than market.")
    horizon: int | None = inherit(RunSpec, "horizon", help="The bars ahead that a network other than market forecasts.")
    plugin: tuple[str, ...] = inherit(FitSpec, "plugin")
    model_settings: dict[str, dict[str, Any]] = inherit(RunSpec, "model_settings", fronts=())
    columns: dict[str, str] = inherit(ReadSpec, "columns")
    seed: int = inherit(FitSpec, "seed")
    settings: dict[str, Any] = inherit(
        FactorSpec, "settings", help="Settings, each as KEY=VALUE or an item of a dict, such as members=5."
    )
    out: str | None = inherit(Spec, "out", fronts=())

    @classmethod
    def choose_out(cls, given: dict[str, Any]) -> None:
        return None
