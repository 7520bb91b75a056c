"""The forms in which an option's value may be given, and the one form in which a spec holds it."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import date, datetime, time
from pathlib import Path
from typing import Any

from closecall.core.errors import SettingError, reject_name
from closecall.core.text import split_list

Location = str | os.PathLike[str]


@dataclass(frozen=True)
class Form:
    parse: Callable[[Any], Any]
    # The type that `help()` shows, and the one that the command line reads.
    python: str = ""
    shell: Any = str
    # In a config, such a value is relative to the config's own folder.
    is_path: bool = False


def to_path(location: Location) -> Path:
    if not isinstance(location, str | os.PathLike) or "\0" in str(location):
        raise SettingError(f"{location!r:.60} is not a path. Give the name of a file or a folder.")
    return Path(os.path.expanduser(location))  # noqa: PTH111 (Path.expanduser fails on a name such as ~x.csv)


def parse_day(value: Any) -> date:
    """Read a date as people type it, year first."""
    text = (f"{value!s:.10}" if isinstance(value, date) else str(value)).strip().replace("/", "-").replace(".", "-")
    parts = (text[:4], text[4:6], text[6:]) if len(text) == 8 and text.isdigit() else text.split("-")
    try:
        if 1700 <= (day := date(*map(int, parts))).year < 2200:
            return day
    except (TypeError, ValueError, OverflowError):
        pass
    raise ValueError("it should be a real date with the year first, such as 2023-01-31")


def _parse_moment(value: Any) -> datetime:
    moment = datetime.fromisoformat(value) if isinstance(value, str) else value
    if not isinstance(moment, date) or getattr(moment, "tzinfo", None):
        raise ValueError("it should be a date, or a date and time with no time zone")
    return moment if isinstance(moment, datetime) else datetime.combine(moment, time())


def _parse_source(value: Any) -> Any:
    """Whatever is no path is left for its reader to take or refuse."""
    return str(to_path(value)) if isinstance(value, str | os.PathLike) and str(value) else value


def _parse_factor(value: Any) -> Any:
    import pandas as pd

    if isinstance(value, pd.Series | pd.DataFrame):
        return value.to_frame() if isinstance(value, pd.Series) else value
    if isinstance(value, str | os.PathLike) and str(value).strip():
        return str(to_path(value))
    raise SettingError(
        f"Cannot read factors from {type(value).__name__} {str(value)[:40]!r}. Give paths or DataFrames."
    )


def _parse_settings(given: Any) -> dict[str, Any]:
    if isinstance(given, Mapping):
        return dict(given)
    if not isinstance(given, tuple):
        raise SettingError(f'settings should be a dict, such as {{"window": 20}}, not {given!r}.')
    pairs = [str(pair).partition("=") for pair in given]
    if bare := [key for key, equals, _ in pairs if not equals]:
        raise SettingError(f"--set {bare[0]} has no value. Write KEY=VALUE, as in --set window=20.")
    return {key.strip(): value.strip().strip("'\"") for key, _, value in pairs}


def _parse_columns(given: Any) -> dict[str, str]:
    from closecall.data.parsing.columns import ROLE_NAMES

    if isinstance(given, str):
        # A header may have a comma of its own.
        pairs = (pair.partition("=") for pair in re.split(r"[,，]\s*(?=\w+=)", given))
        given = {role: name for role, _, name in pairs}
    if not isinstance(given, Mapping) or not all(str(name).strip() for name in given.values()):
        raise ValueError("it should be pairs such as close=NAME,date=NAME")
    found = {str(role).strip().lower(): str(name).strip() for role, name in given.items()}
    if strangers := [role for role in found if role not in ROLE_NAMES]:
        raise reject_name("column", strangers[0], ROLE_NAMES)
    if len(set(found.values())) < len(found):
        raise ValueError("it should give each column one role")
    return found


def _parse_symbols(given: Any) -> list[Location]:
    if isinstance(given, str | os.PathLike):
        return [given]
    if not isinstance(given, Iterable) or isinstance(given, bytes):
        raise SettingError(f"The symbol {given!r} is not text. Put it in quotes, with any zeros in front.")
    return [symbol for each in given for symbol in _parse_symbols(each)]


def _repeat(parse: Callable[[Any], Any]) -> Callable[[Any], tuple[Any, ...]]:
    return lambda given: tuple(map(parse, given if isinstance(given, list | tuple) else [given]))


DAY = Form(parse_day, "str | date")
MOMENT = Form(_parse_moment)
MOMENTS = Form(_repeat(_parse_moment))
PATH = Form(lambda value: str(to_path(value)), "str | Path", Path, is_path=True)
PATHS = Form(_repeat(PATH.parse), "str | Path | list", tuple[Path, ...])
PRICES = Form(_parse_source, "str | Path | DataFrame | Series", Path, is_path=True)
TABLE = Form(_parse_source, "str | Path | DataFrame", Path, is_path=True)
HOLDINGS = Form(_parse_source, "str | Path | DataFrame | dict", Path)
SPACE = Form(_parse_source, "str | Path | dict", Path, is_path=True)
FACTORS = Form(_repeat(_parse_factor), "str | Path | DataFrame | Series | list", tuple[Path, ...], is_path=True)
NAMES = Form(lambda value: split_list(value) if isinstance(value, str) else value, "str | list[str]")
FEATURES = Form(lambda value: ",".join(map(str, value)) if isinstance(value, list | tuple) else value, NAMES.python)
SYMBOLS = Form(_parse_symbols, "str | Path | list")
COLUMNS = Form(_parse_columns, "str | dict")
SETTINGS = Form(_parse_settings, "dict", tuple[str, ...])
