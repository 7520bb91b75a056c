"""The pretrained network as the blend's starting point. The members learn only what it leaves unexplained.

It has two weights for the mean and two for the ranges: the first for other instruments, where it must earn them, and
the second for stocks of the markets that it learnt from, where it keeps them unless their own record speaks against it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr, ndtri

from closecall.features.dataset import Dataset
from closecall.forecasters.auto.evidence import (
    DOUBTED,
    FEWEST_OWN_ROWS,
    MOST_DOUBT,
    TRUSTED,
    estimate_range_weight,
    estimate_weight,
)
from closecall.forecasters.learner import NORMAL, Prediction, State
from closecall.forecasters.limits import clip_to_limits
from closecall.forecasters.pretrained.history import is_stock_of
from closecall.forecasters.pretrained.horizons import expand_mean, expand_ranges
from closecall.forecasters.pretrained.network import CLOSE, KNOTS, LOW
from closecall.forecasters.pretrained.panel import read_rows
from closecall.forecasters.pretrained.vintages import Vintage
from closecall.forecasters.pretrained.weights_setting import pack_vintages, unpack_vintages
from closecall.forecasters.tabular.design import make_step_targets, to_steps

AWAY, HOME = 0, 1
# Later steps hold too little of its signal to tell anything.
_JUDGED_STEPS = 5
# Its share of a stock's ranges. The rest goes to those that follow the stock's own misses.
_RANGE_WEIGHT = 0.8
_LEAST_TRUST = 0.5
_Q10, _Q90 = 1, 5


@dataclass(frozen=True)
class Start:
    """Without vintages, the blend starts from the last close."""

    vintages: Sequence[Vintage]
    mean_weights: np.ndarray
    range_weights: np.ndarray

    @classmethod
    def from_state(cls, state: State) -> "Start":
        return cls(unpack_vintages(state), *state.get("start_weights", np.zeros((2, 2))))

    def to_state(self) -> State:
        if not self.vintages:
            return {}
        return pack_vintages(self.vintages) | {"start_weights": np.array([self.mean_weights, self.range_weights])}

    def predict_steps(self, data: Dataset, rows: np.ndarray, *, to_learn_from: bool = False) -> np.ndarray:
        """Return (all rows, horizon), which is zero but at `rows`. Rows that it has seen serve only to learn from."""
        steps = np.zeros(data.future.shape)
        if self.vintages and len(rows):
            readings = read_rows(data, rows, self.vintages)
            # No drift is claimed past the last knot.
            near = min(data.horizon, KNOTS[-1])
            mean = np.nan_to_num(expand_mean(readings, near)) * (readings.is_forecast | to_learn_from)[:, None]
            steps[rows, :near] = (
                to_steps(mean, data, rows) * self.mean_weights[mark_home(self.vintages, data, rows), None]
            )
        return steps

    def blend_ranges(self, own: Prediction, data: Dataset, rows: np.ndarray) -> Prediction:
        """Add the network's ranges, chance of a rise, lows and highs, each moved to the blend's own mean."""
        if not self.vintages or own.quantiles is None:
            return own
        readings = read_rows(data, rows, self.vintages)
        (p_up, path), shift = expand_ranges(readings, data.horizon), own.mean - expand_mean(readings, data.horizon)
        path[~readings.is_forecast] = np.nan
        weight = self.range_weights[mark_home(self.vintages, data, rows)] * readings.is_forecast
        change = np.nan_to_num(path[..., CLOSE] + shift[..., None] - own.quantiles)
        quantiles, width = own.quantiles + weight[:, None, None] * change, _measure_width(path)
        p_up = np.where(weight[:, None] >= _LEAST_TRUST, ndtr(ndtri(p_up) + shift / width), np.nan)
        # On the way to the target, about half of a drift has come by the time of the extreme.
        extremes = path[..., LOW.start :] * (_measure_width(quantiles) / width)[..., None] + shift[..., None] / 2
        limit = np.where(weight > 0, readings.limit, np.nan)
        mean = clip_to_limits(own.mean[..., None], limit)[..., 0]
        return Prediction(mean, quantiles, p_up, extremes, limit)

    def weigh_mean(self, group: int, explained: np.ndarray, data: Dataset) -> "Start":
        """Return the start with the weight that a group's unseen rows bear out, beyond the `explained` steps."""
        if not self.vintages or not len(data.labelled):
            return self
        # All rows are read at once, since the members need them too.
        is_judged = read_rows(data, data.origins, self.vintages).is_forecast
        is_judged &= mark_home(self.vintages, data, data.origins) == group
        rows = np.intersect1d(data.origins[is_judged], data.labelled, assume_unique=True)
        # Several rows forecast the same bar, which is one piece of evidence.
        dates = data.dates[data.ahead[rows, :_JUDGED_STEPS]].ravel()
        if len(np.unique(dates)) < FEWEST_OWN_ROWS:
            return self
        steps = replace(self, mean_weights=np.ones(2)).predict_steps(data, rows)[rows]
        change, left = (
            each[:, :_JUDGED_STEPS].ravel() for each in (steps, make_step_targets(data, rows) - explained[rows])
        )
        weights = self.mean_weights.copy()
        weights[group] = estimate_weight(change, left, dates, MOST_DOUBT, TRUSTED if group == HOME else DOUBTED)
        return replace(self, mean_weights=weights)

    def weigh_ranges(self, own: Prediction, data: Dataset, rows: np.ndarray) -> "Start":
        """Return the start with the weights that its ranges earn beside the blend's `own` on held-out rows."""
        if not self.vintages or own.quantiles is None:
            return self
        theirs = replace(self, range_weights=np.ones(2)).blend_ranges(own, data, rows).quantiles
        assert theirs is not None
        unit, home, weights = data.volatility[rows, None], mark_home(self.vintages, data, rows), np.zeros(2)
        change, errors = (theirs - own.quantiles)[:, 0] / unit, (data.future[rows, :1] - own.quantiles[:, 0]) / unit
        for group in (AWAY, HOME):
            if group == HOME and self.mean_weights[HOME] >= _LEAST_TRUST:
                weights[group] = _RANGE_WEIGHT
            elif (own_rows := home == group).any():
                weights[group] = estimate_range_weight(change[own_rows], errors[own_rows], data.dates[rows][own_rows])
        return replace(self, range_weights=weights)


def _measure_width(quantiles: np.ndarray) -> np.ndarray:
    """Return the deviation of a normal distribution with the same 80% range."""
    return np.maximum(quantiles[..., _Q90] - quantiles[..., _Q10], 1e-9) / (2 * NORMAL[_Q90])


def select_vintages(vintages: Sequence[Vintage], data: Dataset) -> Sequence[Vintage]:
    """A fit goes without the network if every vintage has seen more than the fit may."""
    is_daily = data.sources[0].bars.frequency == "daily"
    has_ended = any(each.seen_until <= data.dates.max() for each in vintages)
    return vintages if is_daily and has_ended else ()


def mark_home(vintages: Sequence[Vintage], data: Dataset, rows: np.ndarray) -> np.ndarray:
    """Return HOME for the rows of stocks of a market that the network learnt from, and AWAY for the others."""
    markets = vintages[-1].metadata.trusted_markets
    return np.array([is_stock_of(source.bars.instrument, markets) for source in data.sources], int)[data.stock[rows]]


def fit_start(vintages: Sequence[Vintage], data: Dataset) -> Start:
    """Give the network its weight on the stocks that it knows, and none yet on the others."""
    trusted = Start(vintages, np.array([0.0, 1.0]), np.array([0.0, 1.0]))
    return trusted.weigh_mean(HOME, np.zeros(data.future.shape), data)


def remove_start(data: Dataset, steps: np.ndarray) -> Dataset:
    """Take from each return what the start expected of it at the close before."""
    expected = np.roll(steps[:, 0] * np.nan_to_num(data.volatility), 1) * (np.arange(len(data)) > data.first)
    return replace(data, returns=data.returns - expected) if expected.any() else data
