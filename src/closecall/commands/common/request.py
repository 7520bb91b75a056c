"""From a user's keywords, and the config that they name, to a checked spec."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from closecall.commands.common.config import read_config
from closecall.commands.common.forms import PATHS, to_path
from closecall.commands.common.options import list_options
from closecall.commands.common.plugins import load_plugin
from closecall.commands.common.settings import route_settings
from closecall.commands.common.spec import FactorSpec, Spec
from closecall.commands.common.validation import check_spec
from closecall.core.errors import SettingError, reject_name

S = TypeVar("S", bound=Spec)


def build_spec(kind: type[S], keywords: Mapping[str, Any]) -> S:
    """Check everything that can be checked before the prices are read. A keyword of None counts as not given."""
    listed = {option.name: option for option in list_options(kind, "python")}
    options = {option.field: option for option in list_options(kind) if option.fronts} | listed
    if strangers := [key for key in keywords if key not in options]:
        raise reject_name("option", strangers[0], listed)
    given = {options[key].field: value for key, value in keywords.items() if value is not None}
    values = read_config(to_path(given["config"]), kind) if "config" in given else {}
    for displaced in (name for field in given for name in options[field].displaces):
        values.pop(displaced, None)
    if "data" in given and not _is_same_file(values.get("data"), given["data"]):
        values.pop("symbol", None)
    if "models" in given:
        given["models"] = _name_models(given["models"])
    values |= given
    if "plugin" in options:
        plugins = _load_plugins(values)
        values |= {"plugins": plugins} if "plugins" in options else {}
    spec = parse_spec(kind, values)
    if getattr(spec, "recipe", None):
        from closecall.commands.common.recipes import apply_recipe

        spec = apply_recipe(spec, has_models="models" in values)
    return route_settings(spec) if isinstance(spec, FactorSpec) else spec


def parse_spec(kind: type[S], values: Mapping[str, Any]) -> S:
    """Check values that are given by the spec's fields."""
    parsed = dict(values)
    for option in list_options(kind):
        if option.form and parsed.get(option.field) is not None:
            try:
                parsed[option.field] = option.form.parse(parsed[option.field])
            except ValueError as error:
                raise SettingError(f"Bad option {option.name} = {values[option.field]!r}: {error}.") from error
    if isinstance(values.get("models"), str):
        variants = values["variants"] if isinstance(values.get("variants"), Mapping) else {}
        parsed["models"] = [name if name in variants else name.lower().replace("_", "-") for name in parsed["models"]]
    # An empty list stands for the command's own default.
    if isinstance(parsed.get("models"), list | tuple) and not parsed["models"]:
        del parsed["models"]
    return check_spec(kind, parsed)


def _name_models(models: Any) -> Any:
    """In Python, an estimator may stand in place of a name."""
    listed = models if isinstance(models, list | tuple) else [models]
    if not any(hasattr(each, "fit") for each in listed):
        return models
    from closecall.forecasters.tabular.estimator import name_estimators

    return name_estimators(listed)


def _is_same_file(configured: Any, given: Any) -> bool:
    """A config's symbol belongs to the config's file. One that names no file may name the symbol of any."""
    if not isinstance(configured, str):
        return True
    return isinstance(given, str | Path) and to_path(configured).resolve() == to_path(given).resolve()


def _load_plugins(values: Mapping[str, Any]) -> list[str]:
    loaded = [load_plugin(Path(file)) for file in PATHS.parse(values.get("plugin", ()))]
    named = values.get("plugins", [])
    if absent := [name for name in (named if isinstance(named, list) else [named]) if name not in loaded]:
        raise SettingError(f"The config needs the plugin {absent[0]}. If you trust that file, pass it with --plugin.")
    return loaded
