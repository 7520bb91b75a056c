"""The journal in memory, and as `journal.csv`."""

import csv
import io
from dataclasses import dataclass, field

import pandas as pd

from closecall.core.spreadsheet import format_cells, join_cells, quote
from closecall.evaluation.predictions import COLUMNS

NAME = "journal.csv"
KEY = ["symbol", "model", "frequency", "as_of", "horizon"]
TEXT, DATE, FLAG = "str", "datetime64[s]", "boolean"
TYPES = dict.fromkeys(COLUMNS, "float64") | {"symbol": TEXT, "model": TEXT, "horizon": "int64"}
TYPES |= {"as_of": DATE, "target_date": DATE, "date_is_estimate": FLAG, "frequency": TEXT, "last_return": "float64"}
TYPES |= {"provisional": FLAG, "settled_on": DATE, "settled_close": "float64", "superseded": FLAG}


def name_own_column(header: str, repeat: int) -> str:
    """Name a column of the user's, whose header may be empty or repeated."""
    return f"{repeat}:{header}"


def cast_columns(table: pd.DataFrame) -> pd.DataFrame:
    """Put our columns first, with those that it lacks empty, and then the user's."""
    own = [name for name in table if name not in TYPES]
    return table.reindex(columns=[*TYPES, *own]).astype(TYPES | dict.fromkeys(own, TEXT)).fillna({"superseded": False})


@dataclass(frozen=True)
class Journal:
    table: pd.DataFrame = field(default_factory=lambda: cast_columns(pd.DataFrame()))
    # The user's rows that are no forecasts, such as totals: their cells by column.
    remarks: list[dict[str, str]] = field(default_factory=list)

    def to_csv(self) -> bytes:
        """The user's cells go back as they came."""
        headers = [name if name in TYPES else name.partition(":")[2] for name in self.table]
        columns = [
            format_cells(column, quote) if name not in TYPES else format_cells(column)
            for name, column in self.table.items()
        ]
        foot = io.StringIO()
        csv.DictWriter(foot, list(self.table), lineterminator="\n").writerows(self.remarks)
        return join_cells(list(map(quote, headers)), [columns]) + foot.getvalue().encode()
