"""Scores over repeated runs: their mean and deviation, and a paired test against a baseline."""

import numpy as np
import pandas as pd

from closecall.evaluation.metrics import add_verdicts, compute_gain
from closecall.evaluation.predictions import to_log_returns
from closecall.evaluation.significance import (
    FEWEST,
    NEGLIGIBLE,
    compute_p_values,
    count_cosines,
    estimate_standard_error,
)

SCORES = ("mse", "rmse", "mae", "mape", "msle", "r2", "direction", "ic", "rank_ic", "skill", "pinball", "fit_seconds")
_KEYS = ["symbol", "model", "horizon"]


def _pivot_gains(table: pd.DataFrame) -> pd.DataFrame:
    """Return each forecast's squared error below the last close's, as (dates, runs)."""
    return table.assign(gain=compute_gain(table)).pivot(index="as_of", columns="run", values="gain")


def run_paired_test(own: pd.DataFrame, rival: pd.DataFrame, horizon: int, loss: float = 0) -> tuple[float, float]:
    """Return p-values that the first's mean gain is above the second's, and below. Each is (dates, runs).

    The difference is unsure both because the dates are few and because the runs differ, so both count.
    """
    difference = (own.mean(axis=1) - rival.mean(axis=1)).dropna().to_numpy()
    if len(difference) < FEWEST * horizon or np.ptp(difference) == 0:
        return 1.0, 1.0
    parts = [(estimate_standard_error(difference, horizon) ** 2, count_cosines(len(difference), horizon))]
    parts += [(runs.mean().var() / runs.shape[1], runs.shape[1] - 1) for runs in (own, rival) if runs.shape[1] > 1]
    variance = sum(part for part, _ in parts)
    # Welch and Satterthwaite's degrees of freedom.
    freedom = variance**2 / sum(part**2 / count for part, count in parts)
    return compute_p_values(difference.mean(), np.sqrt(variance), freedom, NEGLIGIBLE * loss)


def summarize_runs(runs: pd.DataFrame, predictions: pd.DataFrame, baseline: str) -> pd.DataFrame:
    """Return one row for each symbol, model and horizon. `gain` is its skill less the baseline's."""
    grouped = runs.groupby(_KEYS, sort=False)
    spreads = [grouped[name].agg(**{name: "mean", f"{name}_sd": "std"}) for name in SCORES]
    table = pd.concat([grouped.size().rename("runs"), *spreads], axis=1).reset_index()
    rows_of = dict(iter(predictions.groupby(_KEYS)))
    gains, tests = {key: _pivot_gains(rows) for key, rows in rows_of.items()}, []
    for symbol, model, horizon in table[_KEYS].itertuples(index=False):
        own, rival = gains[symbol, model, horizon], gains[symbol, baseline, horizon]
        size = np.mean(to_log_returns(rows_of[symbol, model, horizon], "actual") ** 2) or np.nan
        tests.append(
            (
                (own.mean(axis=None) - rival.mean(axis=None)) / size,
                *run_paired_test(own, rival, horizon, np.nan_to_num(size)),
            )
        )
    tested = pd.DataFrame(tests, columns=["gain", "p_value", "p_worse"])
    return add_verdicts(table.assign(baseline=baseline).join(tested), baseline)
