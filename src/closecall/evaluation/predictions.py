"""The predictions table. All prices in a row are in the terms of its `as_of` close."""

import numpy as np
import pandas as pd

from closecall.features.dataset import Dataset
from closecall.forecasters.forecaster import Forecaster
from closecall.forecasters.learner import HIGHS, LOWS, QUANTILES

COLUMNS = ("symbol", "model", "as_of", "target_date", "horizon", "last_close", "actual", "forecast", *QUANTILES, "p_up")
EXTREMES = (*LOWS, *HIGHS)
ALL_COLUMNS = (*COLUMNS, *EXTREMES)


def tabulate_predictions(forecaster: Forecaster, data: Dataset, rows: np.ndarray) -> pd.DataFrame:
    """One line for each row and horizon. `target_date` and `actual` are missing where they are not known."""
    forecast, horizon = forecaster.predict(data, rows), data.horizon
    close, ahead = data.close[rows].repeat(horizon), data.ahead[rows].ravel()
    table = {
        "symbol": np.array(data.symbols, object)[data.stock[rows].repeat(horizon)],
        "model": forecaster.name,
        "as_of": data.dates[rows].repeat(horizon),
        "target_date": np.where(ahead >= 0, data.dates[ahead], np.datetime64("NaT", "s")),
        "horizon": np.tile(np.arange(1, horizon + 1), len(rows)),
        "last_close": close,
        "actual": close * np.exp(data.future[rows].ravel()),
        "forecast": close * np.exp(forecast.mean.ravel()),
        **{name: close * np.exp(forecast.quantiles[..., level].ravel()) for level, name in enumerate(QUANTILES)},
        "p_up": forecast.p_up.ravel(),
    }
    for level, name in enumerate(EXTREMES):
        table[name] = close * (np.nan if forecast.extremes is None else np.exp(forecast.extremes[..., level].ravel()))
    return pd.DataFrame(table, columns=ALL_COLUMNS)


def tabulate_settled(forecaster: Forecaster, data: Dataset, rows: np.ndarray) -> pd.DataFrame:
    """The lines whose outcome is known."""
    return tabulate_predictions(forecaster, data, rows).dropna(subset="actual")


def concat_by_stock(tables: list[pd.DataFrame]) -> pd.DataFrame:
    if not tables:
        return pd.DataFrame(columns=ALL_COLUMNS)
    return pd.concat(tables).sort_values("symbol", kind="stable", ignore_index=True)


def to_log_returns(table: pd.DataFrame, column: str) -> np.ndarray:
    return np.log(table[column].to_numpy(float) / table["last_close"].to_numpy(float))
