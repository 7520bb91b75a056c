"""What one stock does that the others do not, which a pooled fit would average away."""

from functools import partial

import numpy as np

from closecall.core.parallel import parallel_map
from closecall.features.dataset import Dataset
from closecall.forecasters.auto.evidence import FEWEST_OWN_ROWS
from closecall.forecasters.auto.members import SPARSE, Candidate, Record, held_out_record
from closecall.forecasters.auto.sparse import Sparse
from closecall.forecasters.learner import State
from closecall.forecasters.scaling import varying
from closecall.forecasters.tabular.design import step_targets

# A stock gets a fit of its own to test only if one effect lowers the pool's squared errors by this many variances.
_LEAST_GAIN = 5


def _promising(learner: Sparse, own: Dataset, pooled: np.ndarray) -> bool:
    rows = own.labelled
    if len(rows) < FEWEST_OWN_ROWS + 10 * own.horizon or not varying(own.matrix[rows[: len(rows) // 2]]).any():
        return False
    return learner.strongest_gain(own, rows, step_targets(own, rows)[:, 0] - pooled[rows, 0]) > _LEAST_GAIN


def _own_member(
    learner: Sparse, data: Dataset, pooled: np.ndarray, seed: int, stock: tuple[str, np.ndarray]
) -> tuple[State, Record] | None:
    symbol, rows = stock
    own = data.only(symbol)
    if not _promising(learner, own, pooled[rows]):
        return None
    record = held_out_record(seed, Candidate(SPARSE, learner, own))
    weights = record.weights(pooled[rows][record.rows])
    return (record.member(weights) | {"symbol": symbol}, record) if weights.any() else None


def own_members(learner: Sparse, data: Dataset, pooled: np.ndarray, seed: int) -> list[tuple[State, Record]]:
    """A member for each stock whose own sparse fit does better on held-out rows than the `pooled` steps."""
    stocks = data.rows_by_symbol()
    found = parallel_map(partial(_own_member, learner, data, pooled, seed), stocks.items() if len(stocks) > 1 else [])
    return [each for each in found if each]
