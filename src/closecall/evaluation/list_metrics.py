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
_KEYS = ["model", "horizon"]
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


def sum_by_date(predictions: pd.DataFrame, more: pd.DataFrame | None = None) -> pd.DataFrame:
    """Sum the last close's squared errors (`loss`) and the model's `gain` on them, by model, horizon and date.

    Each is summed over the stocks, in units of each stock's own volatility, so that a wild one counts like any other.
    So are any `more` columns. Hits are counted beside them, and the sums of blocks of stocks can be added up.
    """
    parts = {"gain": compute_gain(predictions), "loss": to_log_returns(predictions, "actual") ** 2}
    weighted = pd.concat([pd.DataFrame(parts, predictions.index), more], axis=1).mul(weigh_rows(predictions), axis=0)
    hits = mark_journal_hits(predictions)
    terms = pd.concat([weighted, hits, hits.notna().add_suffix("_count")], axis=1).assign(n=1)
    return terms.groupby([predictions[key] for key in (*_KEYS, "target_date")], sort=False).sum()


def score_list(predictions: pd.DataFrame, *, is_growing: bool = False) -> pd.DataFrame:
    """Return one row for each model and horizon, over all the stocks. Every row of `predictions` must be settled."""
    if predictions.empty:
        return pd.DataFrame(columns=COLUMNS)
    return score_sums(sum_by_date(predictions), predictions, is_growing=is_growing)


def score_sums(sums: pd.DataFrame, tested: pd.DataFrame, *, is_growing: bool = False) -> pd.DataFrame:
    """Score the table of `sum_by_date`. `tested` has a row for each symbol, model and horizon in it.

    A record that `is_growing` is tested again each evening, and its p-values allow for that.
    """
    rows, stocks = [], tested.groupby(_KEYS)["symbol"].nunique()
    for (model, horizon), own in sums.groupby(level=_KEYS, sort=False):
        dated = own.droplevel(_KEYS).sort_index()
        gain, total = dated["gain"].to_numpy(), dated.sum()
        is_testable = len(gain) >= count_needed_dates(horizon) and total["loss"]
        p_values = diebold_mariano(gain, horizon, total["loss"] / len(gain)) if is_testable else (1.0, 1.0)
        pairs = [("gain", "loss"), *((name, f"{name}_count") for name in ("direction", "coverage80", "coverage95"))]
        shares = [total[part] / total[whole] if total[whole] else np.nan for part, whole in pairs]
        adjusted = [min(p * (LOOKS if is_growing else 1), 1.0) for p in p_values]
        counts = stocks[model, horizon], len(gain), int(total["n"])
        rows.append((model, horizon, *counts, *shares, *adjusted, "", dated.index[0], dated.index[-1]))
    return add_verdicts(pd.DataFrame(rows, columns=COLUMNS))
