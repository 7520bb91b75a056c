"""Handing each `--set` to what it is for: a table such as [backtest], a factor, or some models."""

from dataclasses import replace
from typing import Any, TypeVar

from closecall.backtest.settings import BacktestSettings, PortfolioSettings
from closecall.commands.common.options import list_options
from closecall.commands.common.spec import FactorSpec, RunSpec
from closecall.commands.common.variants import resolve_variants
from closecall.core.errors import SettingError, reject_name
from closecall.core.settings import Settings
from closecall.data.factors.factor import FactorSettings
from closecall.forecasters.registry import AUTO, MARKET, find_model, make_learner

S = TypeVar("S", bound=FactorSpec)
_TABLES: dict[str, type[Settings]] = {"backtest": BacktestSettings, "portfolio": PortfolioSettings}


def route_settings(spec: S) -> S:
    """Move each of the spec's `settings` into its table, and check them all. Those that have none stay."""
    given, tables = dict(spec.settings), dict[str, Any]()
    for name, kind in _TABLES.items():
        if hasattr(spec, name):
            moved = {key.replace("-", "_"): value for key, value in _take(given, name).items()}
            tables[name] = kind.parse(getattr(spec, name) | moved, f"{name} setting").model_dump(exclude_unset=True)
    tables["factor_settings"] = _route_to_factors(spec, _take(given, "factors"))
    if isinstance(spec, RunSpec) and spec.trains:
        tables["model_settings"], given = _route_to_models(spec, given), {}
    return replace(spec, settings=given, **tables)


def _take(settings: dict[str, Any], table: str) -> dict[str, Any]:
    """Remove the settings that are addressed to a table, and return them without its name."""
    return {key.partition(".")[2]: settings.pop(key) for key in list(settings) if key.startswith(f"{table}.")}


def _route_to_factors(spec: FactorSpec, given: dict[str, Any]) -> dict[str, dict[str, Any]]:
    settings = {name: dict(values) for name, values in spec.factor_settings.items()}
    for key, value in given.items():
        name, _, setting = key.rpartition(".")
        if not name:
            raise SettingError(
                f"--set factors.{key} names no factor. Write factors.NAME.lag=45, with a factor or a file."
            )
        settings.setdefault(name, {})[setting] = value
    return {
        name: FactorSettings.parse(values, "factor setting").model_dump(exclude_unset=True, exclude_none=True)
        for name, values in settings.items()
    }


def _route_to_models(spec: RunSpec, given: dict[str, Any]) -> dict[str, dict[str, Any]]:
    models, variants = spec.names, resolve_variants(getattr(spec, "variants", {}), spec.model_settings)
    settings = {name: dict(spec.model_settings.get(name, {})) for name in (*spec.model_settings, *models)}
    known = {name: find_model(variants.get(name, {}).get("model", name)).settings.model_fields for name in settings}
    # A setting for one model outranks the same for all.
    for key, value in sorted(given.items(), key=lambda item: "." in item[0]):
        model, _, name = key.rpartition(".")
        name = name.replace("-", "_")
        # The default model builds on the pretrained network, and so takes its settings.
        meant = [each for each in models if each == model or (model, each) == (MARKET, AUTO)]
        if model and not meant:
            raise SettingError(
                f"--set {key} is for {model}, but this run has {', '.join(models)}. Add the model, or drop it."
            )
        meant = meant or [each for each in models if name in known[each]]
        if not meant and any(name == option.name for option in list_options(type(spec), "shell")):
            raise SettingError(f"{name} is an option, not a model's setting. Pass it as --{name.replace('_', '-')}.")
        if not meant:
            choices = dict.fromkeys(key for each in models for key in known[each])
            raise reject_name(f"{' or '.join(models)} setting", name, choices)
        for each in meant:
            settings[each][name] = value
    for name, values in settings.items():
        if name not in variants:
            make_learner(name, values)
    return settings
