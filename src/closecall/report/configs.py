"""The configs that runs write, for `--config` to read."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomli_w

from closecall.jobs.spec import FORMAT, PATHS


def config_toml(comment: str, values: Mapping[str, Any]) -> bytes:
    """Paths are made absolute, so that the file serves from any folder."""
    paths = {key: str(Path(values[key]).absolute()) for key in PATHS if key in values}
    heading = "".join(f"# {line}\n" for line in comment.splitlines())
    return (heading + tomli_w.dumps({"format": FORMAT, **values, **paths})).encode(errors="replace")
