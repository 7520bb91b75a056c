"""The arguments that the Python functions share, and reading what they name."""

import os
from collections.abc import Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import Any, TypeAlias, TypedDict

import pandas as pd

from closecall.core.errors import SettingError
from closecall.data.bars import Bars
from closecall.data.load import load_bars
from closecall.jobs.factors import with_factors
from closecall.jobs.plugins import load_plugin
from closecall.jobs.spec import Language, Spec
from closecall.report.outputs import check_out

Location = str | os.PathLike[str]
Source: TypeAlias = Location | pd.DataFrame


class ReadOptions(TypedDict, total=False):
    symbol: str | None
    start: str | date | None
    end: str | date | None
    factors: Source | pd.Series | Sequence[Source | pd.Series] | None
    # As --set: {"window": 20} for every model that has it, {"lstm.window": 20} for one, or {"factors.cpi.lag": 20}.
    settings: Mapping[str, Any] | None
    config: Location | None
    lang: Language | None


class RunOptions(ReadOptions, total=False):
    horizon: int | None
    test_start: str | date | None
    folds: int | None
    features: str | Sequence[str] | None
    seed: int | None
    jobs: int | None
    ray: str | None
    plugin: Location | Sequence[Location] | None
    paper: bool | None


def as_path(location: Location) -> Path:
    if not isinstance(location, str | os.PathLike) or "\0" in str(location):
        raise SettingError(f"{location!r:.60} is not a path. Give the name of a file or a folder.")
    return Path(os.path.expanduser(location))  # noqa: PTH111 (Path.expanduser fails on a name such as ~x.csv)


def checked_out(out: Location | None, names: Sequence[str], spec: Spec) -> Path | None:
    """The folder for the results, if there is one. It is refused now if it could not take these files."""
    if out is None:
        return None
    check_out(as_path(out), names, spec)
    return as_path(out)


def load_plugins(files: Location | Sequence[Location] | None) -> list[str]:
    listed: Sequence[Any] = [] if files is None else files if isinstance(files, list | tuple) else [files]
    return [load_plugin(as_path(file)) for file in listed]


def factor_sources(given: Any) -> list[str | pd.DataFrame]:
    listed = given if isinstance(given, list | tuple) else [given]
    sources = [each.to_frame() if isinstance(each, pd.Series) else each for each in listed]
    for each in sources:
        if not isinstance(each, pd.DataFrame) and not (isinstance(each, str | os.PathLike) and str(each).strip()):
            raise SettingError(
                f"Cannot read factors from {type(each).__name__} {str(each)[:40]!r}. Give paths or DataFrames."
            )
    return [each if isinstance(each, pd.DataFrame) else str(as_path(each)) for each in sources]


def read_stocks(data: Source | None, spec: Spec) -> list[Bars]:
    return with_factors(spec, load_bars(spec.data or data, symbol=spec.symbol, start=spec.start, end=spec.end))
