"""Wavelet, VMD and CEEMDAN features. Each bar gets a decomposition of its own, of the window that ends with it.

Decomposing the whole series once, as many papers do, spreads every later price over the earlier bars.
"""

import hashlib
from collections.abc import Callable
from importlib.metadata import version

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from closecall.core.blocks import map_stocks
from closecall.core.disk_cache import DiskCache, locate_cache
from closecall.core.extras import check_extra
from closecall.features.library.modes import PARTS, split_by_ceemdan, split_by_vmd
from closecall.features.registry import register_feature

WINDOW = 64
_MAX_BYTES = 256 << 20


def _list_paths(quotes: pd.DataFrame) -> np.ndarray:
    """Return (bars, WINDOW): the log price up to each bar, less its own, in the window's typical moves."""
    returns = np.nan_to_num(quotes["log_return"].to_numpy())
    steps = sliding_window_view(np.concatenate([np.full(WINDOW - 1, np.nan), returns]), WINDOW)
    size, paths = np.sqrt(np.mean(steps**2, axis=1, keepdims=True)), steps.cumsum(axis=1)
    # Rounding lets a file that is adjusted anew find its old windows in the cache.
    return ((paths - paths[:, -1:]) / np.where(size > 0, size, np.nan)).round(6) + 0.0


def _decompose(split: Callable[[np.ndarray], np.ndarray], library: str, quotes: pd.DataFrame) -> list[pd.Series]:
    """Only the windows that are not in the cache are decomposed, so an evening costs one."""
    paths, parts = _list_paths(quotes), np.full((len(quotes), PARTS), np.nan, np.float32)
    if len(rows := np.flatnonzero(np.isfinite(paths).all(axis=1))):
        cache, layout = (
            DiskCache(locate_cache() / "features", ".parts", _MAX_BYTES),
            [("key", "V16"), ("parts", "f4", PARTS)],
        )
        keys = [hashlib.sha256(path.tobytes()).digest()[:16] for path in paths[rows]]
        name = f"{library}-{version(library)}-{version('closecall')}-{keys[0].hex()}"
        known = {bytes(key): own for key, own in np.frombuffer(cache.get(name) or b"", layout)}
        if new := {key: path for key, path in zip(keys, paths[rows], strict=True) if key not in known}:
            known |= zip(new, map_stocks(split, list(new.values()), "windows", is_local=True), strict=True)
            cache.put(name, np.array(list(known.items()), layout).tobytes())
        parts[rows] = [known[key] for key in keys]
    return [pd.Series(part, quotes.index) for part in parts.T]


def _name_lines(name: str) -> list[str]:
    """From the quickest part to the slowest."""
    return [f"{name}{number + 1}" for number in range(PARTS)]


@register_feature("wavelet", _name_lines("wavelet"))
def _compute_wavelet(quotes: pd.DataFrame) -> list[pd.Series]:
    import pywt

    _, *details = pywt.mra(_list_paths(quotes), "db4", PARTS, axis=1, transform="dwt", mode="reflect")
    return [pd.Series(detail[:, -1], quotes.index) for detail in reversed(details)]


@register_feature("vmd", _name_lines("vmd"))
def _compute_vmd(quotes: pd.DataFrame) -> list[pd.Series]:
    return _decompose(split_by_vmd, "vmdpy", quotes)


@register_feature("ceemdan", _name_lines("ceemdan"))
def _compute_ceemdan(quotes: pd.DataFrame) -> list[pd.Series]:
    check_extra("pyemd_rs", "ceemdan")
    return _decompose(split_by_ceemdan, "pyemd-rs", quotes)
