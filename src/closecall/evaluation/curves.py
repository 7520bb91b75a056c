"""How skill and coverage developed over the test, one bar ahead."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from closecall.evaluation.metrics import compute_gain, mark_hits
from closecall.evaluation.predictions import to_log_returns

# The number of bars over which coverage is followed.
TRAILING = 60
# One stock's forecasts, by model and column. Arrays, since slicing a table for each of many stocks is slow.
Curves = dict[str, dict[str, np.ndarray]]


def trace_stocks(predictions: pd.DataFrame, symbols: Sequence[str]) -> list[Curves]:
    """Return each stock's forecasts with their `skill` so far, and `coverage80` and `coverage95` of the latest bars."""
    table = predictions[predictions["horizon"] == 1]
    names = ("as_of", "target_date", "last_close", "actual", "forecast", "q10", "q90")
    columns, hits = {name: table[name].to_numpy() for name in names}, mark_hits(table)
    gain, outcome = compute_gain(table), to_log_returns(table, "actual")
    held = {name: hits[name].to_numpy() for name in ("coverage80", "coverage95")}
    found: dict[str, Curves] = {symbol: {} for symbol in symbols}
    for (symbol, model), rows in table.groupby(["symbol", "model"], sort=False).indices.items():
        found[symbol][model] = {name: values[rows] for name, values in columns.items()}
        found[symbol][model]["skill"] = gain[rows].cumsum() / max(outcome[rows] @ outcome[rows], 1e-300)
        for name, inside in held.items() if len(rows) > TRAILING else ():
            found[symbol][model][name] = np.convolve(inside[rows], np.ones(TRAILING), "valid") / TRAILING
    return list(found.values())


def trace_list_skill(sums: pd.DataFrame) -> dict[str, pd.Series]:
    """Return each model's skill over the whole list so far, by target date, from the table of `sum_by_date`."""
    next_bar = sums[sums.index.get_level_values("horizon") == 1].droplevel("horizon").sort_index()
    models = next_bar.groupby(level="model")
    return {model: (own["gain"].cumsum() / own["loss"].sum()).droplevel("model") for model, own in models}
