"""Keeping compiled code between runs."""

import os
import warnings
from functools import cache
from pathlib import Path

import jax
from jax._src import compilation_cache
from platformdirs import user_cache_path

from closecall.core.disk_cache import DiskCache

MAX_BYTES = 256 << 20


class _Store(DiskCache):
    """JAX's own never replaces a damaged entry, takes no more once a kill has fallen between an entry's two files,
    and under zstd has no checksum. There is no public way to give it another."""

    @property
    def _path(self) -> Path:  # JAX's `reset_cache` logs it.
        return self.folder


@cache
def enable_compile_cache() -> None:
    """Give JAX's persistent cache our store, unless the user has set their own. JAX's key covers the processor."""
    if jax.config.values["jax_compilation_cache_dir"]:
        return
    folder = Path(os.environ.get("CLOSECALL_CACHE") or user_cache_path("closecall")).absolute() / "compiled"
    warnings.filterwarnings("ignore", message="Error (reading|writing) persistent compilation cache")
    compilation_cache._cache = _Store(folder, "-cache", MAX_BYTES)  # type: ignore[assignment]
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.05)
