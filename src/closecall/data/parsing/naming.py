"""Headers that the table of names does not settle: those that the user names, and those of wide tables."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from closecall.core.errors import DataError
from closecall.data.grid import Grid
from closecall.data.parsing.columns import CLOSES, ROLE_NAMES, parse_header
from closecall.data.parsing.guesses import guess_roles
from closecall.data.parsing.headers import PRICE_HEADER, Header, HeaderRule
from closecall.data.parsing.numbers import parse_numbers
from closecall.data.parsing.symbols import parse_file_name

_JOINED = re.compile(r"(.+)[._ ]([^._ ]+)")
# Tickers that are also the names of columns.
_ALSO_TICKERS = ("C", "H", "L", "O", "V", "LOW", "OPEN", "MAX", "ID", "AMT", "PER", "KL", "MIN", "TURN")


def _count_figures(row: list[str]) -> int:
    return sum(cell.strip(' "')[:1].isdigit() for cell in row)


def find_any_header(rows: list[list[str]]) -> Header | None:
    """Take the row that stands over the first row of figures. It has words, or else codes after a word for the date."""
    for place, (row, below) in enumerate(pairwise(rows)):
        names = [cell.strip() for cell in row]
        is_named = names and (not _count_figures(row) or parse_header(names[0]).role in ("date", "time", "unnamed"))
        if is_named and len(row) == len(below) > 1 and _count_figures(below) > 1:
            return Header(names, place + 1, "\n".join(map(" ".join, rows[:place])))
    return None


ANY_HEADER = HeaderRule(find_any_header, PRICE_HEADER.reject)


@dataclass(frozen=True)
class Naming:
    """By role, a header or a column's number, as the user gives them."""

    columns: Mapping[str, str] = field(default_factory=dict)
    # Among many files, one that has none of these headers is read as usual.
    is_shared: bool = False

    def find_header(self, rows: list[list[str]]) -> Header | None:
        """A file without a header gets its columns' numbers for one."""
        wanted = {*self.columns.values()}
        for place, row in enumerate(rows):
            if wanted <= {*(names := [cell.strip() for cell in row])}:
                return Header(names, place + 1, "\n".join(map(" ".join, rows[:place])))
        if all(map(str.isdigit, wanted)) and rows and _count_figures(rows[0]) > 1:
            return Header([str(number + 1) for number in range(len(rows[0]))], 0, "")
        return PRICE_HEADER.find(rows)

    def rename(self, grid: Grid) -> Grid:
        places = {header.casefold(): at for at, header in enumerate(grid.headers)}
        places = {str(at + 1): at for at in range(len(grid.headers))} | places
        found = {places[name.casefold()]: role for role, name in self.columns.items() if name.casefold() in places}
        if not found and self.is_shared:
            return grid
        if missing := [name for name in self.columns.values() if name.casefold() not in places]:
            listed = ", ".join(header[:30] for header in grid.headers[:20])
            raise DataError(
                f"{grid.source} has no column {missing[0]!r}; its columns are: {listed}. Correct --columns."
            )
        # Another column that claims a named role would outrank it, or contradict it.
        taken = {
            *found.values(),
            *(CLOSES if "close" in found.values() and "adjusted_close" not in self.columns else ()),
        }
        kept = [at for at, header in enumerate(grid.headers) if at in found or parse_header(header).role not in taken]
        is_numbered = [header.isdigit() for header in grid.headers]
        headers = [ROLE_NAMES[found[at]] if at in found else "" if is_numbered[at] else grid.headers[at] for at in kept]
        return replace(grid.select(kept), headers=headers, assumed=False)


def _split_joined(header: str) -> tuple[str, str] | None:
    """Return the ticker and the field of a header such as AAPL.Close or Close_AAPL."""
    for text, order in ((header, 1), (header[::-1], -1)):
        if parts := _JOINED.fullmatch(text):
            ticker, name = (part[::order] for part in parts.groups())
            if parse_header(name).role and parse_file_name(ticker):
                return ticker, name
    return None


def _read_symbols(grid: Grid, places: list[int]) -> dict[int, str]:
    """Return each header's symbol, or nothing if a column of numbers has none. Remarks may stand among them."""
    found = {at: parse_file_name(grid.headers[at]) for at in places}
    if any(np.isfinite(parse_numbers(grid.columns[at], ".")[0]).any() for at in places if not found[at]):
        return {}
    return {at: own[0].symbol if len(own) == 1 else own[0].code for at, own in found.items() if own}


def spread_wide(grid: Grid) -> Grid:
    """Give each column its ticker, if the headers are symbols that each hold closes, or symbols joined to names."""
    roles = [parse_header(header).role for header in grid.headers]
    others = [at for at, role in enumerate(roles) if role not in ("date", "time", "unnamed", "unused")]
    unknown = [at for at in others if roles[at] is None]
    if grid.tickers or 2 * len(unknown) <= len(others):
        return grid
    headers, tickers = list(grid.headers), [""] * len(roles)
    if all(at in unknown or headers[at] in _ALSO_TICKERS for at in others):
        joined = {at: _split_joined(headers[at]) for at in others}
        if any(parts and parse_header(parts[1]).role in CLOSES for parts in joined.values()):
            for at, parts in joined.items():
                tickers[at], headers[at] = parts or ("", headers[at])
        elif (symbols := _read_symbols(grid, others)) and "high" not in guess_roles(grid):
            for at, symbol in symbols.items():
                tickers[at], headers[at] = symbol, "close"
    return replace(grid, headers=headers, tickers=tickers) if any(tickers) else grid
