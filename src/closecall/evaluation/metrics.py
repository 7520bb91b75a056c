"""Scores and verdicts, from the predictions table alone."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from closecall.evaluation.predictions import to_log_returns
from closecall.evaluation.significance import LEVEL, adjust_holm, diebold_mariano
from closecall.forecasters.learner import QUANTILES, pinball_loss
from closecall.forecasters.registry import NAIVE

COLUMNS = (
    *("symbol", "model", "horizon", "n", "mse", "rmse", "mae", "mape", "msle", "r2", "direction", "ic", "rank_ic"),
    *("skill", "p_value", "pinball", "coverage80", "coverage95", "sharpe", "fit_seconds", "verdict"),
    *("p_worse", "first_target", "last_target"),
)
BETTER, WORSE, NO_EVIDENCE, SUSPECT = "better", "worse", "no evidence", "suspect"
# Smaller log returns than this are rounding: the close did not change.
_UNCHANGED = 1e-10


# A smaller forecast prints as 0.00%, and calls no direction.
SMALLEST_CALL = 0.00005


def _divide(part: float, whole: float) -> float:
    return part / whole if whole > 0 else np.nan


def to_skill(gain: float, outcomes: np.ndarray) -> float:
    """Express a fall in squared error as a share of the last close's."""
    return float(_divide(gain, np.vdot(outcomes, outcomes)))


def _correlate(first: np.ndarray, second: np.ndarray) -> float:
    return np.corrcoef(first, second)[0, 1] if min(np.ptp(first), np.ptp(second)) > _UNCHANGED else np.nan


def mark_hits(table: pd.DataFrame, unchanged: float = _UNCHANGED) -> pd.DataFrame:
    """Mark each settled row 1 or 0: whether its direction was right, and whether each range held. NaN is no claim."""
    outcome, expected = to_log_returns(table, "actual"), to_log_returns(table, "forecast")
    called = (np.abs(outcome) > unchanged) & (np.abs(expected) >= SMALLEST_CALL)
    found, actual = {"direction": np.where(called, outcome * expected > 0, np.nan)}, table["actual"].to_numpy(float)
    for name, ends in (("coverage80", ("q10", "q90")), ("coverage95", ("q025", "q975"))):
        low, high = (table[end].to_numpy(float) for end in ends)
        found[name] = np.where(np.isnan(low + high), np.nan, (low <= actual) & (actual <= high))
    return pd.DataFrame(found, index=table.index)


def compute_gain(table: pd.DataFrame) -> np.ndarray:
    """Return, for each row, the last close's squared error in log returns less the model's."""
    outcome = to_log_returns(table, "actual")
    return outcome**2 - (outcome - to_log_returns(table, "forecast")) ** 2


def _compute_terms(table: pd.DataFrame, group: np.ndarray) -> dict[str, np.ndarray]:
    """Return what the scores are made of. Fifty stocks give five hundred groups, too many to work on as DataFrames."""
    outcome, expected = to_log_returns(table, "actual"), to_log_returns(table, "forecast")
    quantiles = np.column_stack([to_log_returns(table, name) for name in QUANTILES])
    ranks = pd.DataFrame({"outcome_rank": outcome, "expected_rank": expected}).round(11).groupby(group).rank()
    return {
        **{name: table[name].to_numpy(float) for name in ("actual", "forecast")},
        **{name: ranks[name].to_numpy() for name in ranks},
        "outcome": outcome,
        "expected": expected,
        "gain": compute_gain(table),
        "pinball": pinball_loss(outcome[:, None] - quantiles).mean(axis=1),
    }


def _score_group(terms: Mapping[str, np.ndarray], horizon: int) -> dict[str, object]:
    actual, forecast, outcome, gain = (terms[name] for name in ("actual", "forecast", "outcome", "gain"))
    mse = np.mean((actual - forecast) ** 2)
    has_moved = np.abs(outcome).max() > _UNCHANGED
    p_better, p_worse = diebold_mariano(gain, horizon, np.mean(outcome**2)) if has_moved else (1.0, 1.0)
    return {
        "mse": mse,
        "rmse": np.sqrt(mse),
        "mae": np.mean(np.abs(actual - forecast)),
        "mape": np.mean(np.abs(1 - forecast / actual)),
        "msle": np.mean((np.log1p(actual) - np.log1p(forecast)) ** 2),
        "r2": 1 - _divide(mse, actual.var()),
        "ic": _correlate(terms["expected"], outcome),
        "rank_ic": _correlate(terms["expected_rank"], terms["outcome_rank"]),
        "skill": to_skill(gain.sum(), outcome),
        "p_value": p_better,
        "p_worse": p_worse,
        "pinball": terms["pinball"].mean(),
    }


def score(predictions: pd.DataFrame, fit_seconds: Mapping[str, float]) -> pd.DataFrame:
    """Return one row for each symbol, model and horizon."""
    return judge_scores(score_groups(predictions), fit_seconds)


def judge_scores(scores: pd.DataFrame, fit_seconds: Mapping[str, float]) -> pd.DataFrame:
    """Complete all of a run's rows of `score_groups`."""
    return add_verdicts(scores.assign(fit_seconds=[fit_seconds.get(model, np.nan) for model in scores["model"]]))


def score_groups(predictions: pd.DataFrame) -> pd.DataFrame:
    """Return the scores that depend on no other stock. The p-values are not yet adjusted."""
    if predictions.empty:
        return pd.DataFrame(columns=COLUMNS)
    groups = predictions.groupby(["symbol", "model", "horizon"], sort=False)
    table = groups["target_date"].agg(n="size", first_target="min", last_target="max").reset_index()
    group = groups.ngroup().to_numpy()
    terms, members = (
        _compute_terms(predictions, group),
        np.split(group.argsort(kind="stable"), table["n"].cumsum()[:-1]),
    )
    scores = [
        _score_group({name: values[rows] for name, values in terms.items()}, horizon)
        for rows, horizon in zip(members, table["horizon"], strict=True)
    ]
    return table.join([pd.DataFrame(scores), mark_hits(predictions).groupby(group).mean()]).reindex(columns=COLUMNS)


def add_verdicts(metrics: pd.DataFrame, baseline: str = NAIVE) -> pd.DataFrame:
    """Adjust `p_value` and `p_worse` for all the tests in the table, and judge by them."""
    metrics, tested = metrics.copy(), metrics["model"] != baseline
    for column in ("p_value", "p_worse"):
        metrics.loc[tested, column] = adjust_holm(metrics.loc[tested, column].to_numpy(float))
    return metrics.assign(verdict=choose_verdicts(metrics["p_value"], metrics["p_worse"]))


def choose_verdicts(p_better: pd.Series | float, p_worse: pd.Series | float) -> np.ndarray:
    return np.select([p_better < LEVEL, p_worse < LEVEL], [BETTER, WORSE], NO_EVIDENCE)


def choose_p(row: Any) -> float:
    """Return the p-value that a row's verdict rests on."""
    return float(row.p_worse if row.verdict == WORSE else row.p_value)


def average_skill(metrics: pd.DataFrame) -> pd.Series:
    """Return each tested model's skill over all stocks and horizons, best first."""
    skills = metrics[metrics["model"] != NAIVE].groupby("model", sort=False)["skill"].mean()
    return skills.sort_values(ascending=False, kind="stable")


def average_coverage(metrics: pd.DataFrame) -> pd.DataFrame:
    """Return each model's shares of closes in its 80% and 95% ranges, if it has ranges."""
    ranged = metrics.dropna(subset=["coverage80", "coverage95"])
    inside = ranged[["coverage80", "coverage95"]].mul(ranged["n"], axis=0).groupby(ranged["model"]).sum()
    return inside.div(ranged.groupby("model")["n"].sum(), axis=0)
