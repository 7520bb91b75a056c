from dataclasses import dataclass

from closecall.commands.common import forms
from closecall.commands.common.options import CALL, inherit, option
from closecall.commands.common.spec import Spec
from closecall.core.text import Language


@dataclass(frozen=True, kw_only=True, eq=False)
class AppSpec(Spec):
    """Open the app in a browser. It runs on this computer alone, until it is stopped with Ctrl-C."""

    home: str = option(
        "The folder of your bars, list, holdings, model and journal.", "~/closecall", forms.PATH, fronts=CALL
    )
    port: int | None = option("The port to listen on. The default is any free one.", fronts=CALL, ge=0, le=65535)
    no_browser: bool = option("Only print the address.", False, fronts=CALL)
    shortcut: bool = option("Put a shortcut to the app on the desktop, and start nothing.", False, fronts=CALL)
    out: str | None = inherit(Spec, "out", fronts=())
    lang: Language | None = option("The language. The default is the browser's.", fronts=CALL)  # type: ignore[assignment]
