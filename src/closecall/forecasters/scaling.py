"""Choosing and scaling inputs, from training rows alone."""

from typing import Literal

import numpy as np

from closecall.core.errors import DataError
from closecall.features.dataset import Dataset
from closecall.forecasters.learner import State

# `clipped` is a z-score held within CLIP deviations, so that one wild bar cannot drive a forecast.
Scaling = Literal["clipped", "z-score", "min-max"]
CLIP = 4.0
_ENOUGH_ROWS = 50_000


def fit_centre_and_scale(values: np.ndarray, scaling: Scaling) -> tuple[np.ndarray, np.ndarray]:
    values = values.astype(np.float64)
    if scaling == "min-max":
        return np.nanmin(values, axis=0), np.nanmax(values, axis=0) - np.nanmin(values, axis=0)
    if scaling == "clipped":
        values = np.clip(values, *np.nanquantile(values, [0.002, 0.998], axis=0))
    return np.nanmean(values, axis=0), np.nanstd(values, axis=0)


def find_varying(values: np.ndarray) -> np.ndarray:
    return np.fmax.reduce(values, axis=0) > np.fmin.reduce(values, axis=0)


def fit_scaler(data: Dataset, rows: np.ndarray, scaling: Scaling = "clipped") -> State:
    """Keep the inputs that vary over these rows. A close-only file thereby loses its volume and range inputs."""
    values = data.matrix[rows[:: 1 + len(rows) // _ENOUGH_ROWS]]
    if not (varies := find_varying(values)).any():
        raise DataError(
            f"None of the inputs ({', '.join(data.names)}) varies over the training bars. "
            "Choose others with --features; `closecall inspect` shows the columns that the file has."
        )
    centre, scale = fit_centre_and_scale(values[:, varies], scaling)
    scale = np.where(scale > 0, scale, np.nanstd(values[:, varies], axis=0))
    return {
        "names": [name for name, kept in zip(data.names, varies, strict=True) if kept],
        "centre": centre.astype(np.float32),
        "scale": scale.astype(np.float32),
        "missing": ((np.nanmean(values[:, varies], axis=0) - centre) / scale).astype(np.float32),
        "clipped": scaling == "clipped",
    }


def scale_inputs(scaler: State, data: Dataset, which: list[int] | slice = slice(None)) -> np.ndarray:
    """Return the chosen inputs of every row, or some of them. An unknown value becomes the training mean."""
    scaled = data.matrix[:, np.array([data.names.index(name) for name in scaler["names"]])[which]]
    scaled -= scaler["centre"][which]
    scaled /= scaler["scale"][which]
    np.copyto(scaled, scaler["missing"][which], where=np.isnan(scaled))
    return scaled.clip(-CLIP, CLIP, out=scaled) if scaler["clipped"] else scaled
