"""Limits on input, far above real use. Each is checked before the work that it guards."""

import zipfile

from closecall.core.errors import DataError

MAX_BYTES = 2**30
MAX_COLUMNS = 5_000
MAX_CELLS = 150_000_000
# Workbook cells pass through Python objects, which take far more memory than columns do.
MAX_SHEET_CELLS = 20_000_000
# A header must come within this many lines of the top.
HEADER_ROWS = 50
LONGEST_LINE = 100_000
# Rows of text with too many or too few cells.
MOST_RAGGED = 200_000


def check_bytes(source: str, size: int) -> None:
    if size > MAX_BYTES:
        raise DataError(
            f"{source} is over the limit of {MAX_BYTES // 2**20:,} MB for one file, packed or unpacked. "
            "Split it into a folder with one file for each symbol, or export fewer dates."
        )


def check_shape(source: str, rows: int, columns: int, *, sheet: bool = False) -> None:
    if columns > MAX_COLUMNS:
        raise DataError(
            f"{source} has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. Delete those that you do not need."
        )
    limit = MAX_SHEET_CELLS if sheet else MAX_CELLS
    if rows * columns > limit:
        raise DataError(
            f"{source} has {rows:,} rows of {columns:,} columns, and the limit is {limit:,} cells. "
            "Delete any stray cells, or split it into a folder with one file for each symbol."
        )


def read_entry(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    """Unpack no more than the size that the entry states. `ZipFile.read` unpacks first and cuts afterwards."""
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise zipfile.BadZipFile(f"{entry.filename} is packed by another method than Deflate")
    with archive.open(entry) as file:
        return file.read(entry.file_size or 1)
