"""Skill without the forecasts made from a close at a limit, which are easy and cannot be traded."""

import numpy as np
import pandas as pd

from closecall.core.splits import find_latest
from closecall.data.bars import Bars
from closecall.evaluation.caveats import WITHOUT_LIMITS
from closecall.evaluation.metrics import compute_gain
from closecall.evaluation.predictions import to_log_returns
from closecall.forecasters.pretrained.history import read_history
from closecall.forecasters.pretrained.readings import mark_limit_closes


def add_skill_without_limits(
    scores: pd.DataFrame, predictions: pd.DataFrame, stocks: list[Bars], weights: np.ndarray | float = 1
) -> pd.DataFrame:
    if scores.empty:
        return scores.assign(**{WITHOUT_LIMITS: np.nan})
    is_free, rows_of = np.ones(len(predictions), bool), predictions.groupby("symbol").indices
    for bars in stocks:
        if bars.symbol in rows_of and bars.instrument.board and bars.frequency == "daily":
            history, rows = read_history(bars), rows_of[bars.symbol]
            is_free[rows] = ~mark_limit_closes(history)[
                find_latest(history.dates, predictions["as_of"].to_numpy()[rows])
            ]
    keys, weights = [key for key in ("symbol", "model", "horizon") if key in scores], weights * is_free
    terms = {"gain": compute_gain(predictions) * weights, "naive": to_log_returns(predictions, "actual") ** 2 * weights}
    sums = predictions[keys].assign(**terms).groupby(keys).sum()
    return scores.join((sums["gain"] / sums["naive"].where(sums["naive"] > 0)).rename(WITHOUT_LIMITS), on=keys)
