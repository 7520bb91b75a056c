"""The journal in memory, and as `journal.csv`."""

import csv
import io
from dataclasses import dataclass, field

import pandas as pd

from closecall.core.spreadsheet import cells_of, joined, quoted
from closecall.evaluation.predictions import COLUMNS

NAME = "journal.csv"
KEY = ["symbol", "model", "frequency", "as_of", "horizon"]
TEXT, DATE, FLAG = "str", "datetime64[s]", "boolean"
TYPES = dict.fromkeys(COLUMNS, "float64") | {"symbol": TEXT, "model": TEXT, "horizon": "int64"}
TYPES |= {"as_of": DATE, "target_date": DATE, "date_is_estimate": FLAG, "frequency": TEXT, "last_return": "float64"}
TYPES |= {"provisional": FLAG, "settled_on": DATE}


def own_column(header: str, repeat: int) -> str:
    """The name for a column of the user's, whose header may be empty or repeated."""
    return f"{repeat}:{header}"


def typed(table: pd.DataFrame) -> pd.DataFrame:
    """Our columns, with those that it lacks empty, and then the user's."""
    own = [name for name in table if name not in TYPES]
    return table.reindex(columns=[*TYPES, *own]).astype(TYPES | dict.fromkeys(own, TEXT))


@dataclass(frozen=True)
class Book:
    table: pd.DataFrame = field(default_factory=lambda: typed(pd.DataFrame()))
    # The user's rows that are no forecasts, such as totals: their cells by column.
    remarks: list[dict[str, str]] = field(default_factory=list)

    def csv(self) -> bytes:
        """The user's cells go back as they came."""
        headers = [name if name in TYPES else name.partition(":")[2] for name in self.table]
        columns = [
            cells_of(column, quoted) if name not in TYPES else cells_of(column) for name, column in self.table.items()
        ]
        foot = io.StringIO()
        csv.DictWriter(foot, list(self.table), lineterminator="\n").writerows(self.remarks)
        return joined(list(map(quoted, headers)), [columns]) + foot.getvalue().encode()
