"""The table of next closes."""

import numpy as np
import pandas as pd

from closecall.core.errors import DataError
from closecall.data.bars import Bars
from closecall.evaluation.predictions import by_stock, prediction_table
from closecall.features.dataset import WARM_UP, Dataset
from closecall.forecasters.archive import SavedModel
from closecall.markets.calendars import next_dates
from closecall.markets.exchanges import HOURS

CURRENT, STALE, SKIPPED = "ok", "stale", "skipped"


def _statuses(chosen: list[Bars], stocks: list[Bars]) -> list[str]:
    """A stock whose bars stop before those of others on its calendar is suspended, or its file is old."""

    def calendar(bars: Bars) -> str:
        return HOURS[bars.instrument.exchange].calendar if bars.instrument.exchange else ""

    latest = {calendar(bars): bars.frame.index[-1] for bars in sorted(stocks, key=lambda bars: bars.frame.index[-1])}
    return [CURRENT if bars.frame.index[-1] == latest[calendar(bars)] else STALE for bars in chosen]


def next_closes(model: SavedModel, data: Dataset, stocks: list[Bars]) -> pd.DataFrame:
    """Forecasts from each stock's last bar, dated by its market's calendar."""
    rows = np.intersect1d(data.last, data.origins)
    if not len(rows):
        longest = max(len(bars.frame) for bars in stocks)
        raise DataError(f"A forecast needs more than {WARM_UP} bars, and these are {longest}. Give a longer history.")
    chosen = [stocks[index] for index in data.stock[rows]]
    dated = [next_dates(bars.instrument, bars.frame.index, bars.frequency, data.horizon) for bars in chosen]
    dates, estimated = (np.concatenate(parts) for parts in zip(*dated, strict=True))
    extra = {
        "target_date": dates.astype("datetime64[s]"),
        "date_is_estimate": estimated,
        "status": np.repeat(_statuses(chosen, stocks), data.horizon),
        "note": "",
    }
    tables = [prediction_table(forecaster, data, rows).assign(**extra) for forecaster in model.forecasters]
    return by_stock(tables)
