"""The range of a portfolio's value, from each stock's own range and from how the stocks have moved together.

At each level, the stocks' distances from their medians are added up as deviations are, through their correlations.
So a portfolio of one stock has that stock's range. The constants were measured on A-shares to 2020.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from closecall.core.splits import find_latest
from closecall.data.bars import Bars, list_dates
from closecall.features.cross_section import average_rows
from closecall.features.volatility import compute_volatility
from closecall.forecasters.learner import LEVELS, QUANTILES

COLUMNS = ("as_of", "target_date", "horizon", "value", "actual", *QUANTILES, "shortfall", "q05")
_HALF_LIFE, _MEMORY, _LARGEST_MOVE = 40, 300, 6
# Before any bars, stocks are taken to have the first correlation, as if seen on the second many days.
_USUAL_CORRELATION, _PRIOR_DAYS = 0.3, 2
# Stocks fall together: at each level, this share of the variance is as if they were one stock.
_TOGETHER = np.array([0.3, 0.05, 0, 0, 0, 0, 0])
# These weights turn the quantiles into a mean.
_TO_MEAN = np.array([0.06, 0.12, 0.2, 0.24, 0.2, 0.12, 0.06])
# The 5% level, and the mean below it, as shares of the way from the 10% level to the 2.5% level.
_TO_Q05, _TO_SHORTFALL = 0.47, 1.3
_MEDIAN = 3


@dataclass(frozen=True)
class PortfolioRisk:
    # In COLUMNS, for each close that has forecasts.
    table: pd.DataFrame
    # By symbol, its share of the variance of a fall from the last close, one bar ahead.
    shares: pd.Series


def _trace_correlations(stocks: list[Bars], dates: np.ndarray, first: int) -> Iterator[np.ndarray]:
    """Yield the correlations at each of the dates from `first` on, from the returns up to it."""
    moves = np.full((len(dates), len(stocks)), np.nan)
    for column, bars in zip(moves.T, stocks, strict=True):
        returns = bars.frame["log_return"]
        column[dates.searchsorted(returns.index.to_numpy())] = returns / compute_volatility(returns).shift()
    moves = moves.clip(-_LARGEST_MOVE, _LARGEST_MOVE)
    # A stock without a bar is taken to have moved with the others, so that a gap cannot pass for a hedge.
    filled = np.where(np.isnan(moves), average_rows(moves), moves)
    prior = _PRIOR_DAYS * (_USUAL_CORRELATION + (1 - _USUAL_CORRELATION) * np.eye(len(stocks)))
    products = np.zeros_like(prior)
    for day in range(max(first - _MEMORY, 0), len(dates)):
        products = 0.5 ** (1 / _HALF_LIFE) * products + np.outer(filled[day], filled[day])
        if day >= first:
            scale = np.sqrt(np.diag(products + prior))
            yield (products + prior) / np.outer(scale, scale)


def _combine(changes: np.ndarray, correlations: np.ndarray) -> np.ndarray:
    """From (horizons, stocks, LEVELS) changes in money, return the portfolio's (horizons, LEVELS)."""
    medians = changes[..., _MEDIAN]
    distances, widths = changes - medians[..., None], changes[..., -2] - changes[..., 1]
    variances = (distances * (correlations @ distances)).sum(axis=1)
    variances += _TOGETHER * (distances.sum(axis=1) ** 2 - variances)
    # A stock's skew is mostly its own, so the median of many lies at their mean.
    spread = 1 - (widths**2).sum(axis=1) / np.maximum(widths.sum(axis=1) ** 2, 1e-300)
    centre = medians.sum(axis=1) + spread * (distances @ _TO_MEAN).sum(axis=1)
    return np.sort(centre[:, None] + np.sign(LEVELS - 0.5) * np.sqrt(variances.clip(0)), axis=1)


def measure_risk(forecasts: pd.DataFrame, stocks: list[Bars], units: np.ndarray) -> PortfolioRisk:
    """`forecasts` are one model's for the `stocks`, and each stock is worth its `units` times its close.

    A stock without a bar on a date stays at its last close, with no range. One too new for a forecast is left out.
    """
    symbols, dates = pd.Index([bars.symbol for bars in stocks]), list_dates(stocks)
    horizons, day = np.unique(forecasts["horizon"].to_numpy(int)), dates.searchsorted(forecasts["as_of"].to_numpy())
    first = int(day.min())
    changes = np.full((len(dates) - first, len(horizons), len(stocks), len(LEVELS)), np.nan)
    places = (
        day - first,
        horizons.searchsorted(forecasts["horizon"].to_numpy(int)),
        symbols.get_indexer(forecasts["symbol"]),
    )
    changes[places] = (
        forecasts[list(QUANTILES)].sub(forecasts["last_close"], axis=0).to_numpy() * units[places[2], None]
    )
    values, worth, is_idle = np.zeros((3, len(dates), len(stocks)))
    for place, bars in enumerate(stocks):
        (close, factor), own = bars.read("close", "factor"), bars.frame.index.to_numpy()
        rows = find_latest(own, dates)
        values[:, place], worth[:, place] = units[place] * close[rows] * (rows >= 0), (close * factor)[rows.clip(0)]
        is_idle[:, place] = own[rows] != dates
    parts, ahead = [], forecasts[forecasts["as_of"] == dates[-1]].groupby("horizon")["target_date"].min()
    for now, correlations in enumerate(_trace_correlations(stocks, dates, first), first):
        is_known = np.isfinite(changes[now - first, ..., 0])
        counted, later = values[now] * (is_known | (is_idle[now] > 0)), (now + horizons).clip(max=len(dates) - 1)
        is_due = now + horizons < len(dates)
        actual = np.where(is_due, (counted * worth[later] / worth[now]).sum(axis=1), np.nan)
        levels = counted.sum(axis=1)[:, None] + _combine(np.nan_to_num(changes[now - first]), correlations)
        rows = np.column_stack([np.full(len(horizons), now), horizons, counted.sum(axis=1), actual, levels.clip(0)])
        parts.append(rows[is_known.any(axis=1) & (is_due | (now == len(dates) - 1))])
    table = pd.DataFrame(np.concatenate(parts), columns=["now", "horizon", "value", "actual", *QUANTILES])
    table = table.astype({"now": int, "horizon": int})
    targets = pd.Series(dates).reindex(table["now"] + table["horizon"]).to_numpy()
    step = table["q025"] - table["q10"]
    table = table.assign(
        as_of=dates[table["now"]],
        target_date=pd.Series(targets).fillna(ahead.reindex(table["horizon"]).reset_index(drop=True)),
        shortfall=table["value"] - (table["q10"] + _TO_SHORTFALL * step).clip(lower=0),
        q05=table["q10"] + _TO_Q05 * step,
    )
    falls = np.nan_to_num(changes[-1, 0, :, 1] - changes[-1, 0, :, _MEDIAN])
    risks = falls * (correlations @ falls)
    return PortfolioRisk(table[list(COLUMNS)], pd.Series(risks / (risks.sum() or np.nan), symbols))
