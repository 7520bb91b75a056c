"""What a network is asked to predict, and the way back from there to log returns."""

import numpy as np

from closecall.features.dataset import Dataset
from closecall.forecasters.learner import State
from closecall.forecasters.neural.settings import TrainingSettings
from closecall.forecasters.scaling import fit_centre_and_scale

# A return target is held within this many volatilities, so that one crash does not decide the fit.
_TARGET_CLIP = 5.0


def fit_target(data: Dataset, rows: np.ndarray, settings: TrainingSettings) -> State:
    if settings.target == "return":
        return {"kind": "return"}
    centre, scale = fit_centre_and_scale(data.adjusted[rows], settings.scaling)
    return {"kind": "price", "centre": float(centre), "scale": float(scale) or 1.0}


def encode(target: State, data: Dataset) -> np.ndarray:
    """Return (rows, horizon): every row's targets, zero where they are unknown."""
    if target["kind"] == "return":
        values = (data.future / data.unit).clip(-_TARGET_CLIP, _TARGET_CLIP)
    else:
        values = (data.adjusted[:, None] * np.exp(data.future) - target["centre"]) / target["scale"]
    return np.nan_to_num(values).astype(np.float32)


def decode(target: State, data: Dataset, rows: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    if target["kind"] == "return":
        return outputs * data.unit[rows, :, None]
    ratio = (outputs.astype(np.float64) * target["scale"] + target["centre"]) / data.adjusted[rows, None, None]
    # Nothing stops a network from predicting a price below zero, which has no logarithm.
    return np.log(np.maximum(ratio, 0.01))
