"""The table of next closes."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from closecall.core.splits import format_date
from closecall.data.bars import Bars
from closecall.data.skipped import Skipped
from closecall.evaluation.predictions import EXTREMES, concat_by_stock
from closecall.markets.calendars import find_next_dates

CURRENT, STALE, SKIPPED = "ok", "stale", "skipped"


def date_forecasts(tables: list[pd.DataFrame], stocks: list[Bars], horizon: int) -> pd.DataFrame:
    """Return each model's forecasts from the stocks' last closes, dated by each stock's own calendar."""
    if not stocks:
        return tables[0].assign(date_is_estimate=False)
    dated = [find_next_dates(bars.instrument, bars.frame.index, bars.frequency, horizon) for bars in stocks]
    dates, estimated = (np.concatenate(parts) for parts in zip(*dated, strict=True))
    extra = {"target_date": dates.astype("datetime64[s]"), "date_is_estimate": estimated}
    return concat_by_stock([table.assign(**extra) for table in tables])


def add_statuses(
    table: pd.DataFrame, stale: Mapping[str, str], early: Mapping[str, pd.Timestamp], skipped: list[Skipped]
) -> pd.DataFrame:
    """Give each row a `status` and a `note`, and add a row for each skipped file."""
    symbols = table["symbol"]
    notes = {
        symbol: f"Its bar of {format_date(date.to_datetime64())} is left out until the rest of the list has that date."
        for symbol, date in early.items()
    }
    note = [" ".join(filter(None, (stale.get(symbol), notes.get(symbol)))) for symbol in symbols]
    table = table.assign(status=np.where(symbols.isin(stale), STALE, CURRENT), note=note)
    table = table[[*table.columns.drop(list(EXTREMES)), *EXTREMES]]
    if not skipped:
        return table
    rows = {
        "symbol": [each.symbol or each.source for each in skipped],
        "model": "",
        "date_is_estimate": False,
        "status": SKIPPED,
        "note": [each.reason for each in skipped],
    }
    return pd.concat([table.astype({"horizon": "Int64"}), pd.DataFrame(rows)], ignore_index=True)
