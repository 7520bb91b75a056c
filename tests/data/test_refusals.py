"""Bad input gets one message that names the place and the remedy."""

import gzip
import zipfile

import openpyxl
import pandas as pd
import pytest

from closecall.data.readers import limits
from tests.data.helpers import refusal, walk, written


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("", ["is empty"]),
        ("date,close\n", ["no bars"]),
        ("date,close", ["no bars"]),
        ("date,open\n2024-03-11,5\n", ["no close column", "date, open"]),
        ("open,close\n5,6\n", ["no date column"]),
        (",close\n20000,5\n20001,6\n", ["no date column"]),
        ("<html><body>Too many requests</body></html>", ["no header", "<html>"]),
        (
            "date,close\n01/02/2024,5\n02/02/2024,6\n",
            ["row 2", "'01/02/2024'", "day-first or month-first", "YYYY-MM-DD"],
        ),
        ("date,close\n13/02/2024,5\n14/02/2024,5\n02/15/2024,6\n", ["row 4", "another order than row 2"]),
        ("date,close\n2024-10-01,5\n2024-11-01,5\n2024-12-01,5\n15/01/2024,6\n2024-01-02,5", ["row 5", "swapped"]),
        ("Title\n\ndate,close\n2024-02-28,5\n\n2024-02-30,6\n", ["row 6", "'2024-02-30'", "not a date"]),
        ("date,close\n20240311,5\n2024031200,6\n20240313,6\n", ["row 3", "not a date"]),
        ("date,close\n2024-03-11,5\n,6\n2024-03-13,6\n", ["row 3", "an empty cell"]),
        ("date,close\n2024-03-11,5\n2124-03-12,6\n2024-03-13,6\n", ["row 3", "in the future"]),
        ("date,time,close\n2024-03-11,09:31,5\n2024-03-11,noon,6\n", ["row 3", "'noon'", "not a time"]),
        ("date,close\n2024-03-11,5\n2024-03-12,6\n2024-03-11,7\n", ["rows 2 and 4", "2024-03-11", "5 and 7", "Delete"]),
        ("date,close\n2024-03-11,5\n2024-03-12,6.1.2\n", ["row 3", "'6.1.2'", "'close'", "not a number"]),
        ("date;close\n2024-03-11;5.25\n2024-03-12;5.5\n2024-03-13;5,75\n", ["row 4", "'5,75'"]),
        ("date;close\n2024-03-11;1,234\n2024-03-12;1,240\n", ["row 2", "decimal comma or a thousands comma"]),
        ("date;close\n2024-03-11;999\n2024-03-12;1.001\n", ["row 3", "decimal point or a thousands point"]),
        ("code,date,open,close\nAA,20240311,5,5\nAA;20240312;5;6\n", ["row 3", "1 cells"]),
        ("date,close\n1024-03-11,5\n2024-03-12,6\n", ["row 2", "'1024-03-11'"]),
        ("date,close\n2024-03-11,5\n########,6\n", ["row 3", "'########'"]),
        ("date,close,pe\n2024-03-11,5,1\n2024-03-12,5,l\n2024-03-13,5,2\n", ["row 3", "'pe'"]),
        ("date,close\n2024-03-11,999\n2024-03-12,1,001\n", ["row 3", "3 cells", "needs quotes"]),
        ("date,close,note\n2024-03-11,999,\n2024-03-12,1,001,\n", ["row 3", "4 cells"]),
        ("date,close,volume\n2024-03-11,15,100\n2024-03-12,1", ["row 3", "2 cells"]),
        ('date,close,note\n2024-03-11,5,"oops\n2024-03-12,6,\n2024-03-13,7,\n', ["row 2", "not closed"]),
        ('date,close\n2024-01,5\n"2024-02,6\n2024-03,7\n', ["row 3", "not closed"]),
        ("date,close\n2024-03-11,5\n1024031200,6\n2024-03-13,6\n", ["row 3", "not a date"]),
        ("date,close\n2024-03-11 07:05-20,5\n", ["row 2", "not a date"]),
        ("date,close,Close\n2024-03-11,5,6\n", ["two different columns", "numbers 2 and 3"]),
        ("date,code,close\n2024-03-11,AA,5\n2024-03-11,BB,5\n2024-03-12,,6\n", ["row 4", "no symbol"]),
        ("date,close\n2024-03-11,0\n2024-03-12,\n", ["positive close"]),
        ("date,close\n2024-03-11,-3\n2024-03-12,-2\n2024-03-13,-1\n", ["forward adjustment", "unadjusted"]),
        ("date,close\n" + "".join(f"{year}-12-31,5\n" for year in range(2010, 2020)), ["365 days apart"]),
        (b"\x89PNG\r\n\x1a\n\xff\xff\x00\x81", ["not text"]),
        (b"PK\x03\x04 cut short", ["not a workbook"]),
        (b"PAR1 cut short", ["damaged Parquet"]),
        (gzip.compress(b"date,close\n2024-03-11,5\n", mtime=0)[:-12], ["damaged gzip"]),
    ],
    ids=lambda value: value[-1] if isinstance(value, list) else "",
)
def test_the_message_names_the_cause(tmp_path, text, parts):
    message = refusal(written(tmp_path, text))
    assert [part for part in ["prices.csv", *parts] if part not in message] == []


def test_sources_that_are_not_there(tmp_path):
    assert "does not exist" in refusal(tmp_path / "absent.csv")
    assert "holds no price files" in refusal(tmp_path)
    assert "Give a path or a DataFrame" in refusal([1, 2])
    assert "no date column" in refusal(pd.DataFrame())


def test_shifted_dates_of_an_unknown_market_are_refused():
    assert "Pass --symbol" in refusal(walk().tz_localize("Asia/Shanghai").tz_convert("UTC"))


def test_a_workbook_error_gives_the_row_that_excel_shows(tmp_path):
    book = openpyxl.Workbook()
    for cell, value in {"C4": "date", "D4": "close", "C5": "2024-03-11", "D5": "five"}.items():
        book.active[cell] = value
    book.save(tmp_path / "prices.xlsx")
    assert "row 5: 'five'" in refusal(tmp_path / "prices.xlsx")


def test_size_is_limited_packed_and_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 50_000)
    text = b"date,close\n" + b"2024-03-11,5\n" * 10_000
    written(tmp_path, text)
    written(tmp_path, gzip.compress(text), "honest.csv.gz")
    written(tmp_path, gzip.compress(text) + gzip.compress(b"\n"), "understated.csv.gz")
    with zipfile.ZipFile(tmp_path / "book.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", text)
    walk().assign(note="x" * 5000).to_parquet(tmp_path / "repeated.parquet")
    for path in tmp_path.iterdir():
        assert "packed or unpacked" in refusal(path)


def test_columns_and_cells_are_limited(tmp_path, monkeypatch):
    assert "limit is 5,000" in refusal(written(tmp_path, "date,close" + ",x" * 6000 + "\n"))
    assert "limit is 5,000" in refusal(written(tmp_path, "date,close" + ",x" * 600_000 + "\n"))
    monkeypatch.setattr(limits, "MAX_CELLS", 100)
    walk().to_parquet(tmp_path / "prices.parquet")
    for source in (walk(), written(tmp_path, walk().to_csv()), tmp_path / "prices.parquet"):
        assert "limit is 100 cells" in refusal(source)


def test_a_stray_cell_far_away_is_refused_before_the_sheet_is_built(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["date", "close"])
    book.active["ZZ900000"] = 1
    book.save(tmp_path / "prices.xlsx")
    assert "stray cells" in refusal(tmp_path / "prices.xlsx")
