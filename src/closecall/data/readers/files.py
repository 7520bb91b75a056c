"""Opening files and listing folders. A file's first bytes say what it is, because vendors' extensions mislead."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa

from closecall.core.errors import DataError
from closecall.core.files import escape_file_name, list_written
from closecall.data.grid import Grid
from closecall.data.parsing.headers import PRICE_HEADER, HeaderRule
from closecall.data.parsing.symbols import parse_file_name, parse_symbol
from closecall.data.readers import limits, tongdaxin
from closecall.data.readers.excel import read_workbook
from closecall.data.readers.frames import read_parquet
from closecall.data.readers.text import read_text

SUFFIXES: tuple[str, ...] = (".csv", ".tsv", ".txt", ".xls", ".xlsx", ".xlsm", ".xlsb", ".ods", ".parquet", ".pq")
SUFFIXES += (".json", ".jsonl", *tongdaxin.SUFFIXES)
_SMALL_MEGABYTES = 32


def is_price_file(path: Path) -> bool:
    """Go by the name alone."""
    return bool(_split_name(path)[1]) and not path.name.startswith((".", "~$"))


def list_price_files(folder: Path) -> list[Path]:
    try:
        ours = list_written(folder)
        paths = [
            path
            for path in sorted(folder.iterdir())
            if is_price_file(path) and path.name not in ours
            if not path.is_dir()
        ]
    except OSError as error:
        raise DataError(f"Cannot read {folder}: {error.strerror or error}. Check its permissions.") from error
    if not paths:
        raise DataError(f"{folder} holds no price files. Give a file, or a folder of {', '.join(SUFFIXES)} files.")
    return paths


def read_file(path: Path, symbol: str | None, rule: HeaderRule = PRICE_HEADER) -> list[Grid]:
    source, content = escape_file_name(str(path)), _read_content(path)
    stem, suffix = _split_name(path)
    if not content or content.isspace():
        raise DataError(f"{source} is empty. Export it again.")
    if suffix in tongdaxin.SUFFIXES:
        instruments = parse_file_name(stem) or (parse_symbol(symbol) if symbol else [])
        grids = [tongdaxin.read_tongdaxin(content, source, suffix, instruments)]
    elif content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        grids = read_workbook(content, source, rule)
    elif content.startswith(b"PAR1"):
        grids = [read_parquet(content, source)]
    else:
        grids = [read_text(content, source, rule)]
    return [replace(grid, stem=escape_file_name(stem)) for grid in grids]


def _split_name(path: Path) -> tuple[str, str]:
    unpacked = Path(path.stem) if path.suffix.lower() == ".gz" else path
    suffix = unpacked.suffix.lower()
    return (unpacked.stem, suffix) if suffix in SUFFIXES else (unpacked.name, "")


def _read_content(path: Path) -> bytes:
    try:
        limits.check_bytes(str(path), path.stat().st_size)
        with path.open("rb") as file:
            content = b"".join(_read_blocks(file, path))
    except FileNotFoundError as error:
        raise DataError(f"{path} does not exist. Check the name and the folder.") from error
    except OSError as error:
        raise DataError(
            f"Cannot read {path}: {error.strerror or error}. "
            "Close any program that has it open, and check its permissions."
        ) from error
    return _unpack(content, path) if content.startswith(b"\x1f\x8b\x08") else content


def _unpack(content: bytes, path: Path) -> bytes:
    def read_blocks() -> Iterator[bytes]:
        return _read_blocks(pa.CompressedInputStream(pa.BufferReader(content), "gzip"), path)

    try:
        if len(first := list(islice(read_blocks(), _SMALL_MEGABYTES))) < _SMALL_MEGABYTES:
            return b"".join(first)
        # gzip does not state its size reliably, so a large file is measured before any of it is kept.
        deque(read_blocks(), maxlen=0)
        return b"".join(read_blocks())
    except OSError as error:
        raise DataError(f"{path} is a damaged gzip file ({error}). Download or pack it again.") from error


def _read_blocks(file: BinaryIO, path: Path) -> Iterator[bytes]:
    size = 0
    while block := file.read(2**20):
        size += len(block)
        limits.check_bytes(str(path), size)
        yield block
