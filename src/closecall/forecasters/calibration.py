"""Ranges that hold: a model's quantiles, corrected by its errors on held-out training rows."""

import numpy as np
from scipy.special import ndtr

from closecall.features.dataset import Dataset
from closecall.forecasters.learner import LEVELS, NORMAL, Fit, Prediction, State, is_too_short

# A miss in coverage is corrected only as far as it exceeds this many standard errors.
_NOISE = 2.0


def fit_calibration(data: Dataset, fit: Fit) -> State:
    """Return for each horizon and level the offset to add to a prediction, in units of trailing volatility."""
    rows, prediction = fit.held_rows, fit.held_prediction
    unit = data.unit[rows]
    offsets = np.zeros((data.horizon, len(LEVELS)))
    if not len(rows) or is_too_short(data):
        return {"offsets": offsets + NORMAL * (prediction.quantiles is None)}
    if prediction.quantiles is None:
        # The past's own returns give the shape. They hold the drift already, so the model's is taken out.
        past = data.future[data.labelled] / data.unit[data.labelled]
        offsets = np.quantile(past, LEVELS, axis=0).T - (prediction.mean / unit).mean(axis=0)[:, None]
    errors = (data.future[rows, :, None] - _get_centres(prediction)) / unit[..., None] - offsets
    # The rows may have been thinned, and stand for all those between them.
    spanned = data.labelled[data.dates[data.labelled] >= data.dates[rows].min()]
    return {"offsets": offsets + estimate_correction(errors, len(np.unique(data.dates[spanned])))}


def estimate_correction(errors: np.ndarray, dates: int) -> np.ndarray:
    """Return (horizon, LEVELS) to add to quantiles that outcomes exceeded by (rows, horizon, LEVELS) `errors`."""
    miss = (errors <= 0).mean(axis=0) - LEVELS
    # Overlapping horizons, and stocks on the same day, are not independent evidence.
    independent = dates / np.arange(1, errors.shape[1] + 1)[:, None]
    noise = _NOISE**2 * LEVELS * (1 - LEVELS) / independent
    trust = 1 - noise / np.maximum(miss**2, noise)
    correction = np.stack([np.quantile(errors[..., index], level, axis=0) for index, level in enumerate(LEVELS)], -1)
    return trust * correction


def _get_centres(prediction: Prediction) -> np.ndarray:
    return prediction.mean[..., None] if prediction.quantiles is None else prediction.quantiles


def calibrate_quantiles(calibration: State, prediction: Prediction, unit: np.ndarray) -> np.ndarray:
    return np.sort(_get_centres(prediction) + calibration["offsets"] * unit[..., None], axis=-1)


def estimate_p_up(quantiles: np.ndarray) -> np.ndarray:
    """Return the probability above zero, interpolating between quantiles as a normal distribution would."""
    upper = (quantiles <= 0).sum(axis=-1).clip(1, len(LEVELS) - 1)
    low, high = (np.take_along_axis(quantiles, index[..., None], -1)[..., 0] for index in (upper - 1, upper))
    score = NORMAL[upper - 1] - low / np.maximum(high - low, 1e-12) * (NORMAL[upper] - NORMAL[upper - 1])
    # Nothing is known of the far tails, so nothing is ever called certain.
    return ndtr(-score).clip(0.005, 0.995)


def estimate_p_unchanged(data: Dataset, rows: np.ndarray) -> np.ndarray:
    """Return (rows, horizon), from the past year. It is large for a cheap stock, whose tick is coarse."""
    unchanged = np.concatenate([[0], np.cumsum(data.returns == 0)])
    start = np.maximum(rows - 249, data.first[rows])
    share = (unchanged[rows + 1] - unchanged[start]) / (rows + 1 - start)
    return share.clip(max=0.99)[:, None] / np.sqrt(np.arange(1, data.horizon + 1))
