"""Day, week and month together, with the lows, the highs and the limit prices. One row a stock and horizon."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from closecall.backtest.traits import is_under_st
from closecall.commands.forecast.table import date_forecasts
from closecall.data.bars import Bars
from closecall.evaluation.predictions import EXTREMES, tabulate_predictions
from closecall.features.dataset import Dataset
from closecall.forecasters.forecaster import Forecaster
from closecall.forecasters.learner import HIGHS, LEVELS, LOWS, QUANTILES
from closecall.forecasters.pretrained.history import is_stock_of
from closecall.forecasters.pretrained.model import find_refusal
from closecall.forecasters.pretrained.vintages import Vintage
from closecall.forecasters.pretrained.weights_setting import pack_vintages
from closecall.forecasters.registry import MARKET, make_learner
from closecall.markets.limits import find_limit_prices

PERIODS = {1: "day", 5: "week", 20: "month"}
_KEYS = ["symbol", "horizon"]
_ST_BARS = 100


def _forecast_with_network(vintages: Sequence[Vintage], data: Dataset, stocks: list[Bars]) -> pd.DataFrame:
    """It has no record on other instruments than its own, so there it claims no direction."""
    is_served = np.array([bool(vintages) and find_refusal(bars, vintages) is None for bars in stocks])
    rows = data.latest[is_served[data.stock[data.latest]]]
    if not len(rows):
        return pd.DataFrame()
    last, horizon = data.subset(rows), max(PERIODS)
    offsets = {"offsets": np.zeros((horizon, len(LEVELS)))}
    fit = Forecaster(MARKET, make_learner(MARKET, {}), pack_vintages(vintages), offsets, data.dates.max())
    table = tabulate_predictions(fit, replace(last, horizon=horizon), np.arange(len(rows)))
    is_home = np.array([is_stock_of(bars.instrument, vintages[-1].metadata.trusted_markets) for bars in stocks])
    table.loc[~is_home[last.stock].repeat(horizon), ["forecast", "p_up"]] = np.nan
    table = date_forecasts([table], [stocks[place] for place in last.stock], horizon)
    return table[table["horizon"].isin(PERIODS)]


def tabulate_levels(
    own: pd.DataFrame, vintages: Sequence[Vintage], data: Dataset, stocks: list[Bars], horizon: int
) -> pd.DataFrame:
    """`own` are the model's forecasts. The pretrained network gives what they lack."""
    table = own[own["horizon"].isin([*PERIODS, horizon]) & (own["horizon"] <= horizon)].set_index(_KEYS)
    is_lacking = horizon < max(PERIODS) or table[EXTREMES[0]].isna().any()
    if is_lacking and len(theirs := _forecast_with_network(vintages, data, stocks)):
        theirs = theirs.set_index(_KEYS)
        table = pd.concat([table, theirs[~theirs.index.isin(table.index)]]).sort_index()
        table = table.fillna(theirs[list(EXTREMES)])
    # Whichever model gave them, a low lies under its close, and under the lows of shorter periods.
    lows = np.minimum(table[list(LOWS)], table[list(QUANTILES[: len(LOWS)])].to_numpy())
    highs = np.maximum(table[list(HIGHS)], table[list(QUANTILES[-len(HIGHS) :])].to_numpy())
    table[list(EXTREMES)] = lows.groupby("symbol").cummin().join(highs.groupby("symbol").cummax())
    table, by_symbol = table.reset_index().drop(columns="actual"), {bars.symbol: bars for bars in stocks}
    limits = np.full((len(table), 2), np.nan)
    for place, row in table[table["horizon"] == 1].to_dict("index").items():
        if (bars := by_symbol[row["symbol"]]).frequency == "daily":
            is_st = bool(bars.instrument.board) and is_under_st(bars.keep_since(row["as_of"].to_datetime64(), _ST_BARS))
            day = row["target_date"].to_datetime64()
            limits[place] = find_limit_prices(bars.instrument, row["last_close"], day, is_st)
    return table.assign(limit_down=limits[:, 0], limit_up=limits[:, 1])
