"""Which stocks belonged to a universe, such as an index, on each date."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from closecall.core.errors import DataError
from closecall.data.grid import Grid
from closecall.data.parsing.dates import parse_dates
from closecall.data.parsing.headers import Header, HeaderRule
from closecall.data.parsing.symbols import parse_symbol
from closecall.data.readers.files import read_file

# For each role, its headers in order of preference: Tushare's tables name the index before its member.
_HEADERS = {
    "symbol": "concode 成分券代码 成份券代码 品种代码 symbol ticker code tscode instrument 股票代码 证券代码 代码",
    "start": "start startdate from indate entry added 纳入日期 调入日期 开始日期",
    "end": "end enddate to 结束日期",
    "out": "outdate exit removed 剔除日期 调出日期",
    "date": "date tradedate updatedate 日期",
}
_ONE_DAY, _FOR_EVER = np.timedelta64(1, "D"), np.datetime64("2262-01-01")


@dataclass(frozen=True)
class Membership:
    symbol: str
    first: np.datetime64
    after: np.datetime64  # the first day outside


def _find_columns(headers: list[str]) -> dict[str, int]:
    plain = [re.sub(r"[\W_]", "", header.lower()) for header in headers]
    found = {role: [plain.index(name) for name in names.split() if name in plain] for role, names in _HEADERS.items()}
    return {role: places[0] for role, places in found.items() if places}


def _is_dated_list(columns: dict[str, int]) -> bool:
    return "symbol" in columns and ("start" in columns or "date" in columns)


def _find_header(rows: list[list[str]]) -> Header | None:
    for position, row in enumerate(rows):
        if _is_dated_list(_find_columns(row)):
            return Header(row, position + 1, "")
    # Qlib's instrument lists have no header.
    is_qlib = rows and len(rows[0]) == 3 and all(re.match(r"\d{4}", cell.strip()) for cell in rows[0][1:])
    return Header(["symbol", "start", "end"], 0, "") if is_qlib else None


def _reject_headerless(source: str, rows: list[list[str]]) -> DataError:
    return DataError(
        f"{source} is not a dated list of members. Give it the columns symbol, start and end, or symbol and date "
        "with the whole list repeated for each date."
    )


def _parse_days(grid: Grid, at: int, *, may_be_empty: bool = False) -> np.ndarray:
    days = parse_dates(grid, at).wall.astype("datetime64[D]")
    empty = np.array([str(cell or "").strip().lower() in ("", "nan", "none") for cell in grid.columns[at].to_pylist()])
    grid.refuse(at, np.isnat(days) & ~(empty & may_be_empty), "is not a date. Write it as YYYY-MM-DD.")
    return np.where(empty, _FOR_EVER, days)


def _parse_member(cell: object) -> str:
    text = str(cell).strip().removesuffix(".0")
    # Digits that may mean an index or a stock mean the stock here.
    return next((each.symbol for each in parse_symbol(text) if each.kind != "index"), text)


def read_members(path: Path) -> list[Membership]:
    grid = read_file(path, None, HeaderRule(_find_header, _reject_headerless))[0]
    columns = _find_columns(grid.headers)
    if not _is_dated_list(columns):
        raise _reject_headerless(grid.source, [])
    grid = grid.drop_empty(columns["symbol"])
    if not len(grid.rows):
        raise DataError(f"{grid.source} has a header but no members. Add them, or drop --members.")
    symbols = pd.Series(grid.columns[columns["symbol"]].to_pylist(), dtype=object)
    symbols = symbols.map({cell: _parse_member(cell) for cell in symbols.unique()})
    first = _parse_days(grid, columns.get("start", columns.get("date", 0)))
    if "start" not in columns:
        # Each list holds until the next.
        dates = np.append(np.unique(first), _FOR_EVER)
        after = dates[np.searchsorted(dates, first, side="right")]
    elif "end" in columns:
        after = _parse_days(grid, columns["end"], may_be_empty=True) + _ONE_DAY
    elif "out" in columns:
        after = _parse_days(grid, columns["out"], may_be_empty=True)
    else:
        after = np.full(len(first), _FOR_EVER)
    return [Membership(*spell) for spell in zip(symbols, first, after, strict=True)]


def mark_members(
    members: Sequence[Membership] | None, symbols: Sequence[str], stock: np.ndarray, dates: np.ndarray
) -> np.ndarray:
    """Mark the rows whose stock was a member on their date. `stock` is ascending, and indexes `symbols`."""
    is_member, places = np.full(len(dates), members is None), {symbol: place for place, symbol in enumerate(symbols)}
    edges = np.searchsorted(stock, np.arange(len(symbols) + 1))
    for period in members or ():
        if (place := places.get(period.symbol)) is not None:
            rows = slice(edges[place], edges[place + 1])
            is_member[rows] |= (dates[rows] >= period.first) & (dates[rows] < period.after)
    return is_member
