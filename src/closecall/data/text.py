"""Delimited text: CSV, TSV and the text that vendors name .xls."""

import csv
import re

import numpy as np
import pyarrow as pa
import pyarrow.csv
from charset_normalizer import from_bytes

from closecall.core.errors import DataError
from closecall.data.columns import meaning
from closecall.data.grid import Grid
from closecall.data.headers import Header, find_header, no_header
from closecall.data.sizes import HEADER_ROWS, check_shape

_SEPARATORS = "\t;,| "
_LINE = re.compile(r"([^\r\n]*)(?:\r\r\n|\r\n|\r|\n|$)")
_DATED = re.compile(r"\d{8}|\d[-/.年]\d{1,2}[-/.月]\d|\d[- ][A-Za-z]{3}[- ]\d|[A-Za-z]{3} \d{1,2},? \d{4}")
_LONGEST_LINE = 100_000


def read_text(content: bytes, source: str) -> Grid:
    decoded = from_bytes(content, cp_isolation=["utf_8", "gb18030", "utf_16"], threshold=1.0).best()
    if decoded is None:
        raise DataError(f"{source} is not text in UTF-8, GBK or UTF-16. Save it as 'CSV UTF-8', or export it again.")
    text = str(decoded).lstrip("\ufeff")
    lines, starts = _first_lines(text, source)
    separator, header = _header(lines, source)
    below = [line for line in lines[header.height :] if re.search(r"\d", line)]
    if below and len(_split(below[-1 if len(below) < 3 else 1], separator)) < len(header.names):
        # Tongdaxin writes its header with tabs, whatever separates the rows.
        separator = max(separator + _SEPARATORS[:-1], key=lambda mark: len(_split(below[0], mark)))
    body = text[starts[header.height] :].rstrip("\x1a\r\n")
    if separator == " ":
        body = re.sub(r"(?m)^ +| +(?=\r?$)|(?<= ) +", "", body)
    check_shape(source, body.count("\n"), len(header.names))
    columns, rows = _columns(body, separator, header, source)
    return Grid(
        source, header.names, columns, rows, header.title,
        separator=separator, tickers=header.tickers, assumed=header.assumed,
    )  # fmt: skip


def _first_lines(text: str, source: str) -> tuple[list[str], list[int]]:
    lines, starts = [], [0]
    for match in _LINE.finditer(text, 0, HEADER_ROWS * _LONGEST_LINE):
        if len(match[1]) > _LONGEST_LINE:
            check_shape(source, 1, 1 + max(map(match[1].count, _SEPARATORS[:-1])))
            raise DataError(
                f"{source}, row {len(starts)} is over the limit of {_LONGEST_LINE:,} characters. "
                "Give a table with one bar on each line."
            )
        lines.append(match[1])
        starts.append(match.end())
        if len(lines) > HEADER_ROWS:
            break
    return lines, starts


def _split(line: str, separator: str) -> list[str]:
    if separator == " ":
        return line.split()
    return next(csv.reader([line[:_LONGEST_LINE]], delimiter=separator, skipinitialspace=True), [])


def _header(lines: list[str], source: str) -> tuple[str, Header]:
    """The separator under which the most columns are known, and the header that it gives."""
    # Most headers are at the very top, and looking there first spares splitting every line five ways.
    for head in (lines[:6], lines):
        found = [
            (separator, header)
            for separator in _SEPARATORS
            if any(separator in line for line in head)
            and (header := find_header([_split(line, separator) for line in head]))
            and header.height < max(len(head) - 1, len(lines) * (head is lines) + 1)
        ]
        # Spaces also part the words of a title, so they count only when nothing else does.
        found = [pair for pair in found if pair[0] != " "] or (found if head is lines else [])
        if found:
            return max(found, key=lambda pair: (not pair[1].assumed, _roles(pair[1])))
    raise no_header(source, [[line] for line in lines])


def _roles(header: Header) -> int:
    return len({meaning(name).role for name in header.names} - {None, "unnamed"})


def _columns(body: str, separator: str, header: Header, source: str) -> tuple[list[pa.Array], np.ndarray]:
    """Every cell as text, and each row's line number."""
    names = [str(position) for position in range(len(header.names))]
    ragged: dict[int, str] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        ragged[header.height + row.number] = row.text
        return "skip"

    content = body.replace("\r\r\n", "\n").encode() + b"\n"
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(content),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(content) + 1),
            pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False, invalid_row_handler=set_aside),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid as error:
        raise DataError(f"{source} is not a well-formed table ({error}). Export it again.") from error
    rows = header.height + 1 + np.arange(table.num_rows + len(ragged))
    if b'"' in content and len(rows) < content.count(b"\n"):
        _check_quotes(body, header, source)
    rows = np.delete(rows, np.array(list(ragged), int) - header.height - 1)
    bars = {
        row: _fitted(line, separator, header, f"{source}, row {row}")
        for row, line in ragged.items()
        if _is_bar(line, separator, inside=row < rows[-1:].sum())
    }
    if bars:
        mended = pa.table([pa.array(cells, pa.string()) for cells in zip(*bars.values(), strict=True)], names=names)
        rows = np.concatenate([rows, list(bars)])
        table, rows = pa.concat_tables([table, mended]).take(np.argsort(rows)), np.sort(rows)
    return [column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in table.columns], rows


def _check_quotes(body: str, header: Header, source: str) -> None:
    """A quote that is never closed would swallow the bars below it."""
    opened = 0
    for row, line in enumerate(body.split("\n"), header.height + 1):
        if opened and _DATED.search(line) and len(re.findall(r"[\d.]+", line)) > 3:
            raise DataError(f'{source}, row {opened}: a quote (") is not closed. Close it or delete it.')
        if line.count('"') % 2:
            opened = 0 if opened else row


def _is_bar(line: str, separator: str, *, inside: bool) -> bool:
    """Whether a row of the wrong length holds figures, as opposed to being a note or a footer."""
    cells = [cell.strip() for cell in _split(line, separator)]
    if not cells or cells[0].startswith("#"):
        return False
    figures = sum(bool(re.fullmatch(r"[-$]?[\d.,]+", cell)) for cell in cells)
    return bool(_DATED.match(cells[0]) or (figures >= 2 and (inside or _DATED.search(line))))


def _fitted(line: str, separator: str, header: Header, where: str) -> list[str | None]:
    """A row with stray empty cells at its end, or without its last few, brought to the header's length."""
    cells, width = _split(line, separator), len(header.names)
    optional = (None, "unused", "unnamed", "turnover", "is_st", "log_return")
    if any(map(str.strip, cells[width:])) or any(meaning(n).role not in optional for n in header.names[len(cells) :]):
        raise DataError(
            f"{where}: {line[:80]!r} has {len(cells)} cells, and the header has {width}. "
            "Mend or delete the row; a number with a comma in it needs quotes."
        )
    return [cell or None for cell in (cells + [""] * width)[:width]]
