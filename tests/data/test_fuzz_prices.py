"""Damaged prices are refused, or give the clean file's bars everywhere but at the damage."""

import gzip
import io
import re
import struct
import zipfile
from datetime import date, time
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from closecall.core.errors import DataError
from closecall.data.load import load_bars
from tests.data.helpers import LAYOUTS, PRICES, one, walk, written
from tests.support.fuzzing import ODD_VALUES, fuzz, spliced

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
FRAME = walk(40)
EXPECTED = one(FRAME).frame
CHINESE = FRAME.rename_axis("日期").set_axis(["开盘", "最高", "最低", "收盘", "成交量", "成交额"], axis=1)


def csv(frame=FRAME, encoding="utf-8", **options):
    return frame.to_csv(**{"lineterminator": "\n"} | options).encode(encoding)


TEXTS = {
    "plain": csv(),
    "newest first": csv(FRAME[::-1], date_format="%Y%m%d", lineterminator="\r\n"),
    "german": csv(sep=";", decimal=",", date_format="%d.%m.%Y"),
    "quoted": csv(FRAME.map("{:,.2f}".format), date_format="%b %d, %Y", quoting=1),
    "spaces": csv(sep=" ", date_format="%m/%d/%y"),
    "tongdaxin": "600000 浦发银行 日线 不复权\n".encode("gbk") + csv(CHINESE, "gbk", sep="\t", date_format="%Y/%m/%d"),
    "headless": csv(header=False),
    "named": csv(FRAME.assign(name="浦发银行"), date_format="%Y-%m-%d 00:00:00+08:00"),
}


def check(source, row, expected=EXPECTED):
    """Only the damaged row may be lost, changed or moved, and with it the returns into it and out of it."""
    frame, day = one(source, symbol="600000").frame, expected.index[row]
    sound, quoted = expected.drop(day), [*PRICES, "volume", "amount"]
    assert len(frame) <= len(expected)
    np.testing.assert_array_equal(frame.reindex(sound.index)[quoted], sound[quoted])
    follows_sound = frame.index[1:][frame.index[:-1].isin(sound.index)]
    kept = (
        sound.index.intersection(follows_sound)
        .difference(expected.index[row + 1 : row + 2])
        .drop(expected.index[0], errors="ignore")
    )
    np.testing.assert_allclose(frame["log_return"][kept], sound["log_return"][kept], atol=1e-12)


@pytest.mark.parametrize("name", TEXTS)
def test_fuzz_a_row_of_text(tmp_path, name):
    lines = [line.span() for line in re.finditer(rb"[^\r\n]+", TEXTS[name])][-len(FRAME) :]
    lines = lines[::-1] if name == "newest first" else lines

    def attempt(rng):
        row = rng.choice([0, len(lines) - 1, *rng.sample(range(len(lines)), 4)])
        check(written(tmp_path, spliced(rng, TEXTS[name], *lines[row])), row)

    assert fuzz(name, 40, attempt)


def test_fuzz_a_record_of_tongdaxin(tmp_path):
    content = b"".join(
        struct.pack(
            "<5IfII",
            int(f"{day:%Y%m%d}"),
            *(round(bar[name] * 100) for name in PRICES),
            bar["amount"],
            int(bar["volume"]),
            0,
        )
        for day, bar in FRAME.iterrows()
    )
    expected = one(written(tmp_path, content, "sh600000.day")).frame
    assert expected[PRICES].equals(EXPECTED[PRICES])

    def attempt(rng):
        at, patch = rng.randrange(len(content) // 4) * 4, rng.choice([b"\0" * 4, b"\xff" * 4, rng.randbytes(4)])
        check(written(tmp_path, content[:at] + patch + content[at + 4 :], "sh600000.day"), at // 32, expected)

    assert fuzz("day", 60, attempt)


@pytest.fixture(scope="module")
def workbook():
    FRAME.to_excel(content := io.BytesIO())
    return content.getvalue()


def test_fuzz_a_cell_of_a_workbook(tmp_path, workbook):
    with zipfile.ZipFile(io.BytesIO(workbook)) as file:
        parts, name = {name: file.read(name) for name in file.namelist()}, "xl/worksheets/sheet1.xml"
    cells = [cell.span(1) for cell in re.finditer(rb"<v>([^<]+)</v>", parts[name])][-len(FRAME) * 7 :]

    def attempt(rng):
        at = rng.randrange(len(cells))
        with zipfile.ZipFile(tmp_path / "prices.xlsx", "w") as file:
            for each, xml in (parts | {name: spliced(rng, parts[name], *cells[at])}).items():
                file.writestr(each, xml)
        check(tmp_path / "prices.xlsx", at // 7)

    assert fuzz("cell", 40, attempt)


@pytest.mark.parametrize("name", ["prices.xlsx", "prices.csv.gz"])
def test_fuzz_a_packed_file_is_refused_or_read_whole(tmp_path, workbook, name):
    content = workbook if name.endswith("xlsx") else gzip.compress(csv(), mtime=0)

    def attempt(rng):
        pd.testing.assert_frame_equal(one(written(tmp_path, spliced(rng, content), name)).frame, EXPECTED)

    fuzz(name, 100, attempt)


def test_fuzz_a_cell_of_a_dataframe():
    objects = [None, pd.NA, pd.NaT, b"\xff", "\ud800", 1j, Decimal("1.5"), date.min, time(9), pd.Timedelta(1), object()]

    def attempt(rng):
        frame, row = FRAME.reset_index().astype(object), rng.randrange(len(FRAME))
        frame.iat[row, rng.randrange(frame.shape[1])] = rng.choice(rng.choice([objects, ODD_VALUES]))
        check(frame, row)

    assert fuzz("cell", 60, attempt)


def test_fuzz_the_types_and_labels_of_a_dataframe():
    count, dates = len(FRAME), FRAME.index
    columns = [
        *(
            np.ones(count, kind)
            for kind in ("bool", "int8", "uint64", "float16", ">f8", "g", "complex", "m8[s]", "M8[s]", "S1")
        ),
        *(dates.to_period("M"), dates.tz_localize("UTC"), dates.time, pd.cut(FRAME["close"], 3).array, [[1]] * count),
        *(pd.arrays.SparseArray(FRAME["close"]), pd.Categorical(FRAME["close"]), None, np.inf, 2**70),
        dates.to_numpy("M8[s]") + np.timedelta64(10**7, "D"),
        pd.array([None] * count, "Int64"),
        *(pd.array(dates, f"{kind}[pyarrow]") for kind in ("timestamp[ms]", "timestamp[ms, tz=UTC]")),
    ]
    labels = [*FRAME, "date", "time", "symbol", "name", "factor", "pre_close", "isST", "mine", 0, None, ("a", "b")]

    def attempt(rng):
        frame = FRAME.reset_index()
        frame[label := rng.choice(labels)] = rng.choice(columns)
        for bars in load_bars(frame):
            assert label in ("date", "time", "close") or set(bars.frame["close"]) <= set(FRAME["close"])

    assert fuzz("types", 100, attempt)


@pytest.mark.parametrize("name", [*sorted(path.name for path in LAYOUTS.glob("[!.]*")), "prices.parquet"])
def test_fuzz_any_part_of_a_vendors_file(tmp_path, name):
    """A header or a title may be what is damaged, so here the bars need only be sound."""
    content = FRAME.to_parquet() if name.endswith("parquet") else (LAYOUTS / name).read_bytes()

    def attempt(rng):
        try:
            frames = [bars.frame for bars in load_bars(written(tmp_path, spliced(rng, content), name))]
        except DataError as error:
            assert name in str(error)
        else:
            for frame in frames:
                assert (frame["close"] > 0).all() and frame.index.is_unique and frame.index.is_monotonic_increasing
                assert not np.isinf(frame).any(axis=None)

    fuzz(name, 12, attempt)
