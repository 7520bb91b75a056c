"""What one stock does that the others do not, which a pooled fit would average away."""

import numpy as np

from closecall.core.parallel import parallel_map
from closecall.features.dataset import Dataset
from closecall.forecasters.auto.evidence import FEWEST_OWN_ROWS
from closecall.forecasters.auto.members import SPARSE, Candidate, Record, blended, held_out_record
from closecall.forecasters.auto.sparse import Sparse
from closecall.forecasters.learner import State
from closecall.forecasters.scaling import varying
from closecall.forecasters.tabular.design import step_targets

# A stock gets a fit of its own to test only if one effect lowers the pool's squared errors by this many variances.
_LEAST_GAIN = 5


def _promising(learner: Sparse, own: Dataset, quick: np.ndarray) -> bool:
    rows = own.labelled
    if len(rows) < FEWEST_OWN_ROWS + 10 * own.horizon or not varying(own.matrix[rows[: len(rows) // 2]]).any():
        return False
    return learner.strongest_gain(own, rows, step_targets(own, rows)[:, 0] - quick[rows, 0]) > _LEAST_GAIN


def own_members(
    learner: Sparse, data: Dataset, pool: list[State], quick: np.ndarray, seed: int
) -> list[tuple[State, Record]]:
    """A member for each stock whose own sparse fit does better on held-out rows than the members of the `pool`.

    `quick` has their steps for every row, near enough to pick the stocks that are worth the test.
    """

    def tested(symbol: str) -> tuple[State, Record] | None:
        own = data.only(symbol)
        if not _promising(learner, own, quick[stocks[symbol]]):
            return None
        record = held_out_record(seed, Candidate(SPARSE, learner, own))
        weights = record.weights(blended(pool, own, record.rows))
        return (record.member(weights) | {"symbol": symbol}, record) if weights.any() else None

    stocks = data.rows_by_symbol()
    return [each for each in parallel_map(tested, stocks if len(stocks) > 1 else []) if each]
