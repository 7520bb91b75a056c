"""Handing each `--set` to what it is for: a table such as [backtest], a factor, or some models."""

from collections.abc import Mapping
from typing import Any, TypeVar

from closecall.core.errors import SettingError, reject_name
from closecall.core.settings import Settings
from closecall.data.factors.factor import FactorSettings
from closecall.forecasters.registry import find_model, make_learner
from closecall.jobs.compare_spec import CompareSpec
from closecall.jobs.spec import Spec
from closecall.jobs.variants import definitions

S = TypeVar("S", bound=Spec)
FACTORS = "factors."


def checked_settings(given: Any, example: str = '{"window": 20}') -> dict[str, Any]:
    if not isinstance(given, Mapping) or not all(isinstance(key, str) for key in given):
        raise SettingError(f"settings should be a dict, such as {example}, not {given!r}.")
    return dict(given)


def take(settings: dict[str, Any], *prefixes: str) -> dict[str, Any]:
    """Remove the settings whose keys begin so, and return them."""
    return {key: settings.pop(key) for key in list(settings) if key.startswith(prefixes)}


def with_factor_settings(spec: S, given: Mapping[str, Any]) -> S:
    settings = {name: dict(values) for name, values in spec.factor_settings.items()}
    for key, value in given.items():
        name, _, setting = key.removeprefix(FACTORS).rpartition(".")
        if not name:
            raise SettingError(f"--set {key} names no factor. Write {FACTORS}NAME.lag=45, with a factor or a file.")
        settings.setdefault(name, {})[setting] = value
    checked = {
        name: FactorSettings.parse(values, "factor setting").model_dump(exclude_unset=True, exclude_none=True)
        for name, values in settings.items()
    }
    return spec.model_copy(update={"factor_settings": checked})


def with_model_settings(spec: S, given: Mapping[str, Any]) -> S:
    """Hand each setting to the models that it is meant for, and check them all."""
    if spec.load:
        return spec.model_copy(update={"settings": {"": dict(given)}}) if given else spec
    models, defined = spec.names, definitions(spec) if isinstance(spec, CompareSpec) else {}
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
            raise reject_name(
                f"{' or '.join(models)} setting", name, dict.fromkeys(key for each in models for key in fields[each])
            )
        for each in meant:
            settings[each][name] = value
    for name, values in settings.items():
        if name not in defined:
            make_learner(name, values)
    return spec.model_copy(update={"settings": settings})


def settings_table(kind: type[Settings], name: str, configured: Any, settings: dict[str, Any]) -> Settings:
    """One of the config's tables, such as [backtest]. The settings that are addressed to it move into it."""
    if not isinstance(configured, Mapping):
        raise SettingError(f"{name} should be a table of settings, as in --set {name}.KEY=VALUE, not {configured!r}.")
    moved = {key.partition(".")[2].replace("-", "_"): value for key, value in take(settings, f"{name}.").items()}
    return kind.parse({**configured, **moved}, f"{name} setting")
