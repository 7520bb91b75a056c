"""Entering an evening's forecasts in a folder's journal."""

from datetime import date
from pathlib import Path

import pandas as pd

from closecall.commands.forecast.holdings import Holdings
from closecall.commands.forecast.levels import PERIODS
from closecall.commands.forecast.table import CURRENT
from closecall.data.bars import Bars
from closecall.evaluation.predictions import COLUMNS
from closecall.journal.levels import update_levels
from closecall.journal.live import LiveRecord
from closecall.journal.update import select_known, update_journal


def _add_stops(levels: pd.DataFrame, holdings: Holdings | None) -> pd.DataFrame:
    """Add the holder's own prices, in the terms of the file's, with their chances."""
    levels = levels[levels["low_q10"].notna() & levels["horizon"].isin(PERIODS)]
    if holdings is None or levels.empty:
        return levels
    own = holdings.positions.set_index("symbol").reindex(levels["symbol"]).set_axis(levels.index)
    for side in ("stop", "target"):
        chances = [own.loc[levels["horizon"] == horizon, f"p_{side}_{horizon}"] for horizon in PERIODS]
        levels = levels.assign(
            **{side: own[side] * levels["last_close"] / own["price"], f"p_{side}": pd.concat(chances)}
        )
    return levels


def record_forecasts(
    folder: Path,
    table: pd.DataFrame,
    levels: pd.DataFrame,
    holdings: Holdings | None,
    stocks: list[Bars],
    end: date | None,
) -> LiveRecord:
    """Return the journal as it stood at the day `end`, for the stocks of the table."""
    journal, problem = update_journal(
        folder, table.loc[table["status"] == CURRENT, [*COLUMNS, "date_is_estimate"]], stocks
    )
    known = select_known(journal, stocks[0].frequency, end)
    kept = update_levels(folder, _add_stops(levels, holdings), stocks)
    return LiveRecord(known, tuple(table["symbol"].unique()), problem, kept)
