"""The table of scores that rank stocks, and how well each day's order matched what followed."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from closecall.evaluation.metrics import add_verdicts
from closecall.evaluation.significance import diebold_mariano, estimate_standard_error
from closecall.features.cross_section import FEWEST_STOCKS
from closecall.features.dataset import Dataset
from closecall.forecasters.forecaster import Forecaster

QUINTILES = tuple(f"quintile{number}" for number in range(1, 6))


def compute_forward_returns(data: Dataset) -> np.ndarray:
    """For each row, the true return from the next close to the one after; NaN unless it traded on both days."""
    dates, stocks = np.unique(data.dates, return_counts=True)
    # A date on which only a few stocks traded, as on another market's calendar, is no day of this one.
    day, rows = np.searchsorted(dates[stocks >= FEWEST_STOCKS], data.dates), np.arange(len(data))
    target = np.minimum(rows + 2, data.last)
    return np.where((target == rows + 2) & (day[target] == day + 2), np.expm1(data.returns[target]), np.nan)


def tabulate_scores(forward: np.ndarray, forecaster: Forecaster, data: Dataset, rows: np.ndarray) -> pd.DataFrame:
    table = {
        "symbol": np.array(data.symbols, object)[data.stock[rows]],
        "model": forecaster.name,
        "as_of": data.dates[rows],
        "score": forecaster.predict(data, rows).mean[:, 0],
        "forward_return": forward[rows],
    }
    return pd.DataFrame(table)


def score_days(scores: pd.DataFrame) -> pd.DataFrame:
    """For each model and date: both correlations, and each quintile's return above the mean, best-scored last."""
    table = scores.dropna(subset="forward_return")
    table = table[table.groupby(["model", "as_of"])["score"].transform("size") >= FEWEST_STOCKS]
    days, values = [table["model"], table["as_of"]], table[["score", "forward_return"]]
    ranks, count = values.groupby(days).rank(), table["score"].groupby(days).transform("size")

    def correlation(pair: pd.DataFrame) -> pd.Series:
        centred = pair - pair.groupby(days).transform("mean")
        sums = (centred**2).assign(both=centred.prod(axis=1)).groupby(days).sum()
        size = np.sqrt(sums["score"] * sums["forward_return"])
        # Scores that are all alike give no order, which is no better and no worse than chance.
        return (sums["both"] / size).where(size > 1e-15, 0)

    excess = table["forward_return"] - table["forward_return"].groupby(days).transform("mean")
    quintile = ((ranks["score"] - 0.5) / count * 5).astype(int)
    returns = {name: excess.where(quintile == index).groupby(days).mean() for index, name in enumerate(QUINTILES)}
    record = {"stocks": count.groupby(days).first(), "ic": correlation(values), "rank_ic": correlation(ranks)}
    return pd.DataFrame(record | returns).reset_index()


def score_ranking(daily: pd.DataFrame, fit_seconds: Mapping[str, float]) -> pd.DataFrame:
    """One line a model. The verdict tests the mean Rank IC against zero, which is what no order at all would score."""
    lines = []
    for model, seconds in fit_seconds.items():
        days = daily[daily["model"] == model]
        line = {"model": model, "n": len(days), "stocks": days["stocks"].mean()}
        for name in ("ic", "rank_ic"):
            values = days[name]
            line[name], line[f"{name}_error"] = values.mean(), estimate_standard_error(values.to_numpy())
            line[f"{name}ir"] = values.mean() / (values.std() or np.nan)
        line["p_value"], line["p_worse"] = diebold_mariano(days["rank_ic"].to_numpy(), 1)
        lines.append(line | days[list(QUINTILES)].mean().to_dict() | {"fit_seconds": seconds})
    return add_verdicts(pd.DataFrame(lines))
