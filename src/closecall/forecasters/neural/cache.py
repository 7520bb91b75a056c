"""Keeping compiled code between runs."""

import os
import warnings
from contextlib import suppress
from functools import cache
from pathlib import Path

import jax
from platformdirs import user_cache_path

MAX_BYTES = 256 << 20


@cache
def enable_compile_cache() -> None:
    """Point JAX's persistent cache at ours, unless the user has set their own. A bad cache only costs time."""
    if jax.config.values["jax_compilation_cache_dir"]:
        return
    folder = Path(os.environ.get("CLOSECALL_CACHE") or user_cache_path("closecall")) / "compiled"
    warnings.filterwarnings("ignore", message="Error (reading|writing) persistent compilation cache")
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        jax.config.update("jax_compilation_cache_dir", str(folder))
        jax.config.update("jax_compilation_cache_max_size", MAX_BYTES)
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.05)
