"""One verdict for many stocks, from the predictions table alone.

Stocks move together, so fifty forecasts of one day are far less than fifty pieces of evidence. Each date is one.
"""

from typing import Any

import numpy as np
import pandas as pd

from closecall.evaluation.caveats import restore_caveats
from closecall.evaluation.metrics import BETTER, NO_EVIDENCE, SUSPECT, WORSE, add_verdicts, compute_gain, mark_hits
from closecall.evaluation.predictions import to_log_returns
from closecall.evaluation.significance import FEWEST, diebold_mariano
from closecall.forecasters.registry import NAIVE

COLUMNS = (
    *("model", "horizon", "stocks", "dates", "n", "skill", "direction", "coverage80", "coverage95"),
    *("p_value", "p_worse", "verdict", "first_target", "last_target"),
)
VERDICTS = (BETTER, WORSE, NO_EVIDENCE, SUSPECT)
# Smaller log returns than this are rounding, also in a journal that a spreadsheet has saved again.
_UNCHANGED = 1e-7
# No stock is taken to be calmer than this share of the median one, or a price that had stood still would decide alone.
_CALMEST = 0.25
_FEWEST_DATES = 20
# A record that is read each evening, as it grows, has about as many chances to look good by luck as this many tests.
LOOKS = 10


def restore_scores(rows: list[dict[str, Any]]) -> pd.DataFrame:
    """Rebuild the table of `score_list` from its rows as JSON keeps them."""
    kinds: dict[str, object] = dict.fromkeys(COLUMNS, float) | dict.fromkeys(("model", "verdict"), str)
    kinds |= dict.fromkeys(("horizon", "stocks", "dates", "n"), int)
    table = pd.DataFrame(rows, columns=COLUMNS).astype(kinds | dict.fromkeys(COLUMNS[-2:], "datetime64[ms]"))
    if table[["model", *COLUMNS[-2:]]].isna().any(axis=None) or not table["verdict"].isin(VERDICTS).all():
        raise ValueError("its verdict for the whole list is not whole")
    return table.join(restore_caveats(rows))


def count_needed_dates(horizon: int) -> int:
    """Return the number of dates below which no test is made."""
    return max(_FEWEST_DATES, FEWEST * horizon)


def is_too_early(row: Any) -> bool:
    return bool(row.dates < count_needed_dates(row.horizon))


def mark_journal_hits(table: pd.DataFrame) -> pd.DataFrame:
    """Mark the hits of rows that may have come through a spreadsheet."""
    return mark_hits(table, _UNCHANGED)


def weigh_rows(table: pd.DataFrame) -> np.ndarray:
    """Weigh each row by the width of the last close's own 80% range, which is known beforehand and the same for all."""
    widths = to_log_returns(table, "q90") - to_log_returns(table, "q10")
    widths = pd.Series(np.where((table["model"] == NAIVE).to_numpy() & (widths > 0), widths, np.nan))
    days, stocks = (pd.factorize(table[name])[0] for name in ("as_of", "symbol"))
    evening = days * (table["horizon"].max() + 1) + table["horizon"].to_numpy()
    own = widths.groupby(evening * (stocks.max() + 1) + stocks, sort=False).transform("max")
    usual = widths.groupby(evening, sort=False).transform("median")
    # Only a journal that has been edited lacks the last close's rows.
    return np.fmax(own.fillna(usual), _CALMEST * usual).fillna(widths.median()).fillna(1).to_numpy() ** -2.0


def sum_by_date(predictions: pd.DataFrame) -> pd.DataFrame:
    """Sum the last close's squared errors (`loss`) and the model's `gain` on them, by model, horizon and date.

    Each is summed over the stocks, in units of each stock's own volatility, so that a wild one counts like any other.
    """
    weights = weigh_rows(predictions)
    parts = {"gain": compute_gain(predictions), "loss": to_log_returns(predictions, "actual") ** 2}
    weighted = pd.DataFrame(parts, predictions.index).mul(weights, axis=0)
    return weighted.groupby([predictions[key] for key in ("model", "horizon", "target_date")]).sum()


def score_list(predictions: pd.DataFrame, *, is_growing: bool = False) -> pd.DataFrame:
    """Return one row for each model and horizon, over all the stocks. Every row of `predictions` must be settled.

    A record that `is_growing` is tested again each evening, and its p-values allow for that.
    """
    if predictions.empty:
        return pd.DataFrame(columns=COLUMNS)
    table = predictions.reset_index(drop=True).astype({"symbol": "category", "model": "category"})
    keys, tests = ["model", "horizon"], {}
    for (model, horizon), dated in sum_by_date(table).groupby(level=keys):
        gain, loss, dates = dated["gain"].to_numpy(), dated["loss"].sum(), dated.index.get_level_values(-1)
        is_testable = len(gain) >= count_needed_dates(horizon) and loss
        p_values = diebold_mariano(gain, horizon, loss / len(gain)) if is_testable else (1.0, 1.0)
        tests[model, horizon] = (len(gain), gain.sum() / loss if loss else np.nan, *p_values, dates[0], dates[-1])
    groups = mark_journal_hits(table).assign(symbol=table["symbol"]).groupby([table[key] for key in keys], sort=False)
    rows = groups.mean(numeric_only=True).assign(stocks=groups["symbol"].nunique(), n=groups.size())
    names = ["dates", "skill", "p_value", "p_worse", "first_target", "last_target"]
    tested = pd.DataFrame([tests[key] for key in rows.index], columns=names)
    tested[["p_value", "p_worse"]] = (tested[["p_value", "p_worse"]] * (LOOKS if is_growing else 1)).clip(upper=1)
    return add_verdicts(rows.reset_index().astype({"model": str}).join(tested))[list(COLUMNS)]
