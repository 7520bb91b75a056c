"""Finished fits on disk, so that a stopped experiment goes on. A bad or full cache only costs time."""

import hashlib
import json
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from closecall.core.disk_cache import DiskCache
from closecall.core.errors import is_built_in
from closecall.features.dataset import Dataset
from closecall.forecasters.forecaster import Forecaster
from closecall.forecasters.learner import Learner
from closecall.forecasters.serialization import extract_arrays, restore_arrays

# Begins the name of the module that a plugin runs in. The salt covers its code.
PLUGIN_MODULE = "plugin_"
MAX_BYTES = 512 << 20
_KEPT = ("state", "calibration", "history")


@dataclass(frozen=True)
class FitCache:
    folder: Path
    # Whatever else decides a fit, such as the code of a plugin.
    salt: str = ""

    def key(self, learner: Learner[Any], data: Dataset, seed: int) -> str | None:
        """Made from all that the fit depends on. A variant may be renamed."""
        network = getattr(learner, "network", learner)
        # A network from a notebook may have been rewritten under the same name, and nothing here would show it.
        if not (learner.is_savable and (is_built_in(network) or network.__module__.startswith(PLUGIN_MODULE))):
            return None
        digest = hashlib.sha256(
            repr((version("closecall"), self.salt, learner, seed, data.names, data.horizon)).encode()
        )
        for values in (data.stock, data.dates.view(np.int64), data.adjusted, data.returns, data.matrix, data.risk):
            digest.update(np.ascontiguousarray(values).data)
        digest.update(learner.identify_sources(data))
        return digest.hexdigest()[:32]

    def read(self, key: str, name: str, learner: Learner[Any], data: Dataset) -> tuple[Forecaster, float] | None:
        if (content := self._shelf.get(key)) is None:
            return None
        text, _, arrays = content.partition(b"\n")
        stored = restore_arrays(json.loads(text), safetensors.numpy.load(arrays))
        parts = {part: stored[part] for part in _KEPT}
        return Forecaster(name, learner, seen_until=data.dates.max(), **parts), stored["seconds"]

    def write(self, key: str, forecaster: Forecaster, seconds: float) -> None:
        arrays: dict[str, np.ndarray] = {}
        stored = extract_arrays({part: getattr(forecaster, part) for part in _KEPT} | {"seconds": seconds}, "", arrays)
        self._shelf.put(key, json.dumps(stored).encode() + b"\n" + safetensors.numpy.save(arrays))

    @property
    def _shelf(self) -> DiskCache:
        return DiskCache(self.folder, ".fit", MAX_BYTES)
