"""Whether the forecasts have been right, in counts that need no statistics."""

import numpy as np
import pandas as pd

from closecall.commands.forecast.levels import PERIODS
from closecall.core.splits import find_latest
from closecall.data.bars import Bars
from closecall.evaluation.list_metrics import mark_journal_hits
from closecall.evaluation.touching import find_extremes

# Each has the number of times that it happened, and `NAME_of` the number of times that it could have.
EVENTS = ("held", "right", "low", "high", "stop", "target")
# A price is touched within this share, which a spreadsheet's rounding may have taken.
_SAME = 1e-7


def add_extremes(table: pd.DataFrame, stocks: list[Bars]) -> pd.DataFrame:
    """Add to rows of forecasts the lowest low and the highest high that followed."""
    found, rows_of = np.full((2, len(table)), np.nan), table.groupby("symbol").indices
    as_of, horizons = table["as_of"].to_numpy(), table["horizon"].to_numpy(int)
    for bars in (bars for bars in stocks if bars.symbol in rows_of):
        own = rows_of[bars.symbol]
        found[:, own] = find_extremes(bars, find_latest(bars.frame.index.to_numpy(), as_of[own]), horizons[own])
    return table.assign(actual_low=found[0] * table["last_close"], actual_high=found[1] * table["last_close"])


def _mark_touches(levels: pd.DataFrame) -> pd.DataFrame:
    pairs = {"low": "low_q10", "high": "high_q90", "stop": "stop", "target": "target"}
    marks = levels[["symbol", "horizon"]].copy()
    for event, name in ((event, name) for event, name in pairs.items() if name in levels):
        is_low = event in ("low", "stop")
        beyond = (levels["actual_low" if is_low else "actual_high"] / levels[name] - 1) * (-1 if is_low else 1)
        marks[event] = (beyond > -_SAME).astype(float).where(beyond.notna())
        if f"p_{event}" in levels:
            marks[f"{event}_expected"] = levels[f"p_{event}"].where(beyond.notna())
    return marks


def count_outcomes(closes: pd.DataFrame, levels: pd.DataFrame) -> pd.DataFrame:
    """Count the EVENTS by symbol and horizon, from settled forecasts of `closes` and of `levels`."""
    hits = mark_journal_hits(closes).rename(columns={"coverage80": "held", "direction": "right"})
    marks = pd.concat([closes[["symbol", "horizon"]].join(hits), _mark_touches(levels)], ignore_index=True)
    marks = marks[marks["horizon"].isin(PERIODS)].reindex(
        columns=["symbol", "horizon", *EVENTS, "stop_expected", "target_expected"]
    )
    groups = marks.astype(dict.fromkeys(marks.columns[2:], float)).groupby(["symbol", "horizon"])
    return groups.sum().join(groups[list(EVENTS)].count().add_suffix("_of"))


def count_evenings(entries: pd.DataFrame) -> pd.DataFrame:
    settled = entries.dropna(subset="actual")
    hits = mark_journal_hits(settled).rename(columns={"coverage80": "held", "direction": "right"})
    groups = hits[["held", "right"]].groupby(settled["as_of"])
    counts = entries.groupby("as_of").size().to_frame("stocks").join([groups.sum(), groups.count().add_suffix("_of")])
    return counts.fillna(0).sort_index(ascending=False)
