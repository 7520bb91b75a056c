"""Reading a config file."""

import tomllib
from pathlib import Path
from typing import Any

from closecall.api.options import as_path, factor_sources
from closecall.core.errors import SettingError
from closecall.jobs.spec import FORMAT, PATHS

MAX_CONFIG_BYTES = 4 << 20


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
        values["factors"] = [path.parent / each for each in factor_sources(values["factors"])]
    return values | {key: path.parent / as_path(values[key]) for key in PATHS if isinstance(values.get(key), str)}
