"""A spec from a config file and the options given beside it."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from closecall.api.config import read_config
from closecall.api.options import Source, as_path, factor_sources, load_plugins
from closecall.api.settings import (
    FACTORS,
    S,
    checked_settings,
    settings_table,
    take,
    with_factor_settings,
    with_model_settings,
)
from closecall.core.errors import SettingError
from closecall.core.settings import Settings, split_list
from closecall.jobs.compare_spec import COMPARE_ONLY, CompareSpec
from closecall.jobs.spec import PATHS


def make_spec(data: Source | None, options: Mapping[str, Any], kind: type[S], *, trains: bool = True) -> S:
    given = {key: value for key, value in options.items() if value is not None}
    settings, config = checked_settings(given.pop("settings", {})), given.pop("config", None)
    values = _respelled(_merged({} if config is None else read_config(as_path(config)), given, data))
    if kind is not CompareSpec:
        _refuse_comparing({name: values.pop(name) for name in COMPARE_ONLY if name in values})
    for table, field in kind.model_fields.items():
        if isinstance(field.annotation, type) and issubclass(field.annotation, Settings):
            values[table] = settings_table(field.annotation, table, values.get(table, {}), settings)
    spec = with_factor_settings(kind.parse(values, "option"), take(settings, FACTORS))
    if settings and not trains:
        raise SettingError(f"--set {next(iter(settings))} is for a model, and this command trains none. Drop it.")
    return with_model_settings(spec, settings) if trains else spec


def _merged(configured: dict[str, Any], given: dict[str, Any], data: Source | None) -> dict[str, Any]:
    """An option that is given outranks the config's, and those of its options that went with that one."""
    given["plugins"] = load_plugins(given.pop("plugin", None))
    named = configured.get("plugins", [])
    if absent := [name for name in (named if isinstance(named, list) else [named]) if name not in given["plugins"]]:
        raise SettingError(f"The config needs the plugin {absent[0]}. If you trust that file, pass it with --plugin.")
    if given.keys() & {"test_start", "folds"}:
        configured.pop("refit_dates", None)
    if data is not None:
        given["data"] = data if isinstance(data, str | os.PathLike) else None
        # The config's symbol belongs to the config's file.
        if isinstance(own := configured.get("data"), Path) and own.resolve() != as_path(given["data"] or "").resolve():
            configured.pop("symbol", None)
    values = configured | given
    if data is None and not values.get("data"):
        raise SettingError("No prices were given. Name a file or a folder, as in: closecall forecast 600519.SH.csv")
    return values


def _respelled(values: dict[str, Any]) -> dict[str, Any]:
    """Paths and lists in the one form that a spec holds."""
    for key in PATHS:
        if isinstance(values.get(key), str | os.PathLike) and str(values[key]):
            values[key] = str(as_path(values[key]))
    if isinstance(values.get("models"), str):
        variants = values["variants"] if isinstance(values.get("variants"), Mapping) else {}
        values["models"] = [
            name if name in variants else name.lower().replace("_", "-") for name in split_list(values["models"])
        ]
    # An empty list, as in the run.toml of `inspect`, stands for the command's own default.
    if isinstance(values.get("models"), list | tuple) and not values["models"]:
        del values["models"]
    if isinstance(values.get("features"), list | tuple):
        values["features"] = ",".join(map(str, values["features"]))
    return values | {"factors": factor_sources(values.get("factors", ()))}


def _refuse_comparing(values: dict[str, Any]) -> None:
    """Their defaults pass, since the run.toml of a plain comparison serves the other commands too."""
    for (name, value), (_, default) in zip(CompareSpec.parse(values, "option"), CompareSpec(), strict=True):
        if isinstance(value, pd.DataFrame) or value != default:
            raise SettingError(f"The config has {name}, which only compare takes. Run compare, or remove it.")
