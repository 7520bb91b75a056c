"""Reading a table of posts, with every row kept."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from closecall.core.errors import DataError, reject_name
from closecall.data.factors.names import DATES, REPLIES, VIEWS, find_role
from closecall.data.factors.posts import find_text_columns, read_labels, read_texts
from closecall.data.factors.stamps import find_date_columns
from closecall.data.grid import Grid, factorize_texts
from closecall.data.parsing.headers import Header, HeaderRule
from closecall.data.parsing.numbers import parse_numbers
from closecall.data.readers.files import read_file
from closecall.data.readers.frames import read_frame


@dataclass(frozen=True)
class Posts:
    grid: Grid
    texts: pa.Array
    # These are NaN or NaT where the table gives none.
    labels: np.ndarray
    moments: np.ndarray
    # Empty without a column of them.
    symbols: pd.Categorical
    # The views and the replies, where the table has them.
    attention: dict[str, np.ndarray]


def _reject_textless(source: str, rows: list[list[str]]) -> DataError:
    return DataError(
        f"{source} has no column of text; it begins {', '.join(rows[0] if rows else [])[:80]!r}. "
        "Head the column 标题 or text, or name it with --text."
    )


def _read_grid(source: Any, text: str | None) -> Grid:
    def is_text_header(cell: str) -> bool:
        return cell == text if text else find_role(cell) == "text"

    def find_header(rows: list[list[str]]) -> Header | None:
        rows = [[cell.strip() for cell in row] for row in rows]
        return next((Header(row, at + 1, "") for at, row in enumerate(rows) if any(map(is_text_header, row))), None)

    if isinstance(source, list | tuple | pd.Series):
        source = pd.DataFrame({text or "text": pd.Series(list(source), dtype="str")})
    if isinstance(source, pd.DataFrame):
        return read_frame(source, "The table of posts")
    if not isinstance(source, str) or not source:
        raise DataError(f"Cannot read posts from {source!r:.40}. Give a path or a DataFrame.")
    return read_file(Path(source), None, HeaderRule(find_header, _reject_textless, is_prose=True))[0]


def _read_moments(grid: Grid) -> np.ndarray:
    if not any(find_role(header) in (*DATES, "moment") for header in grid.headers):
        return np.full(len(grid.rows), np.datetime64("NaT", "s"))
    published, described = find_date_columns(grid)
    return next(column for column in (*published, described) if column).stamps.wall


def read_posts(source: Any, text: str | None) -> Posts:
    grid = _read_grid(source, text)
    if text and text not in grid.headers:
        raise reject_name("column", text, grid.headers)
    if not len(grid.rows):
        raise DataError(f"{grid.source} is empty. Export it again.")
    if not (places := [grid.headers.index(text)] if text else find_text_columns(grid)):
        raise _reject_textless(grid.source, [grid.headers])
    attention, roles = dict[str, np.ndarray](), [*map(find_role, grid.headers)]
    for name, words in (("views", VIEWS), ("replies", REPLIES)):
        for at in (at for at, header in enumerate(grid.headers) if re.search(words, header, re.I) and at not in places):
            if np.isfinite(counts := parse_numbers(grid.columns[at], ".")[0]).any():
                attention.setdefault(name, counts)
    codes, stocks = factorize_texts(
        grid.columns[roles.index("symbol")] if "symbol" in roles else pa.nulls(len(grid.rows))
    )
    labels = found[1] if (found := read_labels(grid)) else np.full(len(grid.rows), np.nan)
    symbols = pd.Categorical.from_codes(stocks, codes.to_pylist())
    return Posts(grid, read_texts(grid, places), labels, _read_moments(grid), symbols, attention)
