"""The configs that runs write, for `--config` to read."""

import hashlib
from collections.abc import Mapping
from datetime import time
from importlib.metadata import version
from pathlib import Path
from typing import Any

import tomli_w

from closecall.data.bars import Bars
from closecall.jobs.spec import A_DATAFRAME, FORMAT, PATHS, Spec


def config_toml(comment: str, values: Mapping[str, Any]) -> bytes:
    """Paths are made absolute, so that the file serves from any folder."""
    paths = {key: str(Path(values[key]).absolute()) for key in PATHS if key in values}
    heading = "".join(f"# {line}\n" for line in comment.splitlines())
    return (heading + tomli_w.dumps({"format": FORMAT, **values, **paths})).encode(errors="replace")


def factor_entries(spec: Spec) -> dict[str, Any]:
    paths = [str(Path(each).absolute()) if isinstance(each, str) else A_DATAFRAME for each in spec.factors]
    return {"factors": paths, "factor_settings": spec.factor_settings} if paths else {}


def run_toml(spec: Spec, stocks: list[Bars]) -> bytes:
    values = spec.model_dump(exclude_none=True, exclude={"jobs", "ray", "factors", "factor_settings"})
    values |= factor_entries(spec)
    values["refit_dates"] = [moment.date() if moment.time() == time() else moment for moment in spec.refit_dates]
    digest = hashlib.sha256()
    for bars in stocks:
        digest.update(bars.frame.index.to_numpy("datetime64[s]").tobytes() + bars.frame["close"].to_numpy().tobytes())
    record = {"closecall": version("closecall"), "jax": version("jax"), "closes_sha256": digest.hexdigest()}
    return config_toml("Pass this file to --config to repeat the run.", values | {"record": record})
