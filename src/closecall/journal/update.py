"""One run's turn at the journal, in a `locked` folder."""

import hashlib
from dataclasses import replace
from datetime import date
from pathlib import Path

import pandas as pd

from closecall.core.errors import DataError, OutputError
from closecall.core.files import FileInUseError, write_folder
from closecall.data.bars import Bars
from closecall.evaluation.predictions import COLUMNS
from closecall.journal.book import NAME, Book, typed
from closecall.journal.edited import read_edited
from closecall.journal.entries import new_lines, settled
from closecall.journal.kept import Kept, keep, keep_aside, read_kept
from closecall.journal.merging import merged, with_spare


def update(folder: Path, outlook: pd.DataFrame, stocks: list[Bars]) -> tuple[pd.DataFrame, OutputError | None]:
    """Enter and settle. Gives the journal's table, and the reason if `journal.csv` had to stay as it was."""
    kept, problem = read_kept(folder), None
    try:
        book = _taken_in(folder / NAME, kept, [bars.symbol for bars in stocks])
    except OutputError as error:
        book, problem = kept.book, error
    table = book.table
    for spare in kept.spare:
        table = with_spare(table, spare)
    new = new_lines(table, outlook, stocks)
    book = replace(book, table=settled(typed(pd.concat([table, new], ignore_index=True)), stocks))
    if problem and kept.book.table.empty:
        # The unread file may have these very forecasts, issued earlier, and then those must stand.
        keep_aside(folder, new)
        return book.table, problem
    content = book.csv()
    keep(folder, book, _digest(content), new)
    try:
        if not problem:
            write_folder(folder, {NAME: content})
    except FileInUseError as error:
        problem = error
    return book.table, problem


def known_at(table: pd.DataFrame, frequency: str, end: date | None) -> pd.DataFrame:
    """The lines of one frequency, without the forecasts and outcomes that came after the day `end`."""
    table = table[table["frequency"] == frequency]
    if end:
        later = pd.Timestamp(end) + pd.Timedelta(days=1)
        known = table["settled_on"].fillna(table["target_date"]) < later
        table = table.assign(actual=table["actual"].where(known))[table["as_of"] < later]
    return table[list(COLUMNS)].reset_index(drop=True)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _taken_in(path: Path, kept: Kept, symbols: list[str]) -> Book:
    try:
        content = path.read_bytes() if path.exists() else b""
    except OSError as error:
        raise OutputError(
            f"Cannot read {path}: {error.strerror or error}. Close any program that has it open."
        ) from error
    if not content or content.isspace() or _digest(content) == kept.digest:
        return kept.book
    try:
        return merged(kept.book.table, read_edited(content, str(path), kept.book.table, symbols), str(path))
    except DataError as error:
        rebuilt = "have it written again" if len(kept.book.table) else "start a new one"
        raise OutputError(f"{error} The file is left as it is: mend it, or move it away to {rebuilt}.") from error
