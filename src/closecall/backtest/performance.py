"""Return, risk and their uncertainty, from an equity curve and its benchmark's."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from closecall.backtest.ledger import YEAR, compute_interest

# With fewer returns than this, a ratio and its interval mean nothing.
FEWEST = 20
_RESAMPLES = 2000
_INTERVAL = (0.025, 0.975)
# A smaller spread of returns is rounding: the account was in cash.
_FLAT = 1e-9

_OWN = ("total_return", "annual_return", "max_drawdown", "sharpe", "sharpe_low", "sharpe_high")
FIGURES = (*_OWN, *(f"benchmark_{name}" for name in _OWN), "excess", "excess_low", "excess_high")


def choose_block_length(count: int) -> int:
    return math.ceil(count ** (1 / 3))


class _Bootstrap:
    """The circular block bootstrap. Only means are needed, so it draws each block's sum, not its values."""

    def __init__(self, count: int, seed: int) -> None:
        self.length = choose_block_length(count)
        self.starts = np.random.default_rng(seed).integers(count, size=(_RESAMPLES, round(count / self.length)))

    def resample_means(self, values: np.ndarray) -> np.ndarray:
        """Return the mean of the values themselves, and then of each resample."""
        blocks = np.convolve(np.concatenate([values, values[: self.length - 1]]), np.ones(self.length), "valid")
        return np.concatenate([[values.mean()], blocks[self.starts].mean(axis=1) / self.length])


def _add_interval(name: str, draws: np.ndarray) -> dict[str, float]:
    low, high = np.quantile(draws[1:], _INTERVAL)
    return {name: draws[0], f"{name}_low": low, f"{name}_high": high}


def _compute_returns(equity: np.ndarray) -> np.ndarray:
    """An account that has lost everything has no further returns."""
    return np.divide(np.diff(equity), equity[:-1], out=np.zeros(len(equity) - 1), where=equity[:-1] > 0)


def _estimate_sharpe(excess: np.ndarray, bootstrap: _Bootstrap, a_year: float) -> dict[str, float]:
    if excess.std() < _FLAT:
        return {}
    mean = bootstrap.resample_means(excess)
    variance = (bootstrap.resample_means(excess**2) - mean**2) * len(excess) / (len(excess) - 1)
    spread = np.sqrt(np.where(variance > _FLAT**2, variance, np.inf))
    return _add_interval("sharpe", mean / spread * np.sqrt(a_year))


def _measure_growth(equity: np.ndarray, years: float) -> dict[str, float]:
    growth = equity[-1] / equity[0]
    return {
        "total_return": growth - 1,
        # A few good months would compound into a figure that nobody earned.
        "annual_return": max(growth, 0) ** (1 / years) - 1 if years >= 1 else np.nan,
        "max_drawdown": (equity / np.maximum.accumulate(equity)).min() - 1,
    }


def measure_performance(
    dates: np.ndarray, equity: np.ndarray, benchmark: np.ndarray, risk_free: float, seed: int
) -> dict[str, float]:
    """Return FIGURES, NaN where unknown. `excess` is the yearly mean return above the benchmark's."""
    years = (dates[-1] - dates[0]) / YEAR
    own, other = _measure_growth(equity, years), _measure_growth(benchmark, years)
    # Intraday bars are judged day by day, since a night and a minute are not returns of one kind.
    days = dates.astype("datetime64[D]")
    ends = np.concatenate([[True], days[1:-1] != days[2:], [True]])
    count, compared = int(ends.sum()) - 1, {}
    if count >= FEWEST:
        bootstrap, cash = _Bootstrap(count, seed), compute_interest(risk_free, dates[ends])[1:]
        mine, theirs = _compute_returns(equity[ends]), _compute_returns(benchmark[ends])
        own |= _estimate_sharpe(mine - cash, bootstrap, count / years)
        other |= _estimate_sharpe(theirs - cash, bootstrap, count / years)
        compared = _add_interval("excess", bootstrap.resample_means(mine - theirs) * count / years)
    return dict.fromkeys(FIGURES, np.nan) | own | {f"benchmark_{name}": other[name] for name in other} | compared


def judge_excess(row: Any) -> str:
    """Say whether a summary's row is `ahead` of its benchmark, `behind` it, or within `luck` of it."""
    return "ahead" if row.excess_low > 0 else "behind" if row.excess_high < 0 else "luck"


def take_medians(summary: pd.DataFrame, names: Sequence[str]) -> tuple[pd.DataFrame, pd.Series]:
    """Return each model's median figures and trades over the stocks, best first, and the benchmark's figures."""
    medians = summary.groupby("model", sort=False)[[*names, "trades"]].median()
    theirs = summary[[f"benchmark_{name}" for name in names]].median()
    return medians.sort_values("total_return", ascending=False, kind="stable"), theirs


def split_years(equity: pd.DataFrame) -> pd.DataFrame:
    """Return each model's and its benchmark's return in each calendar year, from the table of their curves."""
    table = equity.assign(year=pd.DatetimeIndex(equity["date"]).year)
    growth = table.groupby("model", sort=False)[["equity", "benchmark"]].pct_change().dropna().astype(float) + 1
    years = growth.groupby([table["model"], table["year"]], sort=False)
    found = (years.prod() - 1).set_axis(["return", "benchmark_return"], axis=1)
    return found.assign(lead=found["return"] - found["benchmark_return"], dates=years.size()).reset_index()
