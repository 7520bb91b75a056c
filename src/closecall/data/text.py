"""Delimited text: CSV, TSV and the text that vendors name .xls."""

import csv
import re
from dataclasses import replace
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.csv
from charset_normalizer import from_bytes

from closecall.core.errors import DataError
from closecall.data.columns import meaning
from closecall.data.grid import Grid
from closecall.data.headers import Header, HeaderRule
from closecall.data.sizes import HEADER_ROWS, check_shape

_ENCODINGS = ["utf_8", "gb18030", "utf_16"]
_SEPARATORS = "\t;,| "
# A header cell in quotes may be wrapped over two lines.
_LINE = re.compile(rb'((?:[^\r\n"]++|"[^"]{0,200}+"|")*+)(?:\r\n|\r|\n|$)')
_DATED = re.compile(r"\d{8}|\d{1,4}[-/.年]\d{1,2}[-/.月]\d|\d\d?[- ][A-Za-z]{3}[- ]\d|[A-Za-z]{3} \d{1,2},? \d{4}")
_PERIOD = re.compile(r"\d{4}([-/.年MQq][\dQq第-]+(月份?|季度)?|\d\d)?")
_LONGEST_LINE = 100_000
_MOST_RAGGED = 200_000


def read_text(content: bytes, source: str, rule: HeaderRule) -> Grid:
    # A table is not prose, and must not be judged as prose. With next to no sample, the first encoding that fits wins.
    decoded = from_bytes(
        content, steps=1, chunk_size=1, threshold=np.inf, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    ).best()
    if decoded is None:
        raise DataError(f"{source} is not text in UTF-8, GBK or UTF-16. Save it as 'CSV UTF-8', or export it again.")
    content = str(decoded).strip("\ufeff\x1a").encode()
    if b"\r\r\n" in content[:1000]:  # As Python's csv module writes on Windows.
        content = content.replace(b"\r\r\n", b"\n")
    lines, starts = _first_lines(content, source)
    separator, header = _fitted_to_rows(*_header(lines, source, rule), lines)
    body = content[starts[header.height] :]
    if separator == " ":
        body = re.sub(rb"(?m)^ +| +(?=\r?$)|(?<= ) +", b"", body)
    check_shape(source, _count_lines(body), len(header.names))
    columns, rows = _columns(body or b"\n", separator, header, source)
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


def _first_lines(content: bytes, source: str) -> tuple[list[str], list[int]]:
    lines, starts = [], [0]
    for match in _LINE.finditer(content, 0, (HEADER_ROWS + 2) * _LONGEST_LINE):
        line = match[1].decode(errors="ignore")
        if len(match[1]) > _LONGEST_LINE:
            check_shape(source, 1, 1 + max(map(line.count, _SEPARATORS[:-1])))
            raise DataError(
                f"{source}, row {len(starts)} is over the limit of {_LONGEST_LINE:,} bytes. "
                "Give a table with one bar on each line."
            )
        lines.append(line)
        starts.append(match.end())
        if len(lines) > HEADER_ROWS:
            break
    return lines, starts


def _count_lines(content: bytes) -> int:
    end = b"\n" if b"\n" in content else b"\r"
    return int(np.count_nonzero(np.frombuffer(content, np.uint8) == ord(end))) + (not content.endswith(end))


def _split(line: str, separator: str) -> list[str]:
    if separator == " ":
        return line.split()
    unwrapped = " ".join(line.splitlines())
    return next(csv.reader([unwrapped[:_LONGEST_LINE]], delimiter=separator, skipinitialspace=True), [])


def _header(lines: list[str], source: str, rule: HeaderRule) -> tuple[str, Header]:
    """The separator under which the most columns are known, and the header that it gives."""
    # Most headers are at the very top, and looking there first spares splitting every line four ways.
    # Spaces also part the words of a title, so they are tried last.
    for separators, depth in ((_SEPARATORS[:-1], 4), (_SEPARATORS[:-1], HEADER_ROWS), (" ", HEADER_ROWS)):
        head = lines[: depth + 2]
        found = [
            (separator, header)
            for separator in separators
            if any(separator in line for line in head)
            and (header := rule.find([_split(line, separator) for line in head]))
            and header.height <= depth
        ]
        if found:
            return max(found, key=lambda pair: (not pair[1].assumed, _roles(pair[1])))
    raise rule.missing(source, [[line] for line in lines])


def _fitted_to_rows(separator: str, header: Header, lines: list[str]) -> tuple[str, Header]:
    below = list(islice((line for line in lines[header.height :] if re.search(r"\d", line)), 5))
    if below and all(len(_split(line, separator)) < len(header.names) for line in below):
        # Tongdaxin writes its header with tabs, whatever separates the rows.
        fitting = (mark for mark in _SEPARATORS if len(_split(below[0], mark)) - len(header.names) in (0, 1))
        separator = next(fitting, separator)
    if below and all(_split(line, separator)[len(header.names) :] == [""] for line in below[:2]):
        # Every row ends with a separator that the header lacks.
        header = replace(header, names=[*header.names, ""], tickers=header.tickers and [*header.tickers, ""])
    return separator, header


def _roles(header: Header) -> int:
    return len({meaning(name).role for name in header.names} - {None, "unnamed"})


def _columns(content: bytes, separator: str, header: Header, source: str) -> tuple[list[pa.Array], np.ndarray]:
    """Every cell as text, and each row's line number."""
    names = [str(position) for position in range(len(header.names))]
    ragged: dict[int, str] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        ragged[header.height + row.number] = row.text
        return "skip" if len(ragged) <= _MOST_RAGGED else "error"

    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(content),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(content) + 1),
            pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False, invalid_row_handler=set_aside),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=["", "null", "None", "--"],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid as error:
        cause = f"over {_MOST_RAGGED:,} rows have too many or too few cells" if len(ragged) > _MOST_RAGGED else error
        raise DataError(f"{source} is not a well-formed table ({cause}). Export it again.") from error
    rows = header.height + 1 + np.arange(table.num_rows + len(ragged))
    if b'"' in content and len(rows) < _count_lines(content):
        _check_quotes(content.decode(), header, source)
    rows = np.delete(rows, np.array(list(ragged), int) - header.height - 1)
    # Where rows usually end with an empty cell, a stray comma pushes a figure into it.
    room = len(names) - (table.columns[-1].null_count > table.num_rows / 2)
    bars = {
        row: _fitted(line, separator, header, room, f"{source}, row {row}")
        for row, line in ragged.items()
        if _is_bar(line, separator)
    }
    if bars:
        mended = pa.table([pa.array(cells, pa.string()) for cells in zip(*bars.values(), strict=True)], names=names)
        rows = np.concatenate([rows, list(bars)])
        table, rows = pa.concat_tables([table, mended]).take(np.argsort(rows)), np.sort(rows)
    return [column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in table.columns], rows


def _check_quotes(body: str, header: Header, source: str) -> None:
    """A quote that is never closed would swallow the bars below it."""
    opened = 0
    for row, line in enumerate(body.splitlines(), header.height + 1):
        if opened and _DATED.search(line) and len(re.findall(r"[\d.]+", line)) > 3:
            break
        if line.count('"') % 2:
            opened = 0 if opened else row
    if opened:
        raise DataError(f'{source}, row {opened}: a quote (") is not closed. Close it or delete it.')


def _is_bar(line: str, separator: str) -> bool:
    """Whether a row of the wrong length holds a date and figures, as opposed to being a note or a footer."""
    cells = [cell.strip(' "') for cell in re.split(r"\s+" if separator == " " else r"[\t;,|]", line.strip())]
    if cells[0].startswith("#"):
        return False
    figures = sum(bool(_DATED.match(cell) or re.fullmatch(r"[-$]?\d[\d.,]*", cell)) for cell in cells)
    dated = _DATED.match(cells[0]) or (len(cells) > 1 and _PERIOD.fullmatch(cells[0]))
    return figures >= 3 or bool(dated) or (figures == 2 and len(cells) == 3)


def _fitted(line: str, separator: str, header: Header, room: int, where: str) -> list[str | None]:
    """A row with stray empty cells at its end, or without its last few, brought to the header's length."""
    cells, width = _split(line, separator), len(header.names)
    optional = (None, "unused", "unnamed", "turnover", "is_st", "log_return")
    if any(map(str.strip, cells[room:])) or any(meaning(n).role not in optional for n in header.names[len(cells) :]):
        raise DataError(
            f"{where}: {line[:80]!r} has {len(cells)} cells, and the header has {width}. "
            "Mend or delete the row; a number with a comma in it needs quotes."
        )
    return [cell or None for cell in (cells + [""] * width)[:width]]
