"""Forecasting a list in blocks of stocks, so that memory holds only one block's rows and predictions at a time."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from closecall.backtest.settings import BacktestSettings
from closecall.commands.common.tally import Tally, join_tallies, tally_predictions
from closecall.commands.forecast.latest import Latest, describe_latest, join_latest
from closecall.commands.forecast.spec import ForecastSpec
from closecall.core.blocks import MANY_STOCKS, map_blocks
from closecall.core.errors import is_built_in
from closecall.data.bars import Bars
from closecall.features.catalogue import are_built_in
from closecall.features.dataset import Dataset, build_dataset
from closecall.forecasters.forecaster import Forecaster

# A block's memory goes with its bars, and far more with the steps that are forecast, which include some recalled ones.
_BLOCK_CELLS, _BAR_CELLS, _STEP_CELLS, _RECALLED = 1_300_000, 3, 2.5, 800
# As a CSV file, more rows of predictions than the first would pass a gigabyte. Then only about the second are kept.
_MOST_ROWS, _KEPT_ROWS = 3_000_000, 500_000
_FEWEST_KEPT_DATES = 10
# From a block's dataset to its settled predictions, and each model's forecasts from its last closes.
Predict = Callable[[Dataset], tuple[pd.DataFrame, list[pd.DataFrame]]]


@dataclass(frozen=True)
class Forecasts:
    tally: Tally
    latest: Latest
    # The inputs that any of the stocks has a value for.
    filled: set[str]


def _split_stocks(stocks: list[Bars], horizon: int, since: np.datetime64, room: float) -> list[list[Bars]]:
    rows, tested = np.array([(len(bars.frame), count_test_rows([bars], since)) for bars in stocks]).T
    cells = _BAR_CELLS * rows + _STEP_CELLS * horizon * np.minimum(tested + _RECALLED, rows)
    numbers = (cells.cumsum() - cells / 2) // room
    return [[stocks[place] for place in np.flatnonzero(numbers == number)] for number in np.unique(numbers)]


def count_test_rows(stocks: list[Bars], since: np.datetime64) -> int:
    return sum(len(bars.frame) - int(bars.frame.index.to_numpy().searchsorted(since)) for bars in stocks)


def _keep_latest(predictions: pd.DataFrame, dates: int, held: Collection[str]) -> pd.DataFrame:
    age = predictions.groupby("symbol")["as_of"].rank(method="dense", ascending=False)
    return predictions[
        predictions["symbol"].isin(held)
        | (age <= dates)
        | ((age <= _FEWEST_KEPT_DATES) & (predictions["horizon"] == 1))
    ]


@dataclass(frozen=True)
class Job:
    """What each block is asked for. `predict` uses the `fits`, on the closes from `since` on."""

    fits: list[Forecaster]
    inputs: Sequence[str]
    # The model's horizon, and the part of it that is wanted.
    horizon: int
    wanted: int
    since: np.datetime64
    predict: Predict
    # The symbols whose whole test is kept in any case.
    held: Collection[str]


def _forecast_block(job: Job, trading: BacktestSettings, seed: int, kept: int | None, stocks: list[Bars]) -> Forecasts:
    predictions, latest = job.predict(data := build_dataset(stocks, job.inputs, job.horizon))
    tally = tally_predictions(predictions, stocks, trading, seed)
    if kept is not None and len(predictions):
        tally = replace(tally, predictions=_keep_latest(predictions, kept, job.held))
    return Forecasts(tally, describe_latest(job.fits[0], latest, data, stocks, job.wanted), set(data.filled_names()))


def forecast_in_blocks(spec: ForecastSpec, stocks: list[Bars], job: Job) -> Forecasts:
    lines = job.wanted * len(job.fits)
    # The far days of a long horizon are the least use, and the most rows.
    most = max(_MOST_ROWS // max(job.wanted // 20, 1), _KEPT_ROWS)
    is_whole = spec.all_predictions or count_test_rows(stocks, job.since) * lines <= most
    kept = None if is_whole else _KEPT_ROWS // lines // len(stocks)
    work, learner = (
        partial(_forecast_block, job, BacktestSettings(**spec.backtest), spec.seed, kept),
        job.fits[0].learner,
    )
    is_portable = are_built_in(job.inputs) and learner.is_savable and is_built_in(getattr(learner, "network", learner))
    is_shared = is_portable and (len(stocks) >= MANY_STOCKS or spec.ray)
    # Several processes each hold a block at once.
    blocks = _split_stocks(stocks, job.horizon, job.since, _BLOCK_CELLS / (2 if is_shared else 1))
    parts = list(map_blocks(work, blocks, "stocks") if is_shared else map(work, blocks))
    tally, latest = join_tallies([part.tally for part in parts]), join_latest([part.latest for part in parts])
    return Forecasts(tally, latest, set().union(*(part.filled for part in parts)))
