"""A spec from a config file and the options given beside it."""

import os
import tomllib
from collections.abc import Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import Any, TypeAlias, TypedDict, TypeVar

import pandas as pd

from closecall.core.errors import SettingError, unknown
from closecall.core.settings import Settings, split_list
from closecall.data.bars import Bars
from closecall.data.factors.factor import FactorSettings
from closecall.data.load import load_bars
from closecall.forecasters.registry import find_model, make_learner
from closecall.jobs.factors import with_factors
from closecall.jobs.plugins import load_plugin
from closecall.jobs.spec import FORMAT, PATHS, Language, Spec
from closecall.jobs.variants import chosen_names, definitions

S = TypeVar("S", bound=Spec)
Location = str | os.PathLike[str]
Source: TypeAlias = Location | pd.DataFrame
_FACTORS = "factors."
MAX_CONFIG_BYTES = 4 << 20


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


def load_plugins(files: Location | Sequence[Location] | None) -> list[str]:
    listed: Sequence[Any] = [] if files is None else files if isinstance(files, list | tuple) else [files]
    return [load_plugin(as_path(file)) for file in listed]


def read_config(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_CONFIG_BYTES:
            raise SettingError(
                f"{path} is over the limit of {MAX_CONFIG_BYTES >> 20} MB for a config. Give a TOML file."
            )
        values = tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise SettingError(f"Cannot read the config {path}: {error.strerror}. Check the path.") from error
    except (ValueError, RecursionError) as error:
        raise SettingError(f"{path} is not valid TOML in UTF-8: {error}. A run.toml shows the form.") from error
    if (version := values.pop("format", FORMAT)) != FORMAT:
        raise SettingError(f"{path} has format {version!r}, and this closecall reads {FORMAT}. Upgrade closecall.")
    values.pop("record", None)
    if "model" in values:
        values["models"] = values.pop("model")
    if "factors" in values:
        values["factors"] = [path.parent / each for each in _factor_sources(values["factors"])]
    return values | {key: path.parent / as_path(values[key]) for key in PATHS if isinstance(values.get(key), str)}


def _factor_sources(given: Any) -> list[str | pd.DataFrame]:
    listed = given if isinstance(given, list | tuple) else [given]
    sources = [each.to_frame() if isinstance(each, pd.Series) else each for each in listed]
    for each in sources:
        if not isinstance(each, pd.DataFrame) and not (isinstance(each, str | os.PathLike) and str(each).strip()):
            raise SettingError(
                f"Cannot read factors from {type(each).__name__} {str(each)[:40]!r}. Give paths or DataFrames."
            )
    return [each if isinstance(each, pd.DataFrame) else str(as_path(each)) for each in sources]


def _with_factor_settings(spec: S, given: Mapping[str, Any]) -> S:
    settings = {name: dict(values) for name, values in spec.factor_settings.items()}
    for key, value in given.items():
        name, _, setting = key.removeprefix(_FACTORS).rpartition(".")
        if not name:
            raise SettingError(f"--set {key} names no factor. Write {_FACTORS}NAME.lag=45, with a factor or a file.")
        settings.setdefault(name, {})[setting] = value
    checked = {
        name: FactorSettings.parse(values, "factor setting").model_dump(exclude_unset=True, exclude_none=True)
        for name, values in settings.items()
    }
    return spec.model_copy(update={"factor_settings": checked})


def _with_settings(spec: S, given: Mapping[str, Any]) -> S:
    """Hand each setting to the models that it is meant for, and check them all."""
    if spec.load:
        return spec.model_copy(update={"settings": {"": dict(given)}}) if given else spec
    models, defined = chosen_names(spec), definitions(spec)
    settings = {name: dict(spec.settings.get(name, {})) for name in (*spec.settings, *models)}
    fields = {
        name: find_model(defined[name]["model"] if name in defined else name).settings.model_fields for name in settings
    }
    # A setting for one model outranks the same for all.
    for key, value in sorted(given.items(), key=lambda item: "." in item[0]):
        model, _, name = key.rpartition(".")
        name = name.replace("-", "_")
        if model and model not in models:
            raise SettingError(
                f"--set {key} is for {model}, but this run has {', '.join(models)}. Add the model, or drop it."
            )
        meant = [model] if model else [each for each in models if name in fields[each]]
        if not meant and name in type(spec).model_fields:
            raise SettingError(f"{name} is an option, not a model's setting. Pass it as --{name.replace('_', '-')}.")
        if not meant:
            raise unknown(
                f"{' or '.join(models)} setting", name, dict.fromkeys(key for each in models for key in fields[each])
            )
        for each in meant:
            settings[each][name] = value
    for name, values in settings.items():
        if name not in defined:
            make_learner(name, values)
    return spec.model_copy(update={"settings": settings})


def _table(kind: type[Settings], name: str, configured: Any, settings: dict[str, Any]) -> Settings:
    """One of the config's tables, such as [backtest]. The settings that are addressed to it move into it."""
    if not isinstance(configured, Mapping):
        raise SettingError(f"{name} should be a table of settings, as in --set {name}.KEY=VALUE, not {configured!r}.")
    own = [key for key in settings if key.startswith(f"{name}.")]
    moved = {key.partition(".")[2].replace("-", "_"): settings.pop(key) for key in own}
    return kind.parse({**configured, **moved}, f"{name} setting")


def make_spec(data: Source | None, options: Mapping[str, Any], kind: type[S], *, trains: bool = True) -> S:
    """An option that is given outranks the config's."""
    given = {key: value for key, value in options.items() if value is not None}
    settings, config = given.pop("settings", {}), given.pop("config", None)
    if not isinstance(settings, Mapping) or not all(isinstance(key, str) for key in settings):
        raise SettingError(f'settings should be a dict, such as {{"window": 20}}, not {settings!r}.')
    values = {} if config is None else read_config(as_path(config))
    given["plugins"] = load_plugins(given.pop("plugin", None))
    named = values.get("plugins", [])
    if absent := [name for name in (named if isinstance(named, list) else [named]) if name not in given["plugins"]]:
        raise SettingError(f"The config needs the plugin {absent[0]}. If you trust that file, pass it with --plugin.")
    if given.keys() & {"test_start", "folds"}:
        values.pop("refit_dates", None)
    if data is not None:
        given["data"] = data if isinstance(data, str | os.PathLike) else None
        # The config's symbol belongs to the config's file.
        if isinstance(own := values.get("data"), Path) and own.resolve() != as_path(given["data"] or "").resolve():
            values.pop("symbol", None)
    values |= given
    if data is None and not values.get("data"):
        raise SettingError("No prices were given. Name a file or a folder, as in: closecall forecast 600519.SH.csv")
    for key in PATHS:
        if isinstance(values.get(key), str | os.PathLike) and str(values[key]):
            values[key] = str(as_path(values[key]))
    if isinstance(values.get("models"), str):
        variants = values["variants"] if isinstance(values.get("variants"), Mapping) else {}
        values["models"] = [
            name if name in variants else name.lower().replace("_", "-") for name in split_list(values["models"])
        ]
    if isinstance(values.get("features"), list | tuple):
        values["features"] = ",".join(map(str, values["features"]))
    settings = dict(settings)
    for table, field in kind.model_fields.items():
        if isinstance(field.annotation, type) and issubclass(field.annotation, Settings):
            values[table] = _table(field.annotation, table, values.get(table, {}), settings)
    values["factors"] = _factor_sources(values.get("factors", ()))
    for_factors = {key: value for key, value in settings.items() if key.startswith(_FACTORS)}
    settings = {key: value for key, value in settings.items() if key not in for_factors}
    spec = _with_factor_settings(kind.parse(values, "option"), for_factors)
    if settings and not trains:
        raise SettingError(f"--set {next(iter(settings))} is for a model, and this command trains none. Drop it.")
    return _with_settings(spec, settings) if trains else spec


def read(data: Source | None, spec: Spec) -> list[Bars]:
    return with_factors(spec, load_bars(spec.data or data, symbol=spec.symbol, start=spec.start, end=spec.end))
