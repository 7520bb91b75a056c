"""A file whose headers do not tell which column is the close: what it could be, and a copy that says so."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from closecall.core.errors import DataError
from closecall.core.spreadsheet import quote
from closecall.data.grid import Grid
from closecall.data.parsing.columns import CLOSES, parse_header
from closecall.data.parsing.naming import ANY_HEADER
from closecall.data.parsing.numbers import parse_numbers
from closecall.data.readers.files import read_file

_MOST_CHOICES = 12


@dataclass(frozen=True)
class Choice:
    place: int
    header: str
    last_value: float


def _read(path: Path) -> Grid:
    return read_file(path, None, ANY_HEADER)[0]


def list_possible_closes(path: Path) -> tuple[str, list[Choice]]:
    """Return the file's headers as one text, and the columns that may be its close, unless exactly one is named so."""
    try:
        grid = _read(path)
    except DataError:
        return "", []
    roles, choices = [parse_header(header).role for header in grid.headers], []
    named = [place for place, role in enumerate(roles) if role in CLOSES]
    for place in [] if len(named) == 1 else named or [place for place, role in enumerate(roles) if role is None]:
        values = parse_numbers(grid.columns[place], ".")[0]
        if (values > 0).sum() > len(values) / 2:
            choices.append(Choice(place, grid.headers[place], float(values[np.isfinite(values)][-1])))
    return ",".join(grid.headers), choices[:_MOST_CHOICES]


def relabel_close(path: Path, place: int) -> bytes:
    """Return the file as CSV, with the column at that place named close. Its cells stay as they are."""
    grid = _read(path)
    headers = [
        f"column {at + 1}" if parse_header(header).role in CLOSES else header for at, header in enumerate(grid.headers)
    ]
    headers[place] = "close"
    table = pd.DataFrame({at: column.cast(pa.string()).to_pandas() for at, column in enumerate(grid.columns)})
    above = [*map(quote, grid.title.splitlines()), ",".join(map(quote, headers))]
    return "\n".join([*above, table.to_csv(header=False, index=False, lineterminator="\n")]).encode("utf-8-sig")
