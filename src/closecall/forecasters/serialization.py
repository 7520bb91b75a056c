"""A fit's state as JSON and a flat table of arrays, which is how it is kept on disk."""

from typing import Any

import numpy as np

_ARRAY = "$array"


def extract_arrays(value: Any, path: str, arrays: dict[str, np.ndarray]) -> Any:
    """Return the value as JSON, with each array moved to `arrays` and its name left in its place."""
    if isinstance(value, np.ndarray):
        arrays[path] = np.ascontiguousarray(value)
        return {_ARRAY: path}
    if isinstance(value, dict):
        return {key: extract_arrays(item, f"{path}/{key}", arrays) for key, item in value.items()}
    if isinstance(value, list):
        return [extract_arrays(item, f"{path}/{index}", arrays) for index, item in enumerate(value)]
    return value


def restore_arrays(value: Any, arrays: dict[str, np.ndarray]) -> Any:
    """Put the arrays back. Each leaves `arrays`, so a small file cannot describe a huge state by repeats."""
    if isinstance(value, dict) and _ARRAY in value:
        return arrays.pop(value[_ARRAY])
    if isinstance(value, dict):
        return {key: restore_arrays(item, arrays) for key, item in value.items()}
    return [restore_arrays(item, arrays) for item in value] if isinstance(value, list) else value
