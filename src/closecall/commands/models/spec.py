from dataclasses import dataclass
from typing import Any

from closecall.commands.common.options import CALL, inherit, option
from closecall.commands.common.spec import FitSpec, Spec
from closecall.core.text import Language


@dataclass(frozen=True, kw_only=True, eq=False)
class ModelsSpec(Spec):
    """List the models, their settings and the feature sets."""

    name: str | None = option("A model whose settings to explain.", fronts=CALL, positional=CALL)
    plugin: tuple[str, ...] = inherit(FitSpec, "plugin")
    out: str | None = inherit(Spec, "out", fronts=())
    lang: Language = inherit(Spec, "lang", fronts=())

    @classmethod
    def choose_out(cls, given: dict[str, Any]) -> None:
        return None
