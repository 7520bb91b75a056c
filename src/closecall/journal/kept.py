"""The hidden copy of the journal, which outlasts whatever happens to `journal.csv`."""

import json
import uuid
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from closecall.core.errors import OutputError
from closecall.core.files import write_atomically, writing_to
from closecall.journal.book import TYPES, Book, typed

FOLDER, FORMAT = ".journal", 1
_WHOLE, _SPARE = "all.parquet", "new-*.parquet"


@dataclass(frozen=True)
class Kept:
    book: Book
    # Of the journal.csv that was written from it. Any other has been changed since.
    digest: str = ""
    # Lines that were set aside, oldest first.
    spare: tuple[pd.DataFrame, ...] = ()


def read_kept(folder: Path) -> Kept:
    spare = sorted((folder / FOLDER).glob(_SPARE), key=lambda path: path.stat().st_mtime)
    whole = _read(folder / FOLDER / _WHOLE) if (folder / FOLDER / _WHOLE).exists() else Kept(Book())
    return Kept(whole.book, whole.digest, tuple(_read(path).book.table for path in spare))


def keep(folder: Path, book: Book, digest: str, new: pd.DataFrame) -> None:
    """Where there is no room for the whole book, there may be for the evening's `new` lines."""
    inner = folder / FOLDER
    with writing_to(inner):
        inner.mkdir(exist_ok=True)
        for leftover in inner.glob(".*.tmp"):
            leftover.unlink()
        try:
            write_atomically({inner / _WHOLE: _packed(book, digest)})
        except OutputError:
            keep_aside(folder, new)
            raise
        for path in inner.glob(_SPARE):
            path.unlink()


def keep_aside(folder: Path, new: pd.DataFrame) -> None:
    """Keep only these lines, for a later run to enter."""
    if len(new):
        with writing_to(folder / FOLDER):
            (folder / FOLDER).mkdir(exist_ok=True)
        write_atomically({folder / FOLDER / _SPARE.replace("*", uuid.uuid4().hex[:8]): _packed(Book(new), "")})


def _packed(book: Book, digest: str) -> bytes:
    about = json.dumps({"format": FORMAT, "digest": digest, "remarks": book.remarks})
    table = pa.Table.from_pandas(book.table, preserve_index=False, nthreads=1)
    repeating = [name for name in book.table if TYPES.get(name) != "float64"]
    sink = pa.BufferOutputStream()
    pq.write_table(
        table.replace_schema_metadata({"closecall": about}),
        sink,
        use_dictionary=repeating,
        compression="none",
        write_statistics=False,
        write_page_checksum=True,
    )
    return sink.getvalue().to_pybytes()


def _read(path: Path) -> Kept:
    with writing_to(path):
        content = path.read_bytes()
    try:
        file = pq.ParquetFile(pa.BufferReader(content), page_checksum_verification=True)
        about = json.loads(file.schema_arrow.metadata[b"closecall"])
        if about["format"] != FORMAT:
            raise OutputError(
                f"{path} has format {about['format']!r}, and this closecall reads {FORMAT}. Upgrade closecall."
            )
        table = file.read(use_threads=False).to_pandas(types_mapper={pa.bool_(): pd.BooleanDtype()}.get)
        return Kept(Book(typed(table), about["remarks"]), about["digest"])
    except (OSError, KeyError, TypeError, ValueError, pa.ArrowException):
        # journal.csv has the same lines, so the copy starts again from that.
        with writing_to(path):
            path.replace(path.with_name(f"{path.stem}.{uuid.uuid4().hex[:8]}.damaged"))
        return Kept(Book())
