"""What one stock does that the others do not, which a pooled fit would average away."""

import numpy as np

from closecall.core.parallel import parallel_map
from closecall.features.dataset import Dataset
from closecall.forecasters.auto.evidence import FEWEST_OWN_ROWS
from closecall.forecasters.auto.members import SPARSE, Candidate, Record, held_out_record
from closecall.forecasters.auto.sparse import Sparse
from closecall.forecasters.learner import State
from closecall.forecasters.scaling import varying
from closecall.forecasters.tabular.design import step_targets

# A stock's own fit is tested only if one more effect, or no forecast at all, beats the pool by so many variances.
_EFFECT_GAIN, _SILENCE_GAIN = 8, 3


def _promising(learner: Sparse, own: Dataset, pooled: np.ndarray) -> bool:
    rows = own.labelled
    if len(rows) < FEWEST_OWN_ROWS + 10 * own.horizon or not varying(own.matrix[rows[: len(rows) // 2]]).any():
        return False
    outcome = step_targets(own, rows)[:, 0]
    errors = outcome - pooled[rows, 0]
    is_harmed = errors @ errors - outcome @ outcome > _SILENCE_GAIN * outcome.var()
    return is_harmed or learner.strongest_gain(own, rows, errors) > _EFFECT_GAIN


def own_members(learner: Sparse, data: Dataset, pooled: np.ndarray, seed: int) -> list[tuple[State, Record]]:
    """A member for each stock whose own sparse fit does better on held-out rows than the `pooled` steps."""

    def tested(symbol: str) -> tuple[State, Record] | None:
        own = data.only(symbol)
        if not _promising(learner, own, pooled[stocks[symbol]]):
            return None
        record = held_out_record(seed, Candidate(SPARSE, learner, own))
        weights = record.weights(pooled[stocks[symbol]][record.rows])
        return (record.member(weights) | {"symbol": symbol}, record) if weights.any() else None

    stocks = data.rows_by_symbol()
    return [each for each in parallel_map(tested, stocks if len(stocks) > 1 else []) if each]
