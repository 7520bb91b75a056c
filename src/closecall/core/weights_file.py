"""Arrays and a text about them in one safetensors file, with a checksum, since any bytes would pass for weights."""

import zlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from closecall.core.files import write_atomically, writing_to

_CHECKSUM = "crc32"


def _compute_checksum(arrays: Mapping[str, np.ndarray], text: str) -> int:
    checksum = zlib.crc32(text.encode())
    for name, array in sorted(arrays.items()):
        checksum = zlib.crc32(array.tobytes(), zlib.crc32(f"{name} {array.dtype} {array.shape}".encode(), checksum))
    return checksum


def write_weights(path: Path, kind: str, text: str, arrays: Mapping[str, np.ndarray]) -> None:
    # safetensors writes an array's memory as it lies.
    arrays = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    checked = {**arrays, _CHECKSUM: np.array([_compute_checksum(arrays, text)], np.uint32)}
    with writing_to(path):
        path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically({path: safetensors.numpy.save(checked, {kind: text})})


def read_weights(path: Path, kind: str) -> tuple[str, dict[str, np.ndarray]]:
    """Raises ValueError for a damaged file, or one of another kind."""
    try:
        with safe_open(path, framework="numpy") as file:
            text, arrays = (file.metadata() or {}).get(kind), {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (SafetensorError, TypeError) as error:
        raise ValueError(error) from error
    if text is None:
        raise ValueError("it is another kind of file")
    if not np.array_equal(arrays.pop(_CHECKSUM, ()), [_compute_checksum(arrays, text)]):
        raise ValueError("its checksum does not match")
    return text, arrays
