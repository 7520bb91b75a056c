"""How an option is declared: once, as a field of a spec, for the command line, Python and the config."""

from dataclasses import MISSING, dataclass, field, fields, replace
from inspect import get_annotations
from typing import Any, Literal, get_origin

from closecall.commands.common.forms import Form

Front = Literal["shell", "python", "config"]
# A config is data: it cannot say where to write, or which code to run.
CALL: tuple[Front, ...] = ("shell", "python")
CONFIG: tuple[Front, ...] = ("config",)


@dataclass(frozen=True)
class Option:
    help: str
    default: Any
    form: Form | None
    fronts: tuple[Front, ...]
    # Its keyword, its flags and its key in a config. Each is the field's name unless it is given.
    name: str
    flags: tuple[str, ...]
    key: str
    # The fronts on which it may be given without its name.
    positional: tuple[Front, ...]
    # The config's values that no longer hold once this option is given beside it.
    displaces: tuple[str, ...]
    field: str = ""
    type: Any = None

    @property
    def is_required(self) -> bool:
        return self.default is MISSING

    @property
    def is_many(self) -> bool:
        """Whether it takes all the arguments that are given without a name."""
        return self.is_required and get_origin(self.type) is tuple

    def describe(self) -> str:
        default = ",".join(self.default) if isinstance(self.default, tuple) else self.default
        if self.is_required or isinstance(default, bool) or default in (None, "", {}):
            return self.help
        return f"{self.help} The default is {default}."


def option(
    help: str,
    default: Any = None,
    form: Form | None = None,
    *,
    fronts: tuple[Front, ...] = (*CALL, *CONFIG),
    name: str = "",
    flags: tuple[str, ...] = (),
    key: str = "",
    positional: tuple[Front, ...] = (),
    displaces: tuple[str, ...] = (),
    **limits: float,
) -> Any:
    """Declare an option. `limits` are pydantic's, such as `ge` and `le`."""
    return _make_field(Option(help, default, form, fronts, name, flags, key, positional, displaces), limits)


def inherit(spec: type, name: str, /, **changes: Any) -> Any:
    """Take another spec's option with some changes, such as its default. With `fronts=()` it cannot be given."""
    limits = dict(next(each for each in fields(spec) if each.name == name).metadata)
    return _make_field(replace(limits.pop("option"), **changes), limits)


def _make_field(declared: Option, limits: dict[str, float]) -> Any:
    metadata = {"option": declared, **limits}
    if declared.default == {}:
        return field(default_factory=dict, metadata=metadata)
    return field(default=declared.default, metadata=metadata)


def list_options(spec: type, front: Front | None = None) -> list[Option]:
    """Return a spec's options, or those that one front takes. Positional ones come first, then the command's own."""
    order = [name for base in spec.__mro__ for name in get_annotations(base)]
    options = [
        replace(own, field=each.name, type=each.type, name=own.name or each.name, key=own.key or each.name)
        for each in sorted(fields(spec), key=lambda each: order.index(each.name))
        if (own := each.metadata["option"]) and (front is None or front in own.fronts)
    ]
    return sorted(options, key=lambda each: (front not in each.positional, "shell" not in each.positional))


def share_options(spec: object, base: type) -> dict[str, Any]:
    """Return the values that a spec has for the options of one of its bases, to make another command's spec with."""
    return {each.name: getattr(spec, each.name) for each in fields(base)}
