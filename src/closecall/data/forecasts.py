"""A table of forecasts that another tool made."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from closecall.core.errors import DataError
from closecall.data.parsing.dates import parse_dates
from closecall.data.parsing.headers import Header, HeaderRule
from closecall.data.parsing.numbers import detect_decimal_mark, parse_numbers
from closecall.data.readers.files import read_file
from closecall.data.readers.frames import read_frame

REQUIRED = ("model", "as_of", "target_date", "forecast")


def _normalize(headers: Sequence[str]) -> list[str]:
    return [re.sub(r"[\s-]+", "_", header.strip().lower()) for header in headers]


def _find_header(rows: list[list[str]]) -> Header | None:
    return next((Header(row, at + 1, "") for at, row in enumerate(rows) if set(REQUIRED) <= set(_normalize(row))), None)


def _reject_headerless(source: str, rows: list[list[str]]) -> DataError:
    first = ", ".join(rows[0]) if rows else ""
    return DataError(
        f"{source} begins {first[:80]!r}, but a table of forecasts needs the columns {', '.join(REQUIRED)}."
    )


def read_forecasts(source: Path | pd.DataFrame, optional_numbers: Sequence[str]) -> tuple[pd.DataFrame, str]:
    """Return the typed table, indexed by the file's row numbers, and the name of its source for messages."""
    if isinstance(source, pd.DataFrame):
        grid = read_frame(source, "The table of forecasts")
    else:
        grid = read_file(source, None, HeaderRule(_find_header, _reject_headerless))[0]
    places = {name: at for at, name in enumerate(_normalize(grid.headers))}
    if not places.keys() >= set(REQUIRED):
        raise _reject_headerless(grid.source, [grid.headers])
    grid = grid.drop_empty(places["forecast"])
    if not len(grid.rows):
        raise DataError(f"{grid.source} has no forecast in it. Fill the column `forecast`.")

    table = {}
    for name in places.keys() & {"model", "symbol"}:
        cells = grid.columns[places[name]].to_pylist()
        table[name] = np.array([str("" if cell is None else cell).strip() for cell in cells])
        grid.refuse(places[name], table[name] == "", f"names no {name}. Fill it in.")
    for name in ("as_of", "target_date"):
        table[name] = parse_dates(grid, places[name]).wall
        grid.refuse(places[name], np.isnat(table[name]), "is not a date. Write it as YYYY-MM-DD.")
    numeric = [name for name in ("forecast", *optional_numbers) if name in places]
    mark = detect_decimal_mark(grid, [places[name] for name in numeric], [])
    for name in numeric:
        table[name], wrong = parse_numbers(grid.columns[places[name]], mark)
        grid.refuse(places[name], wrong | np.isinf(table[name]), "is not a number. Correct it.")
    return pd.DataFrame(table, grid.rows).dropna(subset="forecast"), grid.source
