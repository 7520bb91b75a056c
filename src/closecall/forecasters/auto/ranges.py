"""The spread of outcomes around a forecast, from the measures of risk in each bar.

For each horizon, quantile = exp(measures · widths) * (shape + measures · shifts), fitted on the pinball loss.
Each stock's ranges then widen or narrow with its own recent misses, counted once their target dates have passed.
"""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from closecall.core.parallel import parallel_map
from closecall.features.dataset import Dataset
from closecall.features.risk import MEASURES, SHIFTS
from closecall.forecasters.learner import LEVELS, State

# How much each measure usually widens a range. A stock's own fit is pulled toward these, as one history is too
# short to settle them. They are rounded means over fits to stocks and indices before 2017.
_USUAL = {
    "swing": 0.05,
    "swing_1.5": 0.2,
    "swing_5": 0.3,
    "swing_20": 0.2,
    "swing_80": 0.1,
    "week": -0.08,
    "friday": 0.1,
}
_WIDTH_PULL, _SHIFT_PULL = 400.0, 100.0
# Rounds the corner of the pinball loss, in volatilities, for the optimiser's sake.
_ROUNDING = 0.05
_MISS_HALF_LIFE, _MISS_RESPONSE = 60, 0.45
# How far each quantile of a normal distribution must move, in 80% ranges, to cover one more unit of probability.
_STRETCH = np.sqrt(2 * np.pi) * np.exp(ndtri(LEVELS) ** 2 / 2) / (2 * ndtri(0.9))
_LOW, _HIGH = list(LEVELS).index(0.1), list(LEVELS).index(0.9)
_SHIFTS = len(SHIFTS)


def _measures(state: State, data: Dataset) -> np.ndarray:
    standard = np.nan_to_num((data.risk - state["centre"]) / state["scale"]).astype(np.float64)
    # The shifts are rare events, so their standard scores are large and must stay so.
    standard[:, _SHIFTS:] = standard[:, _SHIFTS:].clip(-6, 6)
    return standard


def _quantiles(parameters: np.ndarray, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    shape, shifts, widths = np.split(parameters, [len(LEVELS), len(LEVELS) + _SHIFTS])
    width = np.exp((x @ widths).clip(-3, 3))[:, None]
    return width * (shape + (x[:, :_SHIFTS] @ shifts)[:, None]), width


def _fit_horizon(x: np.ndarray, errors: np.ndarray, usual: np.ndarray, horizon: int) -> np.ndarray:
    from scipy.optimize import minimize

    start = np.concatenate([np.quantile(errors, LEVELS), np.zeros(_SHIFTS), usual])
    # Overlapping errors hold less information, so longer horizons are penalised more.
    penalty = np.repeat([0, _SHIFT_PULL, _WIDTH_PULL], [len(LEVELS), _SHIFTS, len(usual)]) * horizon / len(x)

    def objective(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        quantiles, width = _quantiles(parameters, x)
        miss = errors[:, None] - quantiles
        size = np.sqrt(miss**2 + _ROUNDING**2)
        slope = -(LEVELS - 0.5 + 0.5 * miss / size) / miss.size
        scaled = slope * width
        gradient = [scaled.sum(axis=0), scaled.sum(axis=1) @ x[:, :_SHIFTS], (slope * quantiles).sum(axis=1) @ x]
        value = np.mean((LEVELS - 0.5) * miss + 0.5 * size) + 0.5 * penalty @ (parameters - start) ** 2
        return value, np.concatenate(gradient) + penalty * (parameters - start)

    return minimize(objective, start, jac=True, method="L-BFGS-B", options={"maxiter": 60}).x


def fit_ranges(data: Dataset, rows: np.ndarray, errors: np.ndarray) -> State:
    """`errors` is (all rows, horizon): outcome minus forecast, in units of `data.unit`."""
    known = pd.DataFrame(data.risk[rows], dtype=float)
    # A measure that never varied gets an infinite scale, which silences it.
    state = {"centre": known.mean().to_numpy(), "scale": known.std().where(lambda s: s > 1e-6, np.inf).to_numpy()}
    x = _measures(state, data)[rows]
    usual = np.array([_USUAL.get(name, 0) for name in MEASURES]) * np.nan_to_num(state["scale"], posinf=0)
    # Today's measures say less about bars further ahead.
    fitted = parallel_map(
        lambda bars: _fit_horizon(x, errors[rows, bars - 1], usual / bars**0.2, bars), range(1, data.horizon + 1)
    )
    return {**state, "parameters": np.stack(fitted)}


def error_quantiles(state: State, data: Dataset, errors: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """(rows, horizon, LEVELS), in units of `data.unit`."""
    x, by_horizon = _measures(state, data), []
    for horizon, parameters in enumerate(state["parameters"], start=1):
        quantiles, error = np.sort(_quantiles(parameters, x)[0]), errors[:, horizon - 1, None]
        excess = np.where(np.isnan(error), 0, (error <= quantiles) - LEVELS)
        # A forecast's outcome is known `horizon` bars later.
        settled = pd.DataFrame(excess - excess[:, ::-1]).groupby(data.stock).shift(horizon, fill_value=0.0) / 2
        recent = settled.groupby(data.stock).ewm(halflife=_MISS_HALF_LIFE * horizon, adjust=False).mean().to_numpy()
        span = (quantiles[:, _HIGH] - quantiles[:, _LOW])[:, None]
        by_horizon.append((quantiles - _MISS_RESPONSE * recent * _STRETCH * span)[rows])
    return np.stack(by_horizon, axis=1)
