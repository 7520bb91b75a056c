"""Reading and writing configs: `run.toml`, `best.toml` and a user's own."""

import hashlib
import tomllib
from collections.abc import Callable, Collection, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import tomli_w

from closecall.commands import COMMANDS, find_spec
from closecall.commands.common.forms import to_path
from closecall.commands.common.options import list_options
from closecall.commands.common.spec import RunSpec, Spec
from closecall.core.errors import SettingError, reject_name
from closecall.data.bars import Bars
from closecall.forecasters.pretrained.weights_setting import NONE, SHIPPED
from closecall.forecasters.registry import AUTO, MARKET

FORMAT = 1
MAX_CONFIG_BYTES = 4 << 20
# What a config records for a DataFrame: a path that does not exist, so that a repeat cannot quietly go without it.
_A_DATAFRAME = "(a DataFrame)"


def read_toml(path: Path) -> dict[str, Any]:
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
    if (written := values.pop("format", FORMAT)) != FORMAT:
        raise SettingError(f"{path} has format {written!r}, and this closecall reads {FORMAT}. Upgrade closecall.")
    return values


def read_config(path: Path, kind: type[Spec]) -> dict[str, Any]:
    """Return a config's values by the spec's fields, with its paths taken from the config's own folder."""
    written, options, values = read_toml(path), {each.key: each for each in list_options(kind, "config")}, {}
    written.pop("record", None)
    if "model" in written:
        written["models"] = written.pop("model")
    for key, value in written.items():
        if not (option := options.get(key)):
            _check_foreign(key, value, kind, options)
        elif option.form and option.form.is_path:
            values[option.field] = _map_paths(lambda name: str(path.parent / to_path(name)), value)
        else:
            values[option.field] = value
    for key in ("model_settings", "variants"):
        _locate_weights(values.get(key), path.parent)
    return values


def _locate_weights(table: Any, folder: Path) -> None:
    """A file of pretrained weights is the one path among the settings. A plugin's `weights` is no such file."""
    for name, own in table.items() if isinstance(table, dict) else ():
        is_pretrained = isinstance(own, dict) and own.get("model", name) in (AUTO, MARKET)
        if is_pretrained and isinstance(file := own.get("weights"), str) and file not in (SHIPPED, NONE):
            own["weights"] = str(folder / to_path(file))


def _check_foreign(key: str, value: Any, kind: type[Spec], own: Collection[str]) -> None:
    """One command's run.toml serves the others, unless it asks for something that they would not do."""
    for command in COMMANDS:
        for option in list_options(other, "config") if issubclass(other := find_spec(command), RunSpec) else ():
            if option.key == key and issubclass(kind, RunSpec) and value != option.default:
                raise SettingError(f"The config has {key}, which only {command} takes. Run {command}, or remove it.")
            if option.key == key:
                return
    raise reject_name("option", key, own)


def _map_paths(change: Callable[[str], str], value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_map_paths(change, each) for each in value]
    return change(value) if isinstance(value, str) and value.strip() else value


def read_space_file(path: Path) -> dict[str, Any]:
    """A search space stands alone in its file, or in the table `space` of a config."""
    written = read_toml(path)
    return dict(written["space"]) if isinstance(written.get("space"), dict) else written


def record_options(spec: Spec) -> dict[str, Any]:
    """Return the spec as a config holds it. Paths are made absolute, so that the file serves from any folder."""
    values = {}
    for option in list_options(type(spec), "config"):
        value = getattr(spec, option.field)
        is_empty = value is None or (isinstance(value, tuple | dict) and not value)
        if is_empty or option.key in ("jobs", "ray") or (option.key == "data" and not isinstance(value, str)):
            continue
        if option.form and option.form.is_path and not isinstance(value, dict):
            sources = value if isinstance(value, tuple) else [value]
            paths = [str(Path(each if isinstance(each, str) else _A_DATAFRAME).absolute()) for each in sources]
            value = paths if isinstance(value, tuple) else paths[0]
        values[option.key] = value
    return values


def pick_options(values: Mapping[str, Any], *keys: str) -> dict[str, Any]:
    """Keep some keys, and the factors and plugins that any run of them needs."""
    wanted = (*keys, "factors", "factor_settings", "plugins")
    return {key: values[key] for key in wanted if key in values}


def write_toml(comment: str, values: Mapping[str, Any]) -> bytes:
    heading = "".join(f"# {line}\n" for line in comment.splitlines())
    return (heading + tomli_w.dumps({"format": FORMAT, **values})).encode(errors="replace")


def write_run_config(values: Mapping[str, Any], stocks: list[Bars]) -> bytes:
    digest = hashlib.sha256()
    for bars in stocks:
        digest.update(bars.frame.index.to_numpy().astype("datetime64[s]").tobytes() + bars.read("close")[0].tobytes())
    record = {"closecall": version("closecall"), "jax": version("jax"), "closes_sha256": digest.hexdigest()}
    return write_toml("Pass this file to --config to repeat the run.", {**values, "record": record})
