"""Input past each stated limit is refused with little memory and time, however small the file that holds it."""

import gzip
import json
import os
import struct
import subprocess
import sys
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest

from tests.data.helpers import LAYOUTS, walk
from tests.support.samples import FIXTURES

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on memory"),
    pytest.mark.xdist_group("limits"),
]
MB = 2**20
SHEET, STRINGS = "xl/worksheets/sheet1.xml", "xl/sharedStrings.xml"
MODEL = FIXTURES / "format-1" / "lstm.zip"


def sparse(path):
    with path.open("wb") as file:
        file.truncate(1025 * MB)


def text(content):
    return lambda path: path.write_bytes(content())


def deflated(megabytes):
    """A stream of spaces. One block is packed and repeated, which is far quicker than packing them all."""
    packer = zlib.compressobj(wbits=-15)
    return (packer.compress(b" " * MB) + packer.flush(zlib.Z_FULL_FLUSH)) * megabytes + packer.flush()


def gzipped(stated):
    return text(lambda: gzip.compress(b"")[:10] + deflated(5000) + struct.pack("<II", 0, stated))


def rezipped(path, original, entries):
    with zipfile.ZipFile(original) as old, zipfile.ZipFile(path, "w") as new:
        for name, content in {**entries, **{n: old.read(n) for n in old.namelist() if n not in entries}}.items():
            new.writestr(name, content)


def bomb(original, name, stated):
    """The zip with an entry that unpacks to 3,000 MB, and states some size."""

    def write(path):
        rezipped(path, original, {name: deflated(3000)})
        content = bytearray(path.read_bytes())
        (listed,) = struct.unpack("<I", content[-6:-2])
        for method in (8, listed + 10):
            struct.pack_into("<H", content, method, zipfile.ZIP_DEFLATED)
            struct.pack_into("<I", content, method + 14, stated)
        path.write_bytes(content)

    return write


def sheet(cells, before="", strings="<sst><si><t>x</t></si></sst>"):
    def write(path):
        rows = f'<row><c r="A1"><v>1</v></c>{cells}</row>'
        xml = f'<worksheet xmlns:x="x">{before}<sheetData>{rows}</sheetData></worksheet>'
        rezipped(path, LAYOUTS / "wind.xlsx", {SHEET: xml, STRINGS: strings})

    return write


def ods(rows, columns, gap=False):
    def write(path):
        filled = '<table:table-cell office:value-type="float" office:value="1"'
        wide = f'{"<table:table-cell" if gap else filled} table:number-columns-repeated="{columns}"/>'
        body = f"<table:table-row>{filled}/></table:table-row>"
        body += f'<table:table-row table:number-rows-repeated="{rows}">{wide}</table:table-row>'
        body += f"<table:table-row>{wide}{filled}/></table:table-row>"
        with zipfile.ZipFile(path, "w") as file:
            file.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
            file.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
            file.writestr(
                "content.xml",
                f'<office:spreadsheet><table:table table:name="a">{body}</table:table></office:spreadsheet>',
            )

    return write


def xlsb(path):
    """A row's record, and then a cell's, far from the first."""
    records = struct.pack("<BBI", 0, 4, 900_000) + struct.pack("<BBIId", 5, 16, 700, 0, 1.0)
    with zipfile.ZipFile(path, "w") as file:
        file.writestr("xl/workbook.bin", b"")
        file.writestr("xl/worksheets/sheet1.bin", records)


def parquet(table, **options):
    return lambda path: pyarrow.parquet.write_table(table(), path, compression="zstd", **options)


def repeated(value, rows):
    return pa.DictionaryArray.from_arrays(np.zeros(rows, np.int8), pa.array([value]))


def columns(count, head="date,close"):
    names = "".join(f",x{at}" for at in range(count))
    return text(
        lambda: (
            f"{head}{names}\n".encode()
            + b"".join(b"2024-03-1%d" % day + b",5" * (count + head.count(",")) + b"\n" for day in range(1, 5))
        )
    )


INSPECT, LOAD = "inspect {}", "forecast prices.csv --load {}"
FACTORS, CONFIG = "inspect prices.csv --factors {}", "forecast prices.csv --config {}"
# For each file: what writes it, the command, and words of the refusal.
FILES = {
    "large.csv": (sparse, INSPECT, "1,024 MB"),
    "large.day": (sparse, INSPECT, "1,024 MB"),
    "honest.csv.gz": (gzipped(5000 * MB % 2**32), INSPECT, "1,024 MB"),
    "understated.csv.gz": (gzipped(100), FACTORS, "1,024 MB"),
    "wide.csv": (columns(5000), INSPECT, "limit is 5,000"),
    "cells.csv": (text(lambda: b"date,close" + b",x" * 4000 + b"\n" * 40_000), INSPECT, "150,000,000 cells"),
    "line.csv": (text(lambda: b"x" * 20 * MB), INSPECT, "100,000 bytes"),
    "late.csv": (text(lambda: b"title\n" * 50 + b"date,close\n2024-03-11,5\n"), INSPECT, "no header"),
    "ragged.csv": (text(lambda: b"date,close\n2024-03-11,5\n" + b"note\n" * MB), INSPECT, "200,000 rows"),
    "factors.csv": (columns(501, "date"), FACTORS, "limit is 500"),
    "predictions.csv": (sparse, "compare prices.csv --predictions {}", "1,024 MB"),
    "honest.xlsx": (bomb(LAYOUTS / "wind.xlsx", SHEET, 3000 * MB), INSPECT, "1,024 MB"),
    "understated.xlsx": (bomb(LAYOUTS / "wind.xlsx", SHEET, 100), INSPECT, "not a workbook"),
    "strings.xlsx": (bomb(LAYOUTS / "wind.xlsx", STRINGS, 100), INSPECT, "not a workbook"),
    "stray.xlsx": (sheet('<c r="ZZ900000"><v>1</v></c>'), INSPECT, "stray cells"),
    "unordered.xlsx": (sheet('<c r="ZZ900000"><v>1</v></c><c r="A2"><v>1</v></c>'), INSPECT, "stray cells"),
    "respelt.xlsx": (sheet("<x:c t='n' r='zz900000'>\n <x:v>1</x:v></x:c>"), INSPECT, "limit"),
    "unnumbered.xlsx": (sheet('</row><row r="900000">' + "<c><v>1</v></c>" * 700), INSPECT, "limit"),
    "declared.xlsx": (sheet("", '<dimension ref="A1:XFD1048576"/>'), INSPECT, "no header"),
    "counted.xlsx": (
        sheet("", strings='<sst count="4000000000" uniqueCount="4000000000"></sst>'),
        INSPECT,
        "no header",
    ),
    "echo.xlsx": (
        sheet(
            "".join(f'<c r="A{row}" t="s"><v>0</v></c>' for row in range(2, 40_000)),
            strings=f"<sst><si><t>{'x' * 32_000}</t></si></sst>",
        ),
        INSPECT,
        "1,024 MB",
    ),
    "stray.xlsb": (xlsb, INSPECT, "stray cells"),
    "filled.ods": (ods(1_000_000, 90), INSPECT, "stray cells"),
    "stray.ods": (ods(1_000_000, 90, gap=True), INSPECT, "stray cells"),
    "wide.parquet": (parquet(lambda: pa.table({f"x{at}": [1] for at in range(5001)})), INSPECT, "limit is 5,000"),
    "echo.parquet": (parquet(lambda: pa.table({"note": repeated("x" * MB, 2000)})), INSPECT, "1,024 MB"),
    "manifest.zip": (bomb(MODEL, "closecall-model.json", 3000 * MB), LOAD, "256 MB"),
    "arrays.zip": (bomb(MODEL, "arrays.safetensors", 3000 * MB), LOAD, "1,024 MB"),
    "understated.zip": (bomb(MODEL, "arrays.safetensors", 100), LOAD, "is damaged"),
    "large.toml": (sparse, CONFIG, "4 MB"),
    "deep.toml": (text(lambda: b"x = " + b"[" * 100_000), CONFIG, "not valid TOML"),
}
OPTIONS = {
    "--horizon 251": "250",
    "--folds 1001": "1000",
    "--jobs 513": "512",
    "--model ridge --set window=251": "250",
    "--model random-forest --set trees=1000000000": "5000",
}


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    folder, inputs = tmp_path_factory.mktemp("capped"), tmp_path_factory.mktemp("large")
    walk(300).to_csv(folder / "prices.csv")
    commands = {"sound": ["inspect", str(LAYOUTS / "wind.xlsx")]}
    commands |= {options: ["forecast", "prices.csv", *options.split()] for options in OPTIONS}
    for name, (write, command, _) in FILES.items():
        write(inputs / name)
        commands[name] = [word.format(inputs / name) for word in command.split()]
    # These allocators would reserve addresses that they never use, and the cap counts addresses.
    modest = {"ARROW_DEFAULT_MEMORY_POOL": "system", "MALLOC_ARENA_MAX": "1", "OMP_NUM_THREADS": "1"}
    program = [sys.executable, Path(__file__).parents[2] / "support" / "capped.py", json.dumps(commands)]
    lines = subprocess.check_output(program, cwd=folder, env=os.environ | modest).splitlines()
    return {name: outcome for line in lines for name, outcome in json.loads(line).items()}


def test_the_caps_leave_room_for_a_sound_file(outcomes):
    assert outcomes["sound"] == [0, ""]


@pytest.mark.parametrize("name", [*FILES, *OPTIONS])
def test_it_is_refused_within_the_caps(outcomes, name):
    status, message = outcomes.get(name, ("killed", ""))
    assert (status, (OPTIONS.get(name) or FILES[name][2]) in message) == (2, True), f"{status}: {message}"
