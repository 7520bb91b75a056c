"""Scores and verdicts, from the predictions table alone."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from closecall.evaluation.predictions import log_returns
from closecall.evaluation.significance import LEVEL, diebold_mariano, holm
from closecall.forecasters.learner import QUANTILES, pinball
from closecall.forecasters.registry import NAIVE

COLUMNS = (
    *("symbol", "model", "horizon", "n", "mse", "rmse", "mae", "mape", "msle", "r2", "direction", "ic", "rank_ic"),
    *("skill", "p_value", "pinball", "coverage80", "coverage95", "sharpe", "fit_seconds", "verdict"),
    *("p_worse", "first_target", "last_target"),
)
BETTER, WORSE, NO_EVIDENCE = "better", "worse", "no evidence"
# Smaller log returns than this are rounding: the close did not change.
_UNCHANGED = 1e-10


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole > 0 else np.nan


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    return np.corrcoef(first, second)[0, 1] if min(np.ptp(first), np.ptp(second)) > _UNCHANGED else np.nan


def _ranks(values: np.ndarray) -> np.ndarray:
    return pd.Series(values.round(11)).rank().to_numpy()


def _coverage(table: pd.DataFrame, low: str, high: str) -> float:
    return table["actual"].between(table[low], table[high]).where(table[low].notna() & table[high].notna()).mean()


def squared_error_gain(table: pd.DataFrame) -> np.ndarray:
    """For each line, the last close's squared error in log returns less the model's."""
    outcome = log_returns(table, "actual")
    return outcome**2 - (outcome - log_returns(table, "forecast")) ** 2


def _scores(table: pd.DataFrame, horizon: int) -> dict[str, object]:
    actual, forecast = table["actual"].to_numpy(), table["forecast"].to_numpy()
    outcome, expected = log_returns(table, "actual"), log_returns(table, "forecast")
    quantiles = np.column_stack([log_returns(table, name) for name in QUANTILES])
    mse, gain = np.mean((actual - forecast) ** 2), squared_error_gain(table)
    called = (np.abs(outcome) > _UNCHANGED) & (expected != 0)
    p_better, p_worse = diebold_mariano(gain, horizon) if np.abs(outcome).max() > _UNCHANGED else (1.0, 1.0)
    return {
        "n": len(table),
        "mse": mse,
        "rmse": np.sqrt(mse),
        "mae": np.mean(np.abs(actual - forecast)),
        "mape": np.mean(np.abs(1 - forecast / actual)),
        "msle": np.mean((np.log1p(actual) - np.log1p(forecast)) ** 2),
        "r2": 1 - _ratio(mse, actual.var()),
        "direction": _ratio(np.sum((outcome * expected > 0) & called), called.sum()),
        "ic": _correlation(expected, outcome),
        "rank_ic": _correlation(_ranks(expected), _ranks(outcome)),
        "skill": _ratio(gain.sum(), outcome @ outcome),
        "p_value": p_better,
        "p_worse": p_worse,
        "pinball": pinball(outcome[:, None] - quantiles).mean(),
        "coverage80": _coverage(table, "q10", "q90"),
        "coverage95": _coverage(table, "q025", "q975"),
        "first_target": table["target_date"].min(),
        "last_target": table["target_date"].max(),
    }


def score(predictions: pd.DataFrame, fit_seconds: Mapping[str, float]) -> pd.DataFrame:
    """One line for each symbol, model and horizon."""
    lines = [
        {"symbol": symbol, "model": model, "horizon": horizon, "fit_seconds": fit_seconds.get(model, np.nan)}
        | _scores(table, horizon)
        for (symbol, model, horizon), table in predictions.groupby(["symbol", "model", "horizon"], sort=False)
    ]
    return with_verdicts(pd.DataFrame(lines, columns=COLUMNS))


def with_verdicts(metrics: pd.DataFrame, baseline: str = NAIVE) -> pd.DataFrame:
    """Adjust `p_value` and `p_worse` for all the tests in the table, and judge by them."""
    metrics, tested = metrics.copy(), metrics["model"] != baseline
    for column in ("p_value", "p_worse"):
        metrics.loc[tested, column] = holm(metrics.loc[tested, column].to_numpy(float))
    outcomes = [metrics["p_value"] < LEVEL, metrics["p_worse"] < LEVEL]
    return metrics.assign(verdict=np.select(outcomes, [BETTER, WORSE], NO_EVIDENCE))
