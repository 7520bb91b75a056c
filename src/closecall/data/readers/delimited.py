"""The lines under a header, cut into cells. Rows of the wrong length are mended, passed over as notes, or refused."""

import csv
import re

import numpy as np
import pyarrow as pa
import pyarrow.csv

from closecall.core.errors import DataError
from closecall.data.bars import PRICES
from closecall.data.parsing.columns import parse_header
from closecall.data.parsing.headers import Header
from closecall.data.readers.limits import LONGEST_LINE, MOST_RAGGED, check_shape

_DATED = re.compile(r"\d{8}|\d{1,4}[-/.年]\d{1,2}[-/.月]\d|\d\d?[- ][A-Za-z]{3}[- ]\d|[A-Za-z]{3} \d{1,2},? \d{4}")
_PERIOD = re.compile(r"\d{4}([-/.年MQq][\dQq第-]+(月份?|季度)?|\d\d)?")


def _count_lines(content: bytes) -> int:
    end = b"\n" if b"\n" in content else b"\r"
    return int(np.count_nonzero(np.frombuffer(content, np.uint8) == ord(end))) + (not content.endswith(end))


def split_line(line: str, separator: str) -> list[str]:
    if separator == " ":
        return line.split()
    unwrapped = " ".join(line.splitlines())
    return next(csv.reader([unwrapped[:LONGEST_LINE]], delimiter=separator, skipinitialspace=True), [])


def read_cells(content: bytes, separator: str, header: Header, source: str) -> tuple[list[pa.Array], np.ndarray]:
    if separator == " ":
        content = re.sub(rb"(?m)^ +| +(?=\r?$)|(?<= ) +", b"", content)
    check_shape(source, _count_lines(content), len(header.names))
    names = [str(position) for position in range(len(header.names))]
    ragged: dict[int, str] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        ragged[header.height + row.number] = row.text
        return "skip" if len(ragged) <= MOST_RAGGED else "error"

    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(content or b"\n"),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(content) + 2),
            pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False, invalid_row_handler=set_aside),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=["", "null", "None", "--"],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid as error:
        cause = f"over {MOST_RAGGED:,} rows have too many or too few cells" if len(ragged) > MOST_RAGGED else error
        raise DataError(f"{source} is not a well-formed table ({cause}). Export it again.") from error
    rows = header.height + 1 + np.arange(table.num_rows + len(ragged))
    if b'"' in content and len(rows) < _count_lines(content):
        _check_quotes(content.decode(), header, source)
    rows = np.delete(rows, np.array(list(ragged), int) - header.height - 1)
    # Where rows usually end with an empty cell, a stray comma pushes a figure into it.
    room = len(names) - (table.columns[-1].null_count > table.num_rows / 2)
    # A file that was cut short has no end to its last line.
    unended = 0 if content.endswith((b"\n", b"\r")) else header.height + table.num_rows + len(ragged)
    bars = {
        row: _fit_row(line, separator, header, room, f"{source}, row {row}", is_ended=row != unended)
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
        # The last line of a post that runs over several has its time and counts after the closing quote.
        inside = line if opened and not re.match(r'(?:[^"]|"")*"(?:[,;\t|]|$)', line) else line.partition('"')[0]
        if opened and _DATED.search(inside) and len(re.findall(r"[\d.]+", inside)) > 3:
            break
        if line.count('"') % 2:
            opened = 0 if opened else row
    if opened:
        raise DataError(f'{source}, row {opened}: a quote (") is not closed. Close it or delete it.')


def _is_bar(line: str, separator: str) -> bool:
    """Return whether a row of the wrong length holds a date and figures, as opposed to being a note or a footer."""
    cells = [cell.strip(' "') for cell in re.split(r"\s+" if separator == " " else r"[\t;,|]", line.strip())]
    if cells[0].startswith("#"):
        return False
    figures = sum(bool(_DATED.match(cell) or re.fullmatch(r"[-$]?\d[\d.,]*", cell)) for cell in cells)
    dated = _DATED.match(cells[0]) or (len(cells) > 1 and _PERIOD.fullmatch(cells[0]))
    return figures >= 3 or bool(dated) or (figures == 2 and len(cells) == 3)


def _lacks_only_size(cells: list[str], header: Header) -> bool:
    """Stooq leaves off an empty volume. Had any other cell been lost, the prices would not be in order."""
    roles = [parse_header(name).role for name in header.names]
    if roles[len(cells) :] not in (["volume"], ["amount"]):
        return False
    try:
        opens, high, low, close = (float(cells[roles.index(role)]) for role in PRICES)
    except ValueError:
        return False
    return low <= min(opens, close) <= max(opens, close) <= high


def _fit_row(line: str, separator: str, header: Header, room: int, where: str, *, is_ended: bool) -> list[str | None]:
    cells, width = split_line(line, separator), len(header.names)
    optional = (None, "unused", "unnamed", "turnover", "is_st", "log_return")
    is_lacking = any(parse_header(name).role not in optional for name in header.names[len(cells) :])
    if any(map(str.strip, cells[room:])) or (is_lacking and not (is_ended and _lacks_only_size(cells, header))):
        is_short = len(cells) < width
        hint = "if the file was cut short, export it again" if is_short else "a number with a comma in it needs quotes"
        raise DataError(
            f"{where}: {line[:80]!r} has {len(cells)} cells, and the header has {width}. "
            f"Mend or delete the row; {hint}."
        )
    return [cell or None for cell in (cells + [""] * width)[:width]]
