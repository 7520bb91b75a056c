"""How large a zipped workbook would be once opened, found without opening it.

calamine makes room for every cell up to the furthest, so one stray cell could take gigabytes. These patterns know the
XML as spreadsheets write it. For any other spelling there is calamine's own limit of 100 million cells.
"""

import io
import re
import zipfile

from closecall.data.readers.limits import check_bytes, check_shape, read_entry

_FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})(\d{1,9})"[^>/]*><[vif]')
_SHARED_TEXT = re.compile(rb' t="s"[^>/]*><v>(\d{1,9})<')
_RECORD = re.compile(rb"([\x80-\xff]?[\x00-\x7f])([\x80-\xff]{0,3}[\x00-\x7f])")
_ODS_TAG = re.compile(rb"<table:(?:covered-)?(table|table-row|table-cell)([ />][^<]*)")
_ODS_REPEATS = re.compile(rb'-repeated="(\d{1,18})"')


def check_extents(content: bytes, source: str) -> None:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        check_bytes(source, sum(entry.file_size for entry in archive.infolist()))
        # Reading an entry fails its checksum if it understates its size.
        parts = {entry.filename: read_entry(archive, entry) for entry in archive.infolist()}
    _check_ods(parts.get("content.xml", b""), source)
    sheets = [xml for name, xml in parts.items() if name.startswith("xl/worksheets/") and name.endswith(".xml")]
    for xml in sheets:
        letters, rows = {b"A"}, {b"0"}
        for cell in _FILLED_CELL.finditer(xml):
            letters.add(cell[1])
            rows.add(cell[2])
        width = max(sum((letter - ord("@")) * 26**at for at, letter in enumerate(reversed(name))) for name in letters)
        check_shape(source, max(map(int, rows)), width, sheet=True)
    for name, records in parts.items():
        if name.startswith("xl/worksheets/") and name.endswith(".bin"):
            _check_binary(records, source)
    # A text is stored once, and copied into every cell that shows it.
    lengths = dict(enumerate(map(len, parts.get("xl/sharedStrings.xml", b"").split(b"</si>"))))
    check_bytes(source, sum(lengths.get(int(cell[1]), 0) for xml in sheets for cell in _SHARED_TEXT.finditer(xml)))


def _check_binary(records: bytes, source: str) -> None:
    """An .xlsb record has a kind and a size, at seven bits a byte. Kind 0 starts a row, and 2 to 11 are cells."""
    at = row = height = width = 0
    while start := _RECORD.match(records, at):
        kind, size = (sum((byte & 127) << 7 * place for place, byte in enumerate(part)) for part in start.groups())
        number, at = int.from_bytes(records[start.end() : start.end() + 4], "little") + 1, start.end() + size
        if kind == 0:
            row = number
        elif 2 <= kind <= 11:
            height, width = max(height, row), max(width, number)
    check_shape(source, height, width, sheet=True)


def _check_ods(xml: bytes, source: str) -> None:
    """OpenDocument numbers no cell, but says how often each row and cell repeats."""
    row = column = widest = 0
    for tag in _ODS_TAG.finditer(xml):
        count = int(repeats[1]) if (repeats := _ODS_REPEATS.search(tag[2])) else 1
        if tag[1] == b"table":
            row = widest = 0
        elif tag[1] == b"table-row":
            row, column = row + count, 0
        else:
            column += count
            if b"value-type" in tag[2]:
                widest = max(widest, column)
                check_shape(source, row, widest, sheet=True)
