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
from closecall.journal.table import TYPES, Journal, cast_columns

FOLDER, FORMAT = ".journal", 2
_WHOLE, _PENDING = "all.parquet", "new-*.parquet"


@dataclass(frozen=True)
class Stored:
    journal: Journal
    # Of the journal.csv that was written from it. Any other has been changed since.
    digest: str = ""
    # Lines that were set aside, oldest first.
    pending: tuple[pd.DataFrame, ...] = ()


def read_store(folder: Path) -> Stored:
    pending = sorted((folder / FOLDER).glob(_PENDING), key=lambda path: path.stat().st_mtime)
    whole = _read(folder / FOLDER / _WHOLE) if (folder / FOLDER / _WHOLE).exists() else Stored(Journal())
    return Stored(whole.journal, whole.digest, tuple(_read(path).journal.table for path in pending))


def write_store(folder: Path, journal: Journal, digest: str, new: pd.DataFrame) -> None:
    """Where there is no room for the whole journal, there may be for the evening's `new` entries."""
    inner = folder / FOLDER
    with writing_to(inner):
        inner.mkdir(exist_ok=True)
        for leftover in inner.glob(".*.tmp"):
            leftover.unlink()
        try:
            write_atomically({inner / _WHOLE: _pack(journal, digest)})
        except OutputError:
            write_pending(folder, new)
            raise
        for path in inner.glob(_PENDING):
            path.unlink()


def write_pending(folder: Path, new: pd.DataFrame) -> None:
    """Keep only these entries, for a later run to enter."""
    if len(new):
        with writing_to(folder / FOLDER):
            (folder / FOLDER).mkdir(exist_ok=True)
        write_atomically({folder / FOLDER / _PENDING.replace("*", uuid.uuid4().hex[:8]): _pack(Journal(new), "")})


def _pack(journal: Journal, digest: str) -> bytes:
    about = json.dumps({"format": FORMAT, "digest": digest, "remarks": journal.remarks})
    table = pa.Table.from_pandas(journal.table, preserve_index=False, nthreads=1)
    repeating = [name for name in journal.table if TYPES.get(name) != "float64"]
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


def _read(path: Path) -> Stored:
    with writing_to(path):
        content = path.read_bytes()
    try:
        file = pq.ParquetFile(pa.BufferReader(content), page_checksum_verification=True)
        about = json.loads(file.schema_arrow.metadata[b"closecall"])
        if about["format"] not in range(1, FORMAT + 1):
            raise OutputError(
                f"{path} has format {about['format']!r}, and this closecall reads up to {FORMAT}. Upgrade closecall."
            )
        table = file.read(use_threads=False).to_pandas(types_mapper={pa.bool_(): pd.BooleanDtype()}.get)
        # Format 1 lacks `settled_close` and `superseded`, which start empty.
        return Stored(Journal(cast_columns(table), about["remarks"]), about["digest"])
    except (OSError, KeyError, TypeError, ValueError, pa.ArrowException):
        # journal.csv has the same entries, so the copy starts again from that.
        with writing_to(path):
            path.replace(path.with_name(f"{path.stem}.{uuid.uuid4().hex[:8]}.damaged"))
        return Stored(Journal())
