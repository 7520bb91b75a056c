"""The commands on the command line, made from their specs."""

import inspect
import warnings
from collections.abc import Callable
from typing import Annotated, Any

from cyclopts import App, Parameter

import closecall
from closecall.commands import COMMANDS, find_spec
from closecall.commands.common.options import Option, list_options
from closecall.core.errors import CloseCallError

_NAMES = ("app", *COMMANDS)


def make_app(first_word: str = "") -> App:
    """Only the command named by the `first_word` gets its options, which spares the others' imports."""
    app = App(
        name="closecall",
        help=closecall.__doc__,
        help_format="plaintext",
        version=_read_version,
        default_parameter=Parameter(negative=(), show_default=False),
        result_action="return_value",
        suppress_keyboard_interrupt=False,
    )
    for name in [first_word] if first_word in _NAMES else _NAMES:
        app.command(_make_command(name), name=name, help=inspect.getdoc(find_spec(name)))
    return app


def _read_version() -> str:
    from importlib.metadata import version

    return version("closecall")


def _make_command(name: str) -> Callable[..., None]:
    parameters = [_make_parameter(option) for option in list_options(find_spec(name), "shell")]

    def command(*arguments: Any, **keywords: Any) -> None:
        _run(name, arguments, {key: value for key, value in keywords.items() if value is not None})

    vars(command)["__signature__"] = inspect.Signature(parameters)
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return command


def _make_parameter(option: Option) -> inspect.Parameter:
    kind = option.form.shell if option.form else option.type
    about = Parameter(name=option.flags or None, help=option.describe(), allow_leading_hyphen=option.name == "features")
    if option.is_many:
        return inspect.Parameter(option.name, inspect.Parameter.VAR_POSITIONAL, annotation=Annotated[kind, about])
    place = inspect.Parameter.POSITIONAL_ONLY if "shell" in option.positional else inspect.Parameter.KEYWORD_ONLY
    if option.is_required:
        return inspect.Parameter(option.name, place, annotation=Annotated[kind, about])
    # An option that is not given stays None, so that a config can supply it.
    return inspect.Parameter(option.name, place, default=None, annotation=Annotated[kind | None, about])


def _run(name: str, arguments: tuple[Any, ...], given: dict[str, Any]) -> None:
    if name == "app":
        closecall.app(**given)
        return
    from closecall.cli.screen import display, show_progress
    from closecall.commands.common.result import PartialResultWarning, PartlySavedError
    from closecall.report.translation import translate

    if out := find_spec(name).choose_out(given):
        given.setdefault("out", out)
    try:
        with show_progress(), warnings.catch_warnings(action="ignore", category=PartialResultWarning):
            result = getattr(closecall, name)(*arguments, **given)
    except PartlySavedError as error:
        display(error.result.blocks())
        raise
    display(result.blocks() + result.describe_out())
    if result.failure:
        raise CloseCallError(translate(result.failure, result.spec.lang))
