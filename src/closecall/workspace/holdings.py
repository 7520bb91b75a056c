"""`holdings.csv`, as rows of text to edit."""

import hashlib
import math
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from closecall.core.errors import OutputError
from closecall.core.spreadsheet import to_csv
from closecall.data.holdings import Holding, read_holdings
from closecall.workspace import trash
from closecall.workspace.folder import Workspace, write_file

COLUMNS = ("symbol", "name", "shares", "cost", "stop", "target")
Row = Mapping[str, str]


class ConflictError(OutputError):
    """The file has changed since the page read it."""


def _format_row(holding: Holding) -> Row:
    numbers = {name: "" if math.isnan(value := getattr(holding, name)) else f"{value:.12g}" for name in COLUMNS[2:]}
    # The column of markets is not kept, so the code must say it.
    code = f"{holding.code}.HK" if "港" in holding.market and holding.code.isdigit() else holding.code
    return {"symbol": code, "name": holding.name, **numbers, **holding.unreadable}


def read_rows(path: Path) -> list[Row]:
    return [*map(_format_row, read_holdings(str(path)))] if path.exists() else []


def read_version(space: Workspace) -> str:
    return hashlib.sha256(space.holdings.read_bytes()).hexdigest()[:16] if space.holdings.exists() else ""


def _format_table(rows: Sequence[Row]) -> bytes:
    cells = [[row.get(name, "").strip() for name in COLUMNS] for row in rows]
    return to_csv(pd.DataFrame([row for row in cells if any(row)], columns=COLUMNS))


def save_rows(space: Workspace, rows: Sequence[Row], version: str | None = None, *, is_kept: bool = False) -> str:
    """Write over the file's `version`. The old file goes to the trash if it `is_kept`, or was written elsewhere."""
    with space.lock():
        if version not in (None, present := read_version(space)):
            raise ConflictError("The holdings were changed in another tab or program. Reload the page to see them.")
        mark = space.private / "holdings.version"
        is_ours = mark.exists() and mark.read_text() == present
        entry = (
            trash.discard(space, space.holdings.name, [space.holdings], is_copy=True)
            if present and (is_kept or not is_ours)
            else None
        )
        write_file(space.holdings, _format_table(rows))
        write_file(mark, read_version(space).encode())
    return entry.id if entry else ""
