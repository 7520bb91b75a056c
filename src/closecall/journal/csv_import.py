"""Reading a `journal.csv` that a spreadsheet has saved again, or that has no hidden copy."""

from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from closecall.core.errors import DataError
from closecall.core.spreadsheet import escape_formula
from closecall.data.grid import Grid, factorize_texts, to_mask
from closecall.data.parsing.dates import parse_dates
from closecall.data.parsing.headers import Header, HeaderRule
from closecall.data.parsing.numbers import detect_decimal_mark, parse_numbers
from closecall.data.readers.text import read_text
from closecall.journal.table import DATE, FLAG, KEY, TYPES, Journal, cast_columns, name_own_column

_FREQUENCIES = ["intraday", "daily", "weekly", "monthly"]
_NUMBERS = [name for name, kind in TYPES.items() if kind.endswith("64")]
_DATES = [name for name, kind in TYPES.items() if kind == DATE]
# Spreadsheets write these in their own language.
_FLAGS = dict.fromkeys(("true", "1", "wahr", "vrai", "verdadero", "真", "是", "yes"), True)
_FLAGS |= dict.fromkeys(("false", "0", "falsch", "faux", "falso", "假", "否", "no"), False)


def _normalize(header: str) -> str:
    return "_".join(header.lower().split())


def _find_header(rows: list[list[str]]) -> Header | None:
    for height, row in enumerate(rows, 1):
        if set(KEY) <= set(map(_normalize, row)):
            return Header(row, height, "")
    return None


def _reject_header(source: str, rows: list[list[str]]) -> DataError:
    return DataError(f"{source} has no header with the columns {', '.join(KEY)}.")


def import_csv(content: bytes, source: str, known: pd.DataFrame, symbols: Collection[str]) -> Journal:
    """The table's index is each entry's row in the file. `known` entries and `symbols` resolve what was respelled."""
    grid = read_text(content, source, HeaderRule(_find_header, _reject_header))
    at = _locate_columns(grid)
    cells = {name: pc.utf8_trim_whitespace(grid.columns[position]) for name, position in at.items() if name in TYPES}
    filled = {name: to_mask(pc.not_equal(column, "")) for name, column in cells.items()}
    # A total or a note may stand under any column, but no such row has most of a forecast's cells.
    is_entry = np.sum([filled[name] for name in KEY], axis=0) >= 3
    is_entry |= filled["model"] & filled["as_of"] & filled.get("forecast", False)
    others = grid.take(np.flatnonzero(~is_entry))
    rows = zip(*(others.columns[position].to_pylist() for position in at.values()), strict=True)
    remarks = [{name: cell for name, cell in zip(at, row, strict=True) if cell} for row in rows]

    columns = [cells.get(name, grid.columns[position]) for name, position in at.items()]
    headers = [grid.headers[position] for position in at.values()]
    grid = replace(grid, headers=headers, columns=columns).take(np.flatnonzero(is_entry))
    table = (
        _parse_entries(grid, {name: position for position, name in enumerate(at)}, known, symbols)
        if is_entry.any()
        else pd.DataFrame(columns=list(at))
    )
    return Journal(cast_columns(table), [remark for remark in remarks if "".join(remark.values()).strip()])


def _locate_columns(grid: Grid) -> dict[str, int]:
    at, repeats = {}, Counter[str]()
    for position, header in enumerate(grid.headers):
        name = _normalize(header)
        # "Actual" beside "actual" is the user's.
        if name in TYPES and name not in at and (header == name or name not in grid.headers):
            at[name] = position
        elif header.strip() or grid.columns[position].null_count < len(grid.rows):
            at[name_own_column(header, repeats[header])] = position
            repeats[header] += 1
    return at


def _parse_entries(grid: Grid, at: dict[str, int], known: pd.DataFrame, symbols: Collection[str]) -> pd.DataFrame:
    table = {name: grid.columns[position].to_pandas() for name, position in at.items()}
    table |= _parse_numbers(grid, {name: at[name] for name in _NUMBERS if name in at})
    table |= _parse_dates(grid, {name: at[name] for name in _DATES if name in at}, known["as_of"].unique())
    table["symbol"] = _restore_names(grid, at["symbol"], {*known["symbol"].unique(), *symbols})
    table["model"] = _restore_names(grid, at["model"], set(known["model"].unique()))
    table["frequency"] = table["frequency"].str.lower()
    for name in (name for name in at if TYPES.get(name) == FLAG):
        table[name] = table[name].str.lower().map(_FLAGS)
    horizon = table["horizon"]
    faults = {
        "symbol": (table["symbol"] == "", "is not a symbol"),
        "model": (table["model"] == "", "is not a model"),
        "frequency": (~table["frequency"].isin(_FREQUENCIES), f"is none of {', '.join(_FREQUENCIES)}"),
        "as_of": (np.isnat(table["as_of"]), "is not a date"),
        "horizon": (~((horizon >= 1) & (horizon < 10**6) & (horizon == horizon.round())), "is not a number of bars"),
    }
    for name, (wrong, problem) in faults.items():
        grid.refuse(at[name], np.asarray(wrong), f"{problem}.")
    return pd.DataFrame(table).set_axis(grid.rows)


def _parse_numbers(grid: Grid, at: dict[str, int]) -> dict[str, np.ndarray]:
    mark, numbers = (
        detect_decimal_mark(grid, [at[name] for name in sorted(at, key=lambda name: name == "horizon")], []),
        {},
    )
    for name, position in at.items():
        values, wrong = parse_numbers(grid.columns[position], mark)
        grid.refuse(position, wrong, "is not a number.")
        numbers[name] = np.where(to_mask(pc.ends_with(grid.columns[position], "%")), values / 100, values)
    return numbers


def _parse_dates(grid: Grid, at: dict[str, int], issued: Collection[pd.Timestamp]) -> dict[str, np.ndarray]:
    """All the columns are read as one, so that a 13th in any of them gives the order of day and month."""

    def read(*hint: str) -> dict[str, np.ndarray]:
        cells = pa.concat_arrays([*(grid.columns[position] for position in at.values()), pa.array(hint, pa.string())])
        rows = np.resize(grid.rows, len(cells))
        dates = parse_dates(Grid(grid.source, [""], [cells], rows), 0).wall
        return dict(zip(at, dates[: len(cells) - len(hint)].reshape(len(at), -1), strict=True))

    try:
        dates = read()
    except DataError:
        # Without one, only one order may give the days on which forecasts were issued.
        fitting = []
        for hint in ("13/1/2000", "1/13/2000"):
            with suppress(DataError):
                fitting += [each for each in [read(hint)] if pd.Index(each["as_of"]).isin(issued).all()]
        if len(fitting) != 1:
            raise
        dates = fitting[0]
    for name, position in at.items():
        grid.refuse(
            position, np.isnat(dates[name]) & to_mask(pc.not_equal(grid.columns[position], "")), "is not a date."
        )
    return dates


def _restore_names(grid: Grid, at: int, names: set[str]) -> np.ndarray:
    """Names as we spell them: without the mark that keeps text from being a formula, and 007 where it became 7."""
    (spellings, positions), spelled = factorize_texts(grid.columns[at]), []
    for number, cell in enumerate(spellings.to_pylist()):
        bare = cell[1:] if cell.startswith("'") and escape_formula(cell[1:]) == cell else cell
        meant = [bare] if bare in names else sorted(name for name in names if _could_become(name, bare))
        if len(meant) > 1:
            grid.refuse(at, positions == number, f"could be {' or '.join(meant)}.")
        spelled.append(meant[0] if meant else bare)
    return np.array(spelled, object)[positions]


def _could_become(name: str, cell: str) -> bool:
    # 茅台 in GBK is also valid UTF-8, and is read as that in a file with no other Chinese.
    return _coerce(name) == _coerce(cell) or name.encode("gb18030") == cell.encode()


def _coerce(cell: str) -> float | str:
    """What a spreadsheet makes of a cell."""
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return cell.strip("' ").lower()
