"""Delimited text, as in CSV, TSV and what vendors name .xls: its encoding, its separator and its header."""

import csv
import io
import re
from dataclasses import replace
from itertools import islice

import numpy as np
import pyarrow as pa
from charset_normalizer import from_bytes

from closecall.core.errors import DataError
from closecall.data.grid import Grid
from closecall.data.parsing.columns import collect_roles
from closecall.data.parsing.headers import Header, HeaderRule
from closecall.data.readers.delimited import read_cells, split_line
from closecall.data.readers.json_tables import is_json, read_json
from closecall.data.readers.limits import HEADER_ROWS, LONGEST_LINE, check_shape

_ENCODINGS = ["utf_8", "gb18030", "utf_16"]
_SEPARATORS = "\t;,| "
# A header cell in quotes may be wrapped over two lines.
_LINE = re.compile(rb'((?:[^\r\n"]++|"[^"]{0,200}+"|")*+)(?:\r\n|\r|\n|$)')


def decode(content: bytes) -> str | None:
    # A table is not prose, and must not be judged as prose. With next to no sample, the first encoding that fits wins.
    match = from_bytes(
        content, steps=1, chunk_size=1, threshold=np.inf, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    ).best()
    return None if match is None else str(match).strip("\ufeff\x1a")


def read_text(content: bytes, source: str, rule: HeaderRule) -> Grid:
    if (text := decode(content)) is None:
        raise DataError(f"{source} is not text in UTF-8, GBK or UTF-16. Save it as 'CSV UTF-8', or export it again.")
    if is_json(text):
        return read_json(text, source)
    content = text.encode()
    if b"\r\r\n" in content[:1000]:  # As Python's csv module writes on Windows.
        content = content.replace(b"\r\r\n", b"\n")
    lines, starts = _split_first_lines(content, source)
    if rule.is_prose and (header := rule.find([split_line(lines[0], ",")])) and not re.search("[,\t;|]", lines[0]):
        return _read_sentences(content[starts[1] :].decode(), header, source)
    separator, header = _fit_to_rows(*_find_header(lines, source, rule), lines)
    columns, rows = read_cells(content[starts[header.height] :], separator, header, source)
    return Grid(
        source,
        header.names,
        columns,
        rows,
        header.title,
        separator=separator,
        tickers=header.tickers,
        assumed=header.assumed,
    )


def _read_sentences(text: str, header: Header, source: str) -> Grid:
    """With one column, a comma is a part of the sentence, whether or not it is in quotes."""
    cells = [",".join(row) for row in csv.reader(io.StringIO(text, newline=""))]
    return Grid(source, header.names, [pa.array(cells, pa.string())], np.arange(len(cells)) + 2)


def _split_first_lines(content: bytes, source: str) -> tuple[list[str], list[int]]:
    lines, starts = [], [0]
    for match in _LINE.finditer(content, 0, (HEADER_ROWS + 2) * LONGEST_LINE):
        line = match[1].decode(errors="ignore")
        if len(match[1]) > LONGEST_LINE:
            check_shape(source, 1, 1 + max(map(line.count, _SEPARATORS[:-1])))
            raise DataError(
                f"{source}, row {len(starts)} is over the limit of {LONGEST_LINE:,} bytes. "
                "Give a table with one bar on each line."
            )
        lines.append(line)
        starts.append(match.end())
        if len(lines) > HEADER_ROWS:
            break
    return lines, starts


def _find_header(lines: list[str], source: str, rule: HeaderRule) -> tuple[str, Header]:
    # Most headers are at the very top, and looking there first spares splitting every line four ways.
    # Spaces also part the words of a title, so they are tried last.
    for separators, depth in ((_SEPARATORS[:-1], 4), (_SEPARATORS[:-1], HEADER_ROWS), (" ", HEADER_ROWS)):
        head = lines[: depth + 2]
        found = [
            (separator, header)
            for separator in separators
            if any(separator in line for line in head)
            and (header := rule.find([split_line(line, separator) for line in head]))
            and header.height <= depth
        ]
        if found:
            return max(found, key=lambda pair: (not pair[1].assumed, len(collect_roles(pair[1].names))))
    raise rule.reject(source, [[line] for line in lines])


def _fit_to_rows(separator: str, header: Header, lines: list[str]) -> tuple[str, Header]:
    below = list(islice((line for line in lines[header.height :] if re.search(r"\d", line)), 5))
    if below and all(len(split_line(line, separator)) < len(header.names) for line in below):
        # Tongdaxin writes its header with tabs, whatever separates the rows.
        fitting = (mark for mark in _SEPARATORS if len(split_line(below[0], mark)) - len(header.names) in (0, 1))
        separator = next(fitting, separator)
    if below and all(split_line(line, separator)[len(header.names) :] == [""] for line in below[:2]):
        # Every row ends with a separator that the header lacks.
        header = replace(header, names=[*header.names, ""], tickers=header.tickers and [*header.tickers, ""])
    return separator, header
