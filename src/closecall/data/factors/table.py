"""From a grid of cells to dated columns of numbers."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from closecall.core.errors import DataError
from closecall.data.factors.names import find_role
from closecall.data.factors.stamps import FLOOR, DateColumn, find_date_columns, holds_dates
from closecall.data.grid import Grid
from closecall.data.parsing.numbers import NOT_A_NUMBER, detect_decimal_mark, parse_numbers
from closecall.data.parsing.rows import NOT_A_DATE, are_figures, are_meant_as_dates, find_totals, group_by_symbol
from closecall.data.parsing.symbols import parse_symbol

# Tushare's consolidated statements, as first filed and as restated. Its other types are other figures.
_CONSOLIDATED = (1, 4, 5)


@dataclass(frozen=True)
class FactorTable:
    """The dated rows of a factor table."""

    grid: Grid
    published: list[DateColumn]
    described: DateColumn | None
    columns: dict[int, np.ndarray]  # by position in the grid
    symbols: tuple[str, ...]
    stock: np.ndarray
    # Rows that a vendor marks as later corrections, without saying when they were made.
    corrected: np.ndarray
    # Whether its text has shown that each row is a post.
    is_posts: bool = False

    @property
    def dates(self) -> list[DateColumn]:
        return [*self.published, *filter(None, [self.described])]

    def take(self, rows: np.ndarray) -> "FactorTable":
        """The grid keeps its headers and row numbers only."""
        return replace(
            self,
            grid=replace(self.grid, columns=[], rows=self.grid.rows[rows]),
            published=[column.take(rows) for column in self.published],
            described=self.described and self.described.take(rows),
            columns={at: values[rows] for at, values in self.columns.items()},
            stock=self.stock[rows],
            corrected=self.corrected[rows],
        )


def read_table(grid: Grid) -> FactorTable:
    if all(column.null_count == len(column) for column in grid.columns):
        raise DataError(f"{grid.source} has a header but no rows. Export it again, with a wider range of dates.")
    published, described = find_date_columns(grid)
    dates = [*published, *filter(None, [described])]
    roles = [find_role(header) for header in grid.headers]
    places = [
        at
        for at, role in enumerate(roles)
        if role in (None, "counter", "text") or (role == "moment" and not holds_dates(grid, at))
        if all(at != column.at for column in dates)
    ]
    dated = np.any([column.dated for column in dates if column.role != FLOOR], axis=0) & ~find_totals(grid)
    for column in (column for column in dates if column.role != FLOOR):
        _check_dates(grid, column, dated, places)
    rows = np.flatnonzero(dated)
    if "statement" in roles:
        consolidated = np.isin(parse_numbers(grid.columns[roles.index("statement")], ".")[0][rows], _CONSOLIDATED)
        rows = rows[consolidated] if consolidated.any() else rows
    grid = grid.take(rows)
    revisions = parse_numbers(grid.columns[roles.index("revision")], ".")[0] if "revision" in roles else 0 * rows
    return FactorTable(
        grid,
        [column.take(rows) for column in published],
        described and described.take(rows),
        _parse_columns(grid, places),
        *_number_stocks(grid, roles.index("symbol") if "symbol" in roles else None),
        revisions > 0,
    )


def _check_dates(grid: Grid, column: DateColumn, dated: np.ndarray, places: list[int]) -> None:
    """Notes and totals may stand above and below the dated rows. Any other row with figures needs its date."""
    positions, inside = np.flatnonzero(~column.dated & ~find_totals(grid)), np.flatnonzero(dated)
    if not len(positions) or not len(inside):
        return
    undated = grid.take(positions)
    valued = [at for at in places if find_role(grid.headers[at]) is None or len(places) < 3]
    figures = np.any([are_figures(undated.columns[at]) for at in valued], axis=0)
    among_dated = ~dated[positions] & (positions > inside[0]) & (positions < inside[-1])
    undated.refuse(column.at, figures & (are_meant_as_dates(undated.columns[column.at]) | among_dated), NOT_A_DATE)


def _parse_columns(grid: Grid, places: list[int]) -> dict[int, np.ndarray]:
    # Prose has commas too, and must have no say in the decimal mark.
    figures = [at for at in places if _is_numeric(grid.columns[at].drop_null()[:200])]
    mark, columns = detect_decimal_mark(grid, figures, []) if figures else ".", {}
    for at in figures:
        values, wrong = parse_numbers(grid.columns[at], mark)
        grid.refuse(at, wrong, NOT_A_NUMBER)
        counts_rows = find_role(grid.headers[at]) == "counter" and not (values % 1 > 0).any()
        if np.isfinite(values).any() and not (counts_rows and (len(figures) > 1 or (abs(np.diff(values)) == 1).all())):
            columns[at] = values
    if not columns:
        raise DataError(
            f"{grid.source} has dates but no column of numbers; its columns are: "
            f"{', '.join(header[:30] for header in grid.headers[:20])}. Add the values, or a score for each post."
        )
    return columns


def _is_numeric(cells: pa.Array) -> bool:
    return any(
        np.isfinite(values).sum() >= wrong.sum() for values, wrong in (parse_numbers(cells, m) for m in (".", ","))
    )


def _number_stocks(grid: Grid, at: int | None) -> tuple[tuple[str, ...], np.ndarray]:
    stock = np.zeros(len(grid.rows), int)
    groups = group_by_symbol(grid, at) if at is not None else {"": stock}
    # Of the index and the stock that share a code, it is the stock that files accounts.
    found = {code: options[-1] for code in groups if (options := parse_symbol(code))}
    if len(groups) == 1 and all(instrument.kind == "index" for instrument in found.values()):
        return (), stock  # One index's figures, or a vendor's code for the series.
    symbols: dict[str, int] = {}
    for code, rows in groups.items():
        stock[rows] = symbols.setdefault(found[code].symbol if code in found else code, len(symbols))
    return tuple(symbols), stock
