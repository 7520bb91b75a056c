"""Finished fits on disk, so that a stopped experiment goes on. A bad or full cache only costs time."""

import hashlib
import io
import json
import zipfile
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from closecall.core.errors import OutputError, is_built_in
from closecall.core.files import write_atomically
from closecall.features.dataset import Dataset
from closecall.forecasters.forecaster import Forecaster
from closecall.forecasters.learner import Learner
from closecall.forecasters.packing import extract, restore

# Begins the name of the module that a plugin runs in. The salt covers its code.
PLUGIN_MODULE = "plugin_"
MAX_BYTES = 512 << 20
_KEPT = ("state", "calibration", "history")


@dataclass(frozen=True)
class FitCache:
    folder: Path
    # Whatever else decides a fit, such as the code of a plugin.
    salt: str = ""

    def path(self, learner: Learner[Any], data: Dataset, seed: int) -> Path | None:
        """Named after all that the fit depends on: never after the variant, which may be renamed."""
        network = getattr(learner, "network", learner)
        # A network from a notebook may have been rewritten under the same name, and nothing here would show it.
        if not (is_built_in(network) or network.__module__.startswith(PLUGIN_MODULE)):
            return None
        digest = hashlib.sha256(
            repr((version("closecall"), self.salt, learner, seed, data.names, data.horizon)).encode()
        )
        for values in (data.stock, data.dates.view(np.int64), data.adjusted, data.returns, data.matrix, data.risk):
            digest.update(np.ascontiguousarray(values).data)
        return self.folder / f"{digest.hexdigest()[:32]}.fit"

    def read(self, path: Path, name: str, learner: Learner[Any], data: Dataset) -> tuple[Forecaster, float] | None:
        with (
            suppress(OSError, EOFError, KeyError, RuntimeError, ValueError, zipfile.BadZipFile),
            zipfile.ZipFile(path) as archive,
        ):
            stored = restore(json.loads(archive.read("fit.json")), safetensors.numpy.load(archive.read("arrays")))
            parts = {key: stored[key] for key in _KEPT}
            return Forecaster(name, learner, seen_until=data.dates.max(), **parts), stored["seconds"]
        return None

    def write(self, path: Path, forecaster: Forecaster, seconds: float) -> None:
        arrays, content = dict[str, np.ndarray](), io.BytesIO()
        stored = extract({key: getattr(forecaster, key) for key in _KEPT} | {"seconds": seconds}, "", arrays)
        with zipfile.ZipFile(content, "w") as archive:
            archive.writestr("fit.json", json.dumps(stored))
            archive.writestr("arrays", safetensors.numpy.save(arrays))
        with suppress(OSError, OutputError):
            self.folder.mkdir(parents=True, exist_ok=True)
            write_atomically({path: content.getvalue()})
            room = MAX_BYTES
            for kept in sorted(self.folder.glob("*.fit"), key=lambda each: -each.stat().st_mtime):
                if (room := room - kept.stat().st_size) < 0:
                    kept.unlink()
