"""A search for a few simple effects among thousands of candidates.

A candidate is a shape of one column (a slope, a saturation, a threshold, a size), alone or multiplied by one of the
leading columns. The fit is a sum of single effects (Wang, Sarkar, Carbonetto and Stephens, 2020): each effect is
averaged over all candidates, and over there being none, by posterior probability. So thousands of useless
candidates cost only the logarithm of their number, and noise gives a forecast of almost exactly zero.
"""

import numpy as np
from pydantic import Field
from scipy.special import softmax

from closecall.core.parallel import parallel_map
from closecall.features.dataset import Dataset
from closecall.forecasters.learner import State
from closecall.forecasters.scaling import CLIP, fit_scaler
from closecall.forecasters.tabular.design import RETURN, make_chunks, sum_trailing, take_lags
from closecall.forecasters.tabular.learner import Columns, Split, TabularLearner, TabularSettings

# Trailing sums of the return, and of the other inputs.
_MAIN_SPANS, _LONG_SPANS, _OTHER_SPANS = (1, 2, 3, 5, 10, 20), (4, 7, 13, 16, 26, 33, 42, 53, 67, 85, 120), (5, 20)
_MULTIPLIERS = 12
# Returns follow each other more in calm spells than in wild ones (LeBaron, 1992). A spell is this many bars.
_SPELL = 10
# With many stocks, the fit draws only as many rows as keep it this small.
_MOST_CELLS = 1_500_000
_THRESHOLDS = (0.0, 0.6, 1.2, 1.8)
_EFFECTS, _SWEEPS = 6, 8
# An effect whose sum of squares is under this share of one row's variance changes nothing for the others.
_NEGLIGIBLE = 0.1
# The prior: the chance that an effect is absent, and the shares of the target's variance that it may explain.
_ABSENT = 0.9
_SIZES = np.array([0.002, 0.01, 0.05, 0.3])[:, None, None]


class SparseSettings(TabularSettings):
    swings: bool = Field(True, description="also read how wild the latest bars were")

    @property
    def multipliers(self) -> int:
        return _MULTIPLIERS + self.swings


def _expand_columns(x: np.ndarray, scale: np.ndarray, multipliers: int) -> tuple[np.ndarray, np.ndarray]:
    """Return every column's shapes, slopes first; and the multipliers, of which the first is one."""
    x, one = (x / scale).clip(-CLIP, CLIP), np.ones((len(x), 1), np.float32)
    steps = [side * x > threshold for threshold in _THRESHOLDS for side in (1, -1)]
    shapes = np.hstack([x, np.tanh(1.5 * x), np.abs(x) - 0.8, *steps, one], dtype=np.float32)
    return shapes, np.hstack([one, 1.5 * np.tanh(x[:, :multipliers] / 1.5)], dtype=np.float32)


def _compute_log_prior(columns: int, shapes: int, multipliers: int) -> np.ndarray:
    """Slopes, other shapes and products each get an equal share, however many there are of each."""
    prior = np.full((shapes, multipliers), 1 / (shapes * max(multipliers - 1, 1)))
    prior[:, 0] = 1 / (shapes - columns)
    prior[:columns, 0] = 1 / columns
    return np.log(prior / prior.sum() * (1 - _ABSENT) / len(_SIZES))


class _Terms:
    """Each product of a left and a right column, on the rows that are drawn. The products are never built."""

    def __init__(self, x: np.ndarray, seed: int, multipliers: int) -> None:
        self.scale = np.sqrt(np.mean(x * x, axis=0)) + np.float32(1e-6)
        self.rows = np.sort(np.random.default_rng(seed).permutation(len(x))[: max(_MOST_CELLS // x.shape[1], 8000)])
        self.left, self.right = _expand_columns(x[self.rows], self.scale, multipliers)
        self.squares = self.left * self.left
        self.energy = np.maximum(self.squares.T @ (self.right * self.right), 1e-6).astype(np.float64)
        self.log_prior = _compute_log_prior(x.shape[1], *self.energy.shape)


def _fit_single_effects(candidates: _Terms, y: np.ndarray, effects: int = _EFFECTS) -> np.ndarray:
    left, right, squares, energy = candidates.left, candidates.right, candidates.squares, candidates.energy
    y = y[candidates.rows].astype(np.float32)
    # Returns are noisier on some bars than on others, which a plain standard error would mistake for signal.
    noise = np.maximum(squares.T @ (right * y[:, None]) ** 2, energy * np.mean(y**2) + 1e-12) / energy**2
    prior_variance = _SIZES * np.mean(y**2) * len(y) / np.maximum(energy, 0.02 * len(y))
    shrinkage = prior_variance / (prior_variance + noise)
    baseline = candidates.log_prior + 0.5 * np.log1p(-np.minimum(shrinkage, 1 - 1e-12))

    weights, fitted = np.zeros((effects, *energy.shape)), np.zeros((effects, len(y)), np.float32)
    for _ in range(_SWEEPS if effects > 1 else 1):
        before = fitted.sum(axis=0)
        for effect in range(effects):
            unexplained = y - fitted.sum(axis=0) + fitted[effect]
            slopes = ((right * unexplained[:, None]).T @ left).T / energy
            evidence = baseline + 0.5 * shrinkage * slopes**2 / noise
            chances = softmax(np.append(evidence, np.log(_ABSENT)))[:-1].reshape(evidence.shape)
            weights[effect] = (chances * shrinkage).sum(axis=0) * slopes
            # Weights this small change nothing, and would slow float32 products down by underflowing.
            weights[effect][np.abs(weights[effect]) < 1e-12] = 0
            fitted[effect] = (left @ weights[effect].astype(np.float32) * right).sum(axis=1)
            if np.sum(fitted[effect:] ** 2, axis=1).max() < _NEGLIGIBLE * np.mean(y**2):
                # Nothing is left to find, so the later effects would come out the same.
                weights[effect:], fitted[effect:] = weights[effect], fitted[effect]
                break
        if np.mean((fitted.sum(axis=0) - before) ** 2) < 1e-4 * np.mean(y**2):
            break
    return weights.sum(axis=0).astype(np.float32)


class Sparse(TabularLearner[SparseSettings]):
    def build_columns(self, name: str, values: np.ndarray, data: Dataset, rows: np.ndarray) -> tuple[Columns, Columns]:
        if name == RETURN:
            earlier = take_lags(values, data, rows, self.settings.window - 1)
            leading = [sum_trailing(values, data, rows, _MAIN_SPANS)]
            if self.settings.swings:
                leading.append(sum_trailing(abs(values) - 0.8, data, rows, (_SPELL,)))
            return leading, [earlier, sum_trailing(values, data, rows, _LONG_SPANS)]
        return [values[rows]], [take_lags(values, data, rows, 3), sum_trailing(values, data, rows, _OTHER_SPANS)]

    def prepare(self, x: np.ndarray, seed: int) -> _Terms:
        return _Terms(x, seed, self.settings.multipliers)

    def learn(self, x: _Terms, y: np.ndarray, split: Split, seed: int) -> State:
        return {"scale": x.scale, "weights": _fit_single_effects(x, y)}

    def measure_best_gain(self, data: Dataset, rows: np.ndarray, y: np.ndarray) -> float:
        """Return by how many variances the likeliest effect lowers the sum of squares of `y`. On noise it is near 0."""
        candidates = self.prepare(self.build_design(fit_scaler(data, rows), data, rows), 0)
        fitted = (candidates.left @ _fit_single_effects(candidates, y, 1) * candidates.right).sum(axis=1)
        y = y[candidates.rows]
        return float(np.sum(y**2 - (y - fitted) ** 2) / max(y.var(), 1e-12))

    def apply(self, parameters: State, x: np.ndarray) -> np.ndarray:
        return self.apply_steps([parameters], x)[:, 0]

    def apply_steps(self, steps: list[State], x: np.ndarray) -> np.ndarray:
        # The steps were learnt from the same rows, so they have the same scale.
        # In single precision, a row's last digits would depend on the rows beside it.
        weights = np.hstack([step["weights"] for step in steps], dtype=float)

        def apply_chunk(part: slice) -> np.ndarray:
            left, right = _expand_columns(x[part], steps[0]["scale"], self.settings.multipliers)
            return ((left @ weights).reshape(len(left), len(steps), -1) * right[:, None]).sum(-1)

        return np.concatenate(parallel_map(apply_chunk, make_chunks(len(x))))
