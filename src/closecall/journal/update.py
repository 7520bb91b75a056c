"""One run's turn at the journal."""

import hashlib
from dataclasses import replace
from datetime import date
from pathlib import Path

import pandas as pd

from closecall.core.errors import DataError, OutputError
from closecall.core.files import FileInUseError, lock_folder, write_folder
from closecall.data.bars import Bars
from closecall.evaluation.predictions import COLUMNS
from closecall.journal.csv_import import import_csv
from closecall.journal.entries import find_new_entries, mark_superseded
from closecall.journal.merge import add_pending, merge
from closecall.journal.settlement import settle
from closecall.journal.store import Stored, read_store, write_pending, write_store
from closecall.journal.table import NAME, Journal, cast_columns


def update_journal(folder: Path, issued: pd.DataFrame, stocks: list[Bars]) -> tuple[pd.DataFrame, OutputError | None]:
    """Enter and settle. Return the journal's table, and the reason if `journal.csv` had to stay as it was."""
    with lock_folder(folder):
        return _update(folder, issued, stocks)


def _update(folder: Path, issued: pd.DataFrame, stocks: list[Bars]) -> tuple[pd.DataFrame, OutputError | None]:
    stored, problem = read_store(folder), None
    try:
        journal = _import_edits(folder / NAME, stored, [bars.symbol for bars in stocks])
    except OutputError as error:
        journal, problem = stored.journal, error
    table = journal.table
    for pending in stored.pending:
        table = add_pending(table, pending)
    new = find_new_entries(table, issued, stocks)
    table = mark_superseded(cast_columns(pd.concat([table, new], ignore_index=True)))
    journal = replace(journal, table=settle(table, stocks))
    if problem and stored.journal.table.empty:
        # The unread file may have these very forecasts, issued earlier, and then those must stand.
        write_pending(folder, new)
        return journal.table, problem
    content = journal.to_csv()
    write_store(folder, journal, _hash(content), new)
    try:
        if not problem:
            write_folder(folder, {NAME: content})
    except FileInUseError as error:
        problem = error
    return journal.table, problem


def select_known(table: pd.DataFrame, frequency: str, end: date | None) -> pd.DataFrame:
    """Return the standing entries of one frequency, without what came after the day `end`."""
    table = table[(table["frequency"] == frequency) & ~table["superseded"]]
    if end:
        later = pd.Timestamp(end) + pd.Timedelta(days=1)
        known = table["settled_on"].fillna(table["target_date"]) < later
        table = table.assign(actual=table["actual"].where(known))[table["as_of"] < later]
    return table[list(COLUMNS)].reset_index(drop=True)


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _import_edits(path: Path, stored: Stored, symbols: list[str]) -> Journal:
    try:
        content = path.read_bytes() if path.exists() else b""
    except OSError as error:
        raise OutputError(
            f"Cannot read {path}: {error.strerror or error}. Close any program that has it open."
        ) from error
    if not content or content.isspace() or _hash(content) == stored.digest:
        return stored.journal
    try:
        return merge(stored.journal.table, import_csv(content, str(path), stored.journal.table, symbols), str(path))
    except DataError as error:
        rebuilt = "have it written again" if len(stored.journal.table) else "start a new one"
        raise OutputError(f"{error} The file is left as it is: mend it, or move it away to {rebuilt}.") from error
