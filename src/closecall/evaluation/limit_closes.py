"""Skill without the forecasts made from a close at a limit, which are easy and cannot be traded."""

import numpy as np
import pandas as pd

from closecall.core.splits import find_latest
from closecall.data.bars import Bars
from closecall.evaluation.metrics import compute_gain
from closecall.evaluation.predictions import to_log_returns
from closecall.forecasters.pretrained.history import read_history
from closecall.forecasters.pretrained.readings import mark_limit_closes


def drop_limit_closes(predictions: pd.DataFrame, stocks: list[Bars]) -> pd.DataFrame:
    """Return each row's terms of that skill, which are zero where it was forecast from a limit."""
    is_free, rows_of = np.ones(len(predictions), bool), predictions.groupby("symbol").indices
    as_of = predictions["as_of"].to_numpy()
    for bars in stocks:
        if bars.symbol in rows_of and bars.instrument.board and bars.frequency == "daily":
            history, rows = read_history(bars), rows_of[bars.symbol]
            is_free[rows] = ~mark_limit_closes(history)[find_latest(history.dates, as_of[rows])]
    terms = {"free_gain": compute_gain(predictions), "free_loss": to_log_returns(predictions, "actual") ** 2}
    return pd.DataFrame(terms, predictions.index).mul(is_free, axis=0)
