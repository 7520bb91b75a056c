"""Entering an evening's forecasts in a folder's journal."""

from datetime import date
from pathlib import Path

import pandas as pd

from closecall.commands.forecast.table import CURRENT
from closecall.data.bars import Bars
from closecall.evaluation.predictions import EXTREMES
from closecall.journal.live import LiveRecord
from closecall.journal.update import select_known, update_journal


def record_forecasts(folder: Path, table: pd.DataFrame, stocks: list[Bars], end: date | None) -> LiveRecord:
    """Return the journal as it stood at the day `end`, for the stocks of the table."""
    issued = table[table["status"] == CURRENT].drop(columns=["status", "note", *EXTREMES])
    journal, problem = update_journal(folder, issued, stocks)
    return LiveRecord(select_known(journal, stocks[0].frequency, end), tuple(table["symbol"].unique()), problem)
