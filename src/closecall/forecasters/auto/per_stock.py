"""What one stock does that the others do not, which a pooled fit would average away."""

import numpy as np

from closecall.core.parallel import parallel_map
from closecall.features.dataset import Dataset
from closecall.forecasters.auto.evidence import FEWEST_OWN_ROWS
from closecall.forecasters.auto.members import SPARSE, Candidate, Holdout, run_holdout
from closecall.forecasters.auto.sparse import Sparse
from closecall.forecasters.learner import State
from closecall.forecasters.scaling import find_varying
from closecall.forecasters.tabular.design import make_step_targets

# A stock's own fit is tried only if one more effect, or no forecast at all, beats the pool by so many variances.
_EFFECT_GAIN, _SILENCE_GAIN = 8, 3


def _is_promising(learner: Sparse, own: Dataset, pooled: np.ndarray) -> bool:
    rows = own.labelled
    if len(rows) < FEWEST_OWN_ROWS + 10 * own.horizon or not find_varying(own.matrix[rows[: len(rows) // 2]]).any():
        return False
    outcome = make_step_targets(own, rows)[:, 0]
    errors = outcome - pooled[rows, 0]
    is_harmed = errors @ errors - outcome @ outcome > _SILENCE_GAIN * outcome.var()
    return is_harmed or learner.measure_best_gain(own, rows, errors) > _EFFECT_GAIN


def fit_stock_members(learner: Sparse, data: Dataset, pooled: np.ndarray, seed: int) -> list[tuple[State, Holdout]]:
    """Return a member for each stock whose own sparse fit does better on held-out rows than the `pooled` steps."""

    def fit_stock(symbol: str) -> tuple[State, Holdout] | None:
        own = data.select_stock(symbol)
        if not _is_promising(learner, own, pooled[stocks[symbol]]):
            return None
        holdout = run_holdout(seed, Candidate(SPARSE, learner, own))
        weights = holdout.estimate_weights(pooled[stocks[symbol]][holdout.rows])
        return (holdout.to_member(weights) | {"symbol": symbol}, holdout) if weights.any() else None

    stocks = data.rows_by_symbol()
    return [each for each in parallel_map(fit_stock, stocks if len(stocks) > 1 else []) if each]
