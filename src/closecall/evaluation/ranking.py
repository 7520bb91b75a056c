"""The table of scores that rank stocks, and how well each day's order matched what followed."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from closecall.evaluation.metrics import add_verdicts
from closecall.evaluation.significance import diebold_mariano, estimate_standard_error
from closecall.features.cross_section import average_rows, rank_rows
from closecall.features.dataset import Dataset
from closecall.forecasters.forecaster import Forecaster

SCORES = {"symbol": "str", "model": "str", "as_of": "datetime64[s]", "score": "float64", "forward_return": "float64"}
QUINTILES = tuple(f"quintile{number}" for number in range(1, 6))
_DAILY = ("stocks", "ic", "rank_ic", *QUINTILES)
_DECAY_DAYS = 20


def _number_days(data: Dataset) -> tuple[np.ndarray, np.ndarray]:
    """Return the dates that are ranked, and each row's place among them."""
    days = np.sort(pd.unique(data.dates[data.volatility > 0]))
    return days, np.searchsorted(days, data.dates)


def compute_forward_returns(data: Dataset, rows: np.ndarray) -> np.ndarray:
    """Return what each row's stock earned from the next close over the holding period; NaN if it missed a day."""
    day, sold = _number_days(data)[1], data.ahead[rows, 0]
    is_known = np.isfinite(data.future[rows, 0]) & (day[sold] == day[rows] + 1 + data.holding)
    return np.where(is_known, data.adjusted[sold] / data.adjusted[np.minimum(rows + 1, sold)] - 1, np.nan)


def tabulate_scores(forecaster: Forecaster, data: Dataset, rows: np.ndarray) -> pd.DataFrame:
    symbols = pd.array(data.symbols, "str").take(data.stock[rows])
    values = symbols, forecaster.name, data.dates[rows], forecaster.score(data, rows)
    return pd.DataFrame(dict(zip(SCORES, (*values, compute_forward_returns(data, rows)), strict=True)))


def join_scores(tables: list[pd.DataFrame]) -> pd.DataFrame:
    table = pd.concat(tables) if tables else pd.DataFrame(columns=list(SCORES)).astype(SCORES)
    return table.sort_values(["model", "as_of"], kind="stable", ignore_index=True)


def _spread(scores: pd.DataFrame, days: pd.Index, symbols: pd.Index) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Yield each model with its scores and forward returns, as tables of dates and stocks."""
    for model, own in scores.groupby("model", sort=False):
        tables = np.full((2, len(days), len(symbols)), np.nan)
        tables[:, days.get_indexer(own["as_of"]), symbols.get_indexer(own["symbol"])] = own[list(SCORES)[-2:]].T
        yield str(model), tables[0], tables[1]


def _correlate(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    first, second = (np.nan_to_num(each - average_rows(each)) for each in (first, second))
    size = np.sqrt((first**2).sum(axis=1) * (second**2).sum(axis=1))
    # Scores that are all alike give no order, which is no better and no worse than chance.
    return np.divide((first * second).sum(axis=1), size, out=np.zeros(len(size)), where=size > 1e-15)


def _average_fifths(ranks: np.ndarray, returns: np.ndarray, fifths: tuple[int, ...]) -> list[np.ndarray]:
    """Return for each of these fifths, of which 4 is the best scored, its return above the mean on each date."""
    fifth, excess = np.floor((ranks / np.sqrt(12) + 0.5) * 5 + 1e-6), returns - average_rows(returns)
    chosen = (np.where(fifth == index, excess, np.nan) for index in fifths)
    return [np.where(np.isfinite(own).any(axis=1), average_rows(own)[:, 0], np.nan) for own in chosen]


def score_days(scores: pd.DataFrame) -> pd.DataFrame:
    """For each model and date: both correlations, and each quintile's return above the mean, best-scored last."""
    known, tables = scores.dropna(subset="forward_return"), []
    days, symbols = (pd.Index(known[name].unique()).sort_values() for name in ("as_of", "symbol"))
    for model, own, returns in _spread(known, days, symbols):
        ranks, counts = rank_rows(own), np.isfinite(own).sum(axis=1)
        values = counts, _correlate(own, returns), _correlate(ranks, rank_rows(returns))
        columns = dict(zip(_DAILY, (*values, *_average_fifths(ranks, returns, (0, 1, 2, 3, 4))), strict=True))
        tables.append(pd.DataFrame({"model": model, "as_of": days, **columns})[counts > 1])
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=["model", "as_of", *_DAILY])


def measure_decay(scores: pd.DataFrame, data: Dataset) -> pd.DataFrame:
    """For each model and each day after the purchase: the Rank IC of that day alone, and the outer fifths' returns."""
    days, day = _number_days(data)
    first = days.searchsorted(scores["as_of"].min().to_datetime64()) if len(scores) else len(days)
    rows = np.flatnonzero(
        (day > first) & (day < len(days)) & (data.volatility > 0) & (data.first < np.arange(len(day)))
    )
    rows = rows[day[rows - 1] == day[rows] - 1]
    returns = np.full((len(days) - first, len(data.symbols)), np.nan, np.float32)
    returns[day[rows] - first, data.stock[rows]] = data.adjusted[rows] / data.adjusted[rows - 1] - 1
    places, lines = rank_rows(returns), []
    for model, own, _ in _spread(scores, pd.Index(days[first:]), pd.Index(data.symbols)):
        ranks = rank_rows(own)
        for after in range(1, min(max(_DECAY_DAYS, data.holding), len(own) - 2) + 1):
            earlier, later = ranks[: -after - 1], slice(after + 1, None)
            is_paired = np.isfinite(earlier) & np.isfinite(returns[later])
            paired = [np.where(is_paired, each, np.nan) for each in (earlier, places[later], returns[later])]
            found = _correlate(paired[0], paired[1]), *_average_fifths(paired[0], paired[2], (4, 0))
            lines.append((model, after, *(pd.Series(each[is_paired.sum(axis=1) > 1]).mean() for each in found)))
    return pd.DataFrame(lines, columns=["model", "day", "rank_ic", "best", "worst"])


def score_ranking(daily: pd.DataFrame, fit_seconds: Mapping[str, float], holding: int) -> pd.DataFrame:
    """One line a model. The verdict tests the mean Rank IC against zero, which is what no order at all would score."""
    lines = []
    for model, seconds in fit_seconds.items():
        days = daily.loc[daily["model"] == model, list(_DAILY)].astype(float)
        line = {"model": model, "n": len(days), "stocks": days["stocks"].mean()}
        for name in ("ic", "rank_ic"):
            values = days[name]
            error = estimate_standard_error(values.to_numpy(), holding) if len(days) else np.nan
            line |= {name: values.mean(), f"{name}_error": error, f"{name}ir": values.mean() / (values.std() or np.nan)}
        line["p_value"], line["p_worse"] = diebold_mariano(days["rank_ic"].to_numpy(), holding)
        lines.append(line | days[list(QUINTILES)].mean().to_dict() | {"fit_seconds": seconds})
    return add_verdicts(pd.DataFrame(lines))
