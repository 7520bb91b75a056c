"""The spread of outcomes around a forecast, from the measures of risk in each bar.

For each horizon, quantile = exp(measures · widths) * (shape + measures · shifts), fitted on the pinball loss.
Among many stocks, each keeps its own tails where its history proves them different.
Each stock's ranges then widen or narrow with its own recent misses, counted once their target dates have passed.
"""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from closecall.core.parallel import parallel_map
from closecall.features.dataset import Dataset
from closecall.features.risk import MEASURES, SHIFTS
from closecall.forecasters.auto.evidence import FEWEST_OWN_ROWS
from closecall.forecasters.calibration import estimate_correction
from closecall.forecasters.learner import LEVELS, State
from closecall.forecasters.tabular.design import TARGET_CLIP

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
# Misses are forgotten after this many bars, so a forecast costs the same however long the history is.
_MEMORY = 750
# More rows than this tell so few parameters nothing new.
_MOST_ROWS = 50_000
# How far each quantile of a normal distribution must move, in 80% ranges, to cover one more unit of probability.
_STRETCH = np.sqrt(2 * np.pi) * np.exp(ndtri(LEVELS) ** 2 / 2) / (2 * ndtri(0.9))
_LOW, _HIGH = list(LEVELS).index(0.1), list(LEVELS).index(0.9)
# The horizons that have a fit of their own. Those between are interpolated.
_KNOTS = (*range(1, 21), 25, 32, 40, 50, 65, 85, 110, 145, 190)
_SHIFTS = len(SHIFTS)


def _standardize_measures(state: State, data: Dataset, rows: np.ndarray) -> np.ndarray:
    """Return (measures, rows). Rows come last throughout, which makes sums over the few levels quick."""
    standard = np.nan_to_num((data.risk[rows] - state["centre"]) / state["scale"]).T.copy()
    # The shifts are rare events, so their standard scores are large and must stay so.
    standard[_SHIFTS:] = standard[_SHIFTS:].clip(-6, 6)
    return standard


def _compute_width_and_shift(parameters: np.ndarray, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    shifts, widths = parameters[len(LEVELS) : len(LEVELS) + _SHIFTS], parameters[len(LEVELS) + _SHIFTS :]
    return np.exp((widths @ x).clip(-3, 3)), shifts @ x[:_SHIFTS]


def _fit_horizon(x: np.ndarray, errors: np.ndarray, usual: np.ndarray, pull: float) -> np.ndarray:
    from scipy.optimize import minimize

    start = np.concatenate([np.quantile(errors, LEVELS), np.zeros(_SHIFTS), usual])
    penalty = np.repeat([0, _SHIFT_PULL, _WIDTH_PULL], [len(LEVELS), _SHIFTS, len(usual)]) * pull
    tilt, cells = LEVELS - 0.5, len(LEVELS) * len(errors)

    def evaluate(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        shape, (width, shift) = parameters[: len(LEVELS)], _compute_width_and_shift(parameters, x)
        miss = (errors - width * shift) - shape[:, None] * width
        size = np.sqrt(miss * miss + _ROUNDING**2)
        slope = tilt[:, None] + 0.5 * (miss / size)
        by_shift = slope.sum(axis=0) * width
        gradient = [slope @ width, x[:_SHIFTS] @ by_shift, x @ (shape @ slope * width + by_shift * shift)]
        value = (tilt @ miss.sum(axis=1) + 0.5 * size.sum()) / cells + 0.5 * penalty @ (parameters - start) ** 2
        return value, penalty * (parameters - start) - np.concatenate(gradient) / cells

    return minimize(evaluate, start, jac=True, method="L-BFGS-B", options={"maxiter": 60}).x


def fit_ranges(data: Dataset, rows: np.ndarray, errors: np.ndarray) -> State:
    """`errors` is (all rows, horizon): outcome minus forecast, in units of `data.unit`."""
    # A drift that the forecast has not taken up is a past bull or bear run, and must not tilt the ranges.
    errors = errors - errors[rows].clip(-TARGET_CLIP, TARGET_CLIP).mean(axis=0)
    known = pd.DataFrame(data.risk[rows], dtype=float)
    # A measure that never varied gets an infinite scale, which silences it.
    state: State = {
        "centre": known.mean().to_numpy(),
        "scale": known.std().where(lambda s: s > 1e-6, np.inf).to_numpy(),
    }
    drawn = np.sort(np.random.default_rng(0).permutation(rows)[:_MOST_ROWS])
    x = _standardize_measures(state, data, drawn)
    usual = np.array([_USUAL.get(name, 0) for name in MEASURES]) * np.nan_to_num(state["scale"], posinf=0)
    # Today's measures say less about bars further ahead, and overlapping errors hold less information.
    knots = [bars for bars in _KNOTS if bars < data.horizon] + [data.horizon]
    fitted = parallel_map(
        lambda bars: _fit_horizon(x, errors[drawn, bars - 1], usual / bars**0.2, bars / len(rows)), knots
    )
    between = [np.interp(np.arange(1, data.horizon + 1), knots, values) for values in np.transpose(fitted)]
    state |= {"parameters": np.column_stack(between), "memory": _MEMORY}
    stocks = np.split(rows, np.flatnonzero(np.diff(data.stock[rows])) + 1)
    stocks = [own for own in stocks if FEWEST_OWN_ROWS <= len(own) < len(rows)]
    tails = {data.symbols[data.stock[own[0]]]: _fit_stock_tails(state, data, own, errors) for own in stocks}
    return state | {"tails": {symbol: own for symbol, own in tails.items() if own.any()}}


def explain_widths(state: State, data: Dataset, rows: np.ndarray) -> dict[str, np.ndarray]:
    """Return what each measure adds to the logarithm of the width one bar ahead, beside its usual value."""
    widths = state["parameters"][0, len(LEVELS) + _SHIFTS :]
    return dict(zip(MEASURES, widths[:, None] * _standardize_measures(state, data, rows), strict=True))


def _symmetrize(changes: np.ndarray) -> np.ndarray:
    """Keep the part of changes to the LEVELS that widens or narrows a range and does not move it."""
    return (changes - changes[:, ::-1]) / 2


def _fit_stock_tails(state: State, data: Dataset, rows: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """Return (horizon, LEVELS): how one stock's shape differs from the pool's, without its drift and skew."""
    x, excess = _standardize_measures(state, data, rows), []
    for parameters, error in zip(state["parameters"], errors[rows].T, strict=True):
        width, shift = _compute_width_and_shift(parameters, x)
        excess.append((error / width - shift)[:, None] - np.sort(parameters[: len(LEVELS)]))
    return _symmetrize(estimate_correction(np.stack(excess, axis=1), len(rows)))


def find_recalled_rows(state: State, data: Dataset, rows: np.ndarray) -> np.ndarray:
    starts = np.maximum(rows - state["memory"] - data.horizon, data.first[rows])
    edges = np.bincount(starts, minlength=len(data) + 1) - np.bincount(rows + 1, minlength=len(data) + 1)
    return np.flatnonzero(edges.cumsum())


def _average_recent(values: pd.DataFrame, stock: np.ndarray, half_life: float, memory: int) -> np.ndarray:
    means = pd.DataFrame(values.groupby(stock).ewm(halflife=half_life, adjust=False).mean().to_numpy())
    # pandas allocates room for the whole shift.
    forgotten = means.groupby(stock).shift(min(memory, len(means)), fill_value=0.0)
    return (means - 0.5 ** (memory / half_life) * forgotten).to_numpy()


def predict_error_quantiles(state: State, data: Dataset, errors: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return (rows, horizon, LEVELS), in units of `data.unit`."""
    recalled, by_horizon = find_recalled_rows(state, data, rows), []
    stock, wanted = data.stock[recalled], np.searchsorted(recalled, rows)
    x = _standardize_measures(state, data, recalled)
    usual = np.zeros((data.horizon, len(LEVELS)))
    tails = np.stack([state["tails"].get(symbol, usual) for symbol in data.symbols])
    for horizon, parameters in enumerate(state["parameters"], start=1):
        (width, shift), error = _compute_width_and_shift(parameters, x), errors[recalled, horizon - 1, None]
        shapes = np.sort(np.sort(parameters[: len(LEVELS)]) + tails[:, horizon - 1])
        quantiles = width[:, None] * (shapes[stock] + shift[:, None])
        excess = np.where(np.isnan(error), 0, (error <= quantiles) - LEVELS)
        # A forecast's outcome is known `horizon` bars later.
        settled = pd.DataFrame(_symmetrize(excess)).groupby(stock).shift(horizon, fill_value=0.0)
        recent = _average_recent(settled, stock, _MISS_HALF_LIFE * horizon, state["memory"])[wanted]
        span = quantiles[wanted, _HIGH] - quantiles[wanted, _LOW]
        by_horizon.append(quantiles[wanted] - _MISS_RESPONSE * recent * _STRETCH * span[:, None])
    return np.stack(by_horizon, axis=1)
