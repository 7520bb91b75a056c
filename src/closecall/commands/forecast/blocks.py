"""Forecasting a list in blocks of stocks, so that memory holds only one block's rows and predictions at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from closecall.backtest.settings import BacktestSettings
from closecall.commands.common.tally import Tally, join_tallies, tally_predictions
from closecall.commands.forecast.spec import ForecastSpec
from closecall.commands.forecast.table import date_forecasts
from closecall.core.blocks import MANY_STOCKS, map_blocks
from closecall.core.errors import is_built_in
from closecall.data.bars import Bars
from closecall.features.catalogue import are_built_in
from closecall.features.dataset import Dataset, build_dataset
from closecall.features.sampling import count_cells
from closecall.forecasters.forecaster import Forecaster

_BLOCK_CELLS = 600_000
# As a CSV file, more rows of predictions than the first would pass a gigabyte. Then only about the second are kept.
_MOST_ROWS, _KEPT_ROWS = 3_000_000, 500_000
_FEWEST_KEPT_DATES = 10
# From a block's dataset to its settled predictions, and each model's forecasts from its last closes.
Predict = Callable[[Dataset], tuple[pd.DataFrame, list[pd.DataFrame]]]


@dataclass(frozen=True)
class Forecasts:
    tally: Tally
    table: pd.DataFrame
    # The inputs that any of the stocks has a value for.
    filled: set[str]


def _split_stocks(stocks: list[Bars], horizon: int) -> list[list[Bars]]:
    cells = np.array([count_cells(len(bars.frame), horizon) for bars in stocks])
    numbers = (cells.cumsum() - cells) // _BLOCK_CELLS
    return [[stocks[place] for place in np.flatnonzero(numbers == number)] for number in np.unique(numbers)]


def count_test_rows(stocks: list[Bars], since: np.datetime64) -> int:
    return sum(len(bars.frame) - int(bars.frame.index.to_numpy().searchsorted(since)) for bars in stocks)


def _keep_latest(predictions: pd.DataFrame, dates: int) -> pd.DataFrame:
    age = predictions.groupby("symbol")["as_of"].rank(method="dense", ascending=False)
    return predictions[(age <= dates) | ((age <= _FEWEST_KEPT_DATES) & (predictions["horizon"] == 1))]


def _forecast_block(
    spec: ForecastSpec, inputs: Sequence[str], horizon: int, predict: Predict, kept: int | None, stocks: list[Bars]
) -> Forecasts:
    predictions, latest = predict(data := build_dataset(stocks, inputs, horizon))
    tally = tally_predictions(predictions, stocks, BacktestSettings(**spec.backtest), spec.seed)
    if kept is not None and len(predictions):
        tally = replace(tally, predictions=_keep_latest(predictions, kept))
    return Forecasts(tally, date_forecasts(latest, data, stocks), set(data.filled_names()))


def forecast_in_blocks(
    spec: ForecastSpec,
    stocks: list[Bars],
    fits: list[Forecaster],
    inputs: Sequence[str],
    horizon: int,
    since: np.datetime64,
    predict: Predict,
) -> Forecasts:
    """`predict` uses the `fits`, on the closes from `since` on."""
    lines, blocks = horizon * len(fits), _split_stocks(stocks, horizon)
    is_whole = spec.all_predictions or count_test_rows(stocks, since) * lines <= _MOST_ROWS
    kept = None if is_whole else _KEPT_ROWS // lines // len(stocks)
    work = partial(_forecast_block, replace(spec, data=None, factors=()), inputs, horizon, predict, kept)
    is_portable = are_built_in(inputs) and is_built_in(getattr(fits[0].learner, "network", fits[0].learner))
    is_shared = is_portable and (len(stocks) >= MANY_STOCKS or spec.ray)
    found: Iterator[Forecasts] = map_blocks(work, blocks, "stocks") if is_shared else map(work, blocks)
    parts = list(found)
    table = pd.concat([part.table for part in parts], ignore_index=True)
    return Forecasts(join_tallies([part.tally for part in parts]), table, set().union(*(part.filled for part in parts)))
