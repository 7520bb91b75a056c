"""Finding the header among a table's first rows."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from closecall.core.errors import DataError, HeaderError
from closecall.data.parsing.columns import CLOSES, is_header, parse_header

# Tongdaxin can leave its header out. It then writes these columns, with 时间 second in a file of minute bars.
_TONGDAXIN = ["日期", "开盘", "最高", "最低", "收盘", "成交量", "成交额"]
_METATRADER = ["date", "time", "open", "high", "low", "close", "tickvol"]
_BINANCE = ["open_time", "open", "high", "low", "close", "volume", "close_time", "quote_volume", "trades"]
_BINANCE += ["taker_buy_volume", "taker_buy_quote_volume", "ignore"]
_CLOCK = r"\d\d:\d\d(:\d\d)?"
_DATE = re.compile(r"\d{8}|\d{1,4}([-/.])\d{1,2}\1\d{1,4}")
_NUMBER = re.compile(r"-?\d+(\.\d+)?")


@dataclass(frozen=True)
class Header:
    names: list[str]
    # The number of rows above the first row of bars.
    height: int
    title: str
    # The symbol over each column, in yfinance's layout.
    tickers: list[str] | None = None
    # Whether the file has no header, so that the names are its vendor's usual ones.
    assumed: bool = False


@dataclass(frozen=True)
class HeaderRule:
    """How a kind of table's header is found among its first rows, and the error for a source without one."""

    find: Callable[[list[list[str]]], Header | None]
    reject: Callable[[str, list[list[str]]], DataError]
    # Whether it may be one column of sentences, which no separator parts.
    is_prose: bool = False


def find_header(rows: list[list[str]]) -> Header | None:
    rows = [[cell.strip() for cell in row] for row in rows]
    for position, row in enumerate(rows):
        if stacked := _find_stacked(rows, position):
            return stacked
        if is_header(row):
            # Of a title such as "Date,Price list" and the header under it, the header names more.
            below = rows[position + 1] if position + 1 < len(rows) else []
            if is_header(below) and _count_known(below) > _count_known(row):
                continue
            return Header(row, position + 1, _join_title(rows[:position]))
        if position <= 2 and (names := _assume_names(row)):
            if position and sum(map(bool, rows[position - 1])) >= len(names) - 1:
                return None  # A header with other names, which may well mean other columns.
            return Header(names, position, _join_title(rows[:position]), assumed=True)
    return None


def _reject_headerless(source: str, rows: list[list[str]]) -> DataError:
    first = next((", ".join(row) for row in rows if "".join(row).strip()), None)
    if first is None:
        return DataError(f"{source} is empty. Export the prices again.")
    return HeaderError(
        f"{source} has no header that names a date and a close; it begins {first[:80]!r}. "
        "Put a row such as date,open,high,low,close,volume above the bars, and save the file as 'CSV UTF-8'. "
        'Or number its columns, as in --columns "date=1,close=5".'
    )


PRICE_HEADER = HeaderRule(find_header, _reject_headerless)


def _count_known(row: list[str]) -> int:
    return sum(parse_header(cell).role not in (None, "unnamed") for cell in row)


def _join_title(rows: list[list[str]]) -> str:
    return "\n".join(line for row in rows if (line := " ".join(row).strip()))


def _find_stacked(rows: list[list[str]], position: int) -> Header | None:
    pair = rows[position : position + 2]
    if len(pair) < 2 or len(pair[0]) < 2 or len(pair[0]) != len(pair[1]):
        return None
    for fields, tickers in (pair, pair[::-1]):
        closes = any(parse_header(cell).role in CLOSES for cell in fields[1:])
        below = rows[position + 2] if position + 2 < len(rows) else [""]
        # The index's name has a third row to itself.
        names_index = bool(below) and parse_header(below[0]).role in ("date", "time")
        date_row = names_index and not re.search(r"\d", "".join(below))
        if closes and tickers[1] and (tickers[0].lower() == "ticker" or (date_row and not is_header(below))):
            names, over = _fill_merged(fields[1:], tickers[1:]), _fill_merged(tickers[1:], fields[1:])
            return Header(["Date", *names], position + 2 + date_row, _join_title(rows[:position]), ["", *over])
    return None


def _fill_merged(cells: list[str], other_row: list[str]) -> list[str]:
    """A merged cell of a workbook has its text in the first of its columns only."""
    filled = cells[:1]
    for cell, other in zip(cells[1:], other_row[1:], strict=True):
        filled.append(cell or (filled[-1] if other else ""))
    return filled


def _assume_names(row: list[str]) -> list[str] | None:
    """Tongdaxin, MetaTrader and Binance write files without a header, each in a shape of its own."""
    cells = row[:-1] if row and not row[-1] else row
    if len(cells) == len(_BINANCE) and all(re.fullmatch(r"\d{13}(\d{3})?", cells[at]) for at in (0, 6)):
        return _BINANCE
    if len(cells) > 5 and re.match(rf"\d{{4}}\.\d\d\.\d\d[, ]{_CLOCK}(,[\d.]+){{5}}", ",".join(cells)):
        names = _METATRADER if " " not in cells[0] else ["date", *_METATRADER[2:]]
        return names + [""] * (len(cells) - len(names))
    if len(cells) not in (7, 8) or not _DATE.fullmatch(cells[0]) or not all(map(_NUMBER.fullmatch, cells[-6:])):
        return None
    if len(cells) == 7:
        return _TONGDAXIN
    return ["日期", "时间", *_TONGDAXIN[1:]] if re.fullmatch(r"\d?\d:?\d\d", cells[1]) else None
