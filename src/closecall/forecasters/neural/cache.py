"""Keeping compiled code between runs, in JAX's persistent cache.

JAX's own size limit stays off. With it, a read-only cache cannot be read, and one kill can stop all later writes.
"""

import warnings
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import jax

from closecall.core.disk_cache import evict_least_used, locate_cache, make_cache_folder

MAX_BYTES = 256 << 20
_SUFFIX = "-cache"
# JAX packs entries with zstd where Python has it, and otherwise with zlib.
_ZSTD = b"\x28\xb5\x2f\xfd"


@cache
def enable_compile_cache() -> Path | None:
    """Return the cache's folder, or None if the user has given JAX their own. JAX's key covers the processor."""
    if jax.config.values["jax_compilation_cache_dir"]:
        return None
    folder = locate_cache() / "compiled"
    with suppress(OSError):
        make_cache_folder(folder)
        _delete_damaged(folder)
    jax.config.update("jax_compilation_cache_dir", str(folder))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.05)
    jax.config.update("jax_persistent_cache_enable_xla_caches", "none")  # They would grow without bound.
    _ignore_cache_warnings()
    return folder


def compile_cached(lowered: jax.stages.Lowered, options: dict[str, Any]) -> jax.stages.Compiled:
    if (folder := enable_compile_cache()) is None:
        return lowered.compile(options)
    _ignore_cache_warnings()  # The caller may have reset the filters since.
    compiled = lowered.compile(options)
    with suppress(OSError):
        evict_least_used(folder, _SUFFIX, MAX_BYTES)
    return compiled


def _ignore_cache_warnings() -> None:
    warnings.filterwarnings("ignore", message="Error (reading|writing) persistent compilation cache")


def _delete_damaged(folder: Path) -> None:
    """JAX never replaces an entry that it cannot read. Only those written since the last check are unpacked."""
    stamp = folder.with_suffix(".checked")
    since = stamp.stat().st_mtime_ns if stamp.exists() else 0
    stamp.touch()
    for path in folder.glob(f"*{_SUFFIX}"):
        with suppress(OSError):
            try:
                if path.stat().st_mtime_ns >= since and not (entry := path.read_bytes()).startswith(_ZSTD):
                    zlib.decompress(entry)
            except zlib.error:
                path.unlink()
