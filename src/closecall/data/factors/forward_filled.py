"""Monthly and quarterly figures that someone has copied onto every row of a finer table.

Merged in by its period, March's CPI stands beside days in March, weeks before it came out.
"""

from dataclasses import replace

import numpy as np

from closecall.data.factors.table import FactorTable
from closecall.data.parsing.timestamps import Stamps, to_month_end

_FEWEST_CHANGES = 5


def undo_forward_fill(table: FactorTable, at: int) -> FactorTable:
    """Keep one row a period, if the column changes only as months or quarters turn. Otherwise the table as it is."""
    column = table.described
    if column is None or table.published or not column.dated.all():
        return table
    order = np.lexsort((column.stamps.wall, table.stock))
    dates, same = column.stamps.wall[order], np.diff(table.stock[order]) == 0
    changes = 1 + np.flatnonzero((np.diff(table.columns[at][order]) != 0) & same)
    if not _FEWEST_CHANGES <= len(changes) <= 0.4 * len(dates):
        return table
    months = dates.astype("datetime64[M]")
    turns = np.r_[True, months[1:] != months[:-1], True]
    if turns[changes].all():
        periods = months[changes].astype("datetime64[s]")
    elif (turns[changes] | turns[changes + 1]).all():
        # Dated by the month's end and filled forward. An end on a weekend first shows in the next month.
        periods = to_month_end(dates[changes] - np.timedelta64(15, "D"))
    else:
        return table
    steps = np.diff(periods.astype("datetime64[M]")).astype(int)
    if not any((steps == step).mean() >= 0.6 for step in (1, 3, 12)):
        return table
    table = table.take(order[changes])
    return replace(table, described=replace(column.take(order[changes]), stamps=Stamps(periods)))
