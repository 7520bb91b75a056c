"""Forecasts from pretrained weights, with NumPy alone."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from closecall.core.errors import SettingError
from closecall.forecasters.pretrained.history import Bars, History, read_history
from closecall.forecasters.pretrained.horizons import expand_mean, expand_ranges
from closecall.forecasters.pretrained.network import CLOSE, HIGH, LOW
from closecall.forecasters.pretrained.readings import Rows, join_readings, read_stock
from closecall.forecasters.pretrained.vintages import Vintage, load_shipped


@dataclass(frozen=True)
class MarketForecast:
    """Log returns from each row's close. They are NaN where no vintage may forecast, or there are too few bars."""

    stock: np.ndarray  # (rows,): the position among the stocks that were given
    dates: np.ndarray  # (rows,)
    seen_until: np.ndarray  # (rows,): that of the vintage used, or NaT
    at_limit: np.ndarray  # (rows,): whether the row closed at a limit
    mean: np.ndarray  # (rows, horizon)
    p_up: np.ndarray  # (rows, horizon)
    quantiles: np.ndarray  # (rows, horizon, CLOSE_LEVELS)
    low: np.ndarray  # (rows, horizon, LOW_LEVELS): the lowest low from the next bar through the target
    high: np.ndarray  # (rows, horizon, HIGH_LEVELS)
    score: np.ndarray  # (rows,): higher for stocks that should lead their market in the week from the next close


def predict(
    stocks: Iterable[Bars | History],
    horizon: int,
    *,
    rows: Sequence[Rows] | slice = slice(None),
    vintages: Sequence[Vintage] | None = None,
) -> MarketForecast:
    """Forecast from the stocks' bars, stock after stock, each close with the latest vintage that had ended by then.

    `rows` gives positions in each stock's bars, or one slice for them all: `slice(-1, None)` is the latest bar.
    `vintages` are the shipped ones unless given.
    """
    if horizon < 1:
        raise SettingError(f"The horizon is {horizon}, but it must be 1 or more. Choose a longer one.")
    vintages = load_shipped() if vintages is None else vintages
    histories = (stock if isinstance(stock, History) else read_history(stock) for stock in stocks)
    parts = [
        read_stock(history, rows if isinstance(rows, slice) else rows[index], vintages)
        for index, history in enumerate(histories)
    ]
    if not parts:
        raise SettingError("No stock was given to forecast. Give one or more.")
    readings = join_readings(parts)
    (p_up, quantiles), mean = expand_ranges(readings, horizon), expand_mean(readings, horizon)
    is_forecast, score = readings.is_forecast, readings.score.astype(float)
    for values in (mean, p_up, quantiles, score):
        values[~is_forecast] = np.nan
    ends = np.array([*(each.seen_until for each in vintages), "NaT"], "datetime64[D]")
    return MarketForecast(
        stock=np.repeat(np.arange(len(parts)), [len(part.dates) for part in parts]),
        dates=readings.dates,
        seen_until=ends[np.where(is_forecast, readings.vintage, -1)],
        at_limit=readings.at_limit,
        mean=mean,
        p_up=p_up,
        quantiles=quantiles[..., CLOSE],
        low=quantiles[..., LOW],
        high=quantiles[..., HIGH],
        score=score,
    )
