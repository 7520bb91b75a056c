"""The lab's forms, made from the commands' own options, and the command line that a form stands for."""

import os
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args, get_origin

from closecall.commands import find_spec
from closecall.commands.common import forms
from closecall.commands.common.options import Option, list_options
from closecall.core.errors import SettingError, reject_name
from closecall.workspace.folder import Workspace, list_files

# These run code, reach other machines, or name a place to write. The app sets the language itself.
_WITHHELD = ("plugin", "config", "ray", "out", "export", "save", "lang")
_STUDIES = ("study", "recipe")
_FIRST = (
    "data",
    "posts",
    "prices",
    "study",
    "models",
    "budget",
    "search",
    "trials",
    "horizon",
    "test_start",
    "features",
    "rule",
)
Kind = Literal["text", "lines", "number", "date", "flag", "choice", "choices"]


@dataclass(frozen=True)
class Field:
    option: Option
    kind: Kind
    # A path can only be one of these, which all lie in the workspace.
    choices: Sequence[str] = ()

    @property
    def is_main(self) -> bool:
        return self.option.field in _FIRST


def _list_paths(space: Workspace, option: Option) -> list[str]:
    if option.name in _STUDIES:
        from closecall.commands.common.study import list_studies

        return ["", *list_studies()][option.is_required :]
    if option.name == "data":
        return ["bars", *(f"bars/{path.name}" for path in list_files(space.bars))]
    folder = space.bars if option.name == "prices" else space.extras
    paths = [f"{folder.name}/{path.name}" for path in list_files(folder)]
    return paths if option.form is forms.FACTORS or option.is_required else ["", *paths]


def _make_field(space: Workspace, option: Option) -> Field:
    if option.form and option.form.is_path:
        return Field(option, "choices" if option.form is forms.FACTORS else "choice", _list_paths(space, option))
    if get_origin(option.type) is Literal:
        return Field(option, "choice", get_args(option.type))
    kinds: dict[Any, Kind] = {forms.DAY: "date", forms.SETTINGS: "lines", bool: "flag", int: "number", float: "number"}
    return Field(
        option, next((kinds[key] for key in (option.form, option.type, *get_args(option.type)) if key in kinds), "text")
    )


def list_fields(space: Workspace, command: str) -> list[Field]:
    options = [option for option in list_options(find_spec(command), "shell") if option.name not in _WITHHELD]
    return [_make_field(space, option) for option in options]


def read_form(space: Workspace, command: str, form: Mapping[str, Sequence[str]]) -> dict[str, Any]:
    """Return the options that were filled in. Anything that is no field of the form is passed over."""
    options: dict[str, Any] = {}
    for field in list_fields(space, command):
        values = [
            line.strip() for value in form.get(field.option.name, ()) for line in value.splitlines() if line.strip()
        ]
        if field.kind in ("choice", "choices") and (wrong := [value for value in values if value not in field.choices]):
            raise reject_name(field.option.name, wrong[0], filter(None, field.choices[:20]))
        if field.option.is_required and not values:
            raise SettingError("There is no file to work on. Drop one below the form first.")
        if values:
            options[field.option.name] = (
                values if field.kind in ("lines", "choices") else field.kind == "flag" or values[0]
            )
    return options


def locate_options(space: Workspace, command: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """Return a form's options as the command's function takes them."""
    found = {}
    for field in list_fields(space, command):
        if (value := options.get(name := field.option.name)) is None:
            continue
        if field.option.form and field.option.form.is_path and name not in _STUDIES:
            value = [space.home / each for each in value] if isinstance(value, list) else space.home / value
        found[name] = tuple(value) if field.kind == "lines" else value
    return found


def format_command(space: Workspace, command: str, options: Mapping[str, Any], out: str) -> str:
    """Return the line that does the same in a terminal, in the workspace's folder."""
    words = ["closecall", command]
    for option in (field.option for field in list_fields(space, command) if field.option.name in options):
        flag, value = next(iter(option.flags), f"--{option.name.replace('_', '-')}"), options[option.name]
        for each in value if isinstance(value, list) else [value]:
            words.append(each if "shell" in option.positional else flag if each is True else f"{flag}={each}")
    words.append(f"--out={out}")
    # cmd.exe reads & and the like in any word that is not in quotes.
    return " ".join(_quote_for_windows(word) for word in words) if os.name == "nt" else shlex.join(words)


def _quote_for_windows(word: str) -> str:
    return word if re.fullmatch(r"[\w=./:+-]+", word) else '"{}"'.format(word.replace('"', '""').replace("%", '"^%"'))
