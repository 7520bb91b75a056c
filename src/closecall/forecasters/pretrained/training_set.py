"""A whole market in memory, at a byte an input, and random batches from it."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from closecall.core.errors import DataError
from closecall.forecasters.pretrained.common_move import CommonMove
from closecall.forecasters.pretrained.history import History
from closecall.forecasters.pretrained.inputs import FEWEST_BARS, LARGEST_INPUT, OPTIONAL, Inputs, compute_inputs
from closecall.forecasters.pretrained.network import KNOTS, Array

INPUT_STEP = LARGEST_INPUT / 127
# How often each optional column is hidden, and how often all of them are.
_HIDDEN = {"open": 0.04, "range": 0.04, "volume": 0.06, "amount": 0.15, "turnover": 0.3, "is_st": 0.6}
_CLOSES_ONLY = 0.05
_BARS_A_RESTART = 1500


class Batch(NamedTuple):
    inputs: Array  # (rows, inputs), in INPUT_STEPs
    volatility: Array  # (rows,)
    # (rows, coming bars, 5): the return, the low, the high, and the common move with its mirror image.
    paths: Array
    is_mirrored: Array  # (rows,): whether the mirror image takes the common move's place


@dataclass(frozen=True)
class TrainingSet:
    """One row a bar, stock after stock."""

    names: tuple[str, ...]
    needs: np.ndarray
    markets: tuple[str, ...]
    stocks: int
    last_date: np.datetime64
    inputs: np.ndarray
    volatility: np.ndarray
    # As in `Batch.paths`, with rows of NaN after the last stock.
    moves: np.ndarray
    # How often a row is drawn; zero if nothing can be learnt from it.
    importance: np.ndarray
    is_a_share: np.ndarray
    # Days since 1970, and the place of the row's market among `markets`.
    day: np.ndarray
    market: np.ndarray

    @cached_property
    def _cumulative(self) -> np.ndarray:
        return self.importance.cumsum(dtype=float)

    def read_paths(self, rows: np.ndarray) -> np.ndarray:
        return sliding_window_view(self.moves, (KNOTS[-1], self.moves.shape[1]))[rows + 1, 0]

    def draw(self, count: int, rng: np.random.Generator) -> Batch:
        # Searching in order is several times as fast.
        rows = np.searchsorted(self._cumulative, np.sort(rng.random(count)) * self._cumulative[-1], side="right")
        rng.shuffle(rows)
        return Batch(
            self.hide_columns(rows, rng), self.volatility[rows], self.read_paths(rows), rng.random(count) < 0.5
        )

    def hide_columns(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return the rows' inputs as if from files that lack some columns, at random."""
        is_hidden = rng.random((len(rows), len(OPTIONAL))) < [_HIDDEN[name] for name in OPTIONAL]
        is_hidden |= rng.random((len(rows), 1)) < _CLOSES_ONLY
        return self.inputs.take(rows, axis=0) * (is_hidden.astype(np.float32) @ self.needs.astype(np.float32) == 0)


def _compute_with_restarts(history: History, rng: np.random.Generator) -> Inputs:
    """Compute some stretches as if the file began there, or every short file would pass for a new listing."""
    inputs = compute_inputs(history)
    for start in rng.integers(len(history), size=rng.poisson(len(history) / _BARS_A_RESTART)):
        stop = start + FEWEST_BARS + rng.geometric(1 / 50)
        short, rows = compute_inputs(history[start:stop]), slice(start + FEWEST_BARS - 1, stop)
        inputs.values[rows] = short.values[FEWEST_BARS - 1 :]
        inputs.volatility[rows] = short.volatility[FEWEST_BARS - 1 :]
    return inputs


def mark_limits(inputs: np.ndarray, names: tuple[str, ...]) -> np.ndarray:
    return np.asarray(inputs[:, [names.index(f"limit_{side}_streak") for side in ("up", "down")]].any(axis=1))


def _weigh_rows(history: History, inputs: Inputs) -> np.ndarray:
    """Favour the rows where most is to be gained. Nothing later than a row counts, so no forecast is biased."""
    at_limit = mark_limits(inputs.values, inputs.names)
    importance = (inputs.volatility / 0.025).clip(0.5, 2) * np.where(at_limit, 3, 1)
    has_outcome = np.append(np.isfinite(history.returns[1:]), False)
    return np.where(has_outcome, np.nan_to_num(importance), 0) * (1 if history.is_a_share else 0.6)


def build_training_set(histories: Iterable[History], half_life: float, rng: np.random.Generator) -> TrainingSet:
    # A bytearray grows in place, where joining arrays would need twice the memory.
    packed, markets = bytearray(), list[str]()
    dates, volatility, moves, importance, is_a_share = [], [], [], [], []
    for history in histories:
        if len(history) <= FEWEST_BARS:
            continue
        inputs = _compute_with_restarts(history, rng)
        packed += np.rint(inputs.values / INPUT_STEP).astype(np.int8).tobytes()
        markets.append(history.market)
        dates.append(history.dates)
        is_a_share.append(np.full(len(history), history.is_a_share))
        volatility.append(inputs.volatility.astype(np.float32))
        importance.append(_weigh_rows(history, inputs).astype(np.float32))
        columns = [history.returns, history.low, history.high, np.zeros((len(history), 2))]
        moves.append(np.column_stack(columns).astype(np.float16))
        # This ends the paths of the stock before.
        moves[-1][0] = np.nan
    if not any(each.any() for each in importance):
        raise DataError(
            f"No stock has more than {FEWEST_BARS} bars with a changing close by the end date, so there is nothing to "
            "learn from. Give longer histories, or a later end."
        )
    for market in set(markets):
        stocks = [stock for stock, own in enumerate(markets) if own == market]
        common = CommonMove([dates[stock] for stock in stocks], [moves[stock][:, 0] for stock in stocks])
        for stock in stocks:
            moves[stock][:, 3], moves[stock][:, 4] = common.split(dates[stock], moves[stock][:, 0])
    last_date = max(each[-1] for each in dates)
    for own, own_dates in zip(importance, dates, strict=True):
        own *= 0.5 ** ((last_date - own_dates).astype(float) / 365.25 / half_life)
    return TrainingSet(
        names=inputs.names,
        needs=inputs.needs,
        markets=tuple(sorted(set(markets))),
        stocks=len(markets),
        last_date=last_date,
        inputs=np.frombuffer(packed, np.int8).reshape(-1, len(inputs.names)),
        volatility=np.concatenate(volatility),
        moves=np.concatenate([*moves, np.full((KNOTS[-1], 5), np.nan, np.float16)]),
        importance=np.concatenate(importance),
        is_a_share=np.concatenate(is_a_share),
        day=np.concatenate([each.astype(np.int32) for each in dates]),
        market=np.unique(markets, return_inverse=True)[1].astype(np.int8).repeat([*map(len, dates)]),
    )
