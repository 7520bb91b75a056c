"""However a file is spelled, its bars are the same."""

import csv
import gzip
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.data.helpers import one, walk, written

HEADERS = [
    ["date", "open", "high", "low", "close", "volume", "amount"],
    ["日期", "开盘价(元)", "最高价", "最低价", "收盘价", "成交量(股)", "成交额"],
    ["日期", "開盤", "最高", "最低", "收盤", "成交量", "成交金額"],
    ["Trade Date", "Open Price", "High", "Low", "Close/Last", "Volume", "Money"],
]
DATES = [
    "{0:%Y-%m-%d}",
    "{0:%Y%m%d}",
    "{0.year}/{0.month}/{0.day}",
    "{0:%Y.%m.%d}",
    "{0.year}年{0.month}月{0.day}日",
    "{0:%d/%m/%Y}",
    "{0.month}/{0.day}/{0.year}",
    "{0:%d.%m.%y}",
    "{0:%y-%m-%d}",
    "{0:%d-%b-%y}",
    "{0:%b %d, %Y}",
    "{0:%A, %d %B %Y}",
    "{0:%Y-%m-%d} 15:00:00",
    "{0:%Y-%m-%d}T00:00:00.000Z",
    "{0:%Y-%m-%d} 00:00:00-05:00",
    "{0:%m/%d/%Y} 4:00 PM",
    "{1}",
]
NUMBERS = [
    "{:.2f}".format,
    "{:,.2f}".format,
    "${:,.2f} ".format,
    "{:.12E}".format,
    lambda value: f"{value:.2f}".replace(".", ","),
    lambda value: f"{value:,.2f}".translate(str.maketrans(",.", ".,")),
    lambda value: f"{value:,.2f}".translate(str.maketrans(",.", "\xa0,")),
    lambda value: f"{value / 1e4:.6f}万",
]


@settings(max_examples=250, derandomize=True, deadline=None, database=None)
@given(
    seed=st.integers(0, 20),
    headers=st.sampled_from(HEADERS),
    case=st.sampled_from([str, str.upper, str.title]),
    date=st.sampled_from(DATES),
    number=st.sampled_from(NUMBERS),
    separator=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    line_end=st.sampled_from(["\n", "\r\n", "\r", "\r\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "gb18030", "utf-16"]),
    columns=st.permutations(range(7)),
    rows=st.permutations(range(25)),
    framed=st.booleans(),
    packed=st.booleans(),
)
def test_respelling_never_changes_the_bars(
    tmp_path_factory,
    seed,
    headers,
    case,
    date,
    number,
    separator,
    quoting,
    line_end,
    encoding,
    columns,
    rows,
    framed,
    packed,
):
    frame = walk(25, seed=seed, level=1000)
    cells = [
        [date.format(day, (day - pd.Timestamp("1899-12-30")).days), *map(number, values)]
        for day, *values in frame.itertuples()
    ]
    table = [[row[at] for at in columns] for row in [list(map(case, headers)), *(cells[at] for at in rows)]]
    if framed:
        table = [["Daily prices"], [], *table[:9], [""] * 7, *table[9:], [], ["Source: a vendor, 2024"]]
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=quoting, lineterminator=line_end).writerows(table)
    content = text.getvalue().encode(encoding)
    path = written(tmp_path_factory.getbasetemp(), gzip.compress(content) if packed else content)

    bars = one(path)

    pd.testing.assert_frame_equal(bars.frame, one(frame).frame, check_exact=True)
    assert bars.frame["close"].tolist() == frame["close"].tolist()
    assert not bars.changes


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        *[("1.2M", 1.2e6), ("61.35B", 61.35e9), ("133.19K", 133_190), ("3万", 3e4), ("1.5亿", 1.5e8), ("2.5%", 2.5)],
        *[("HK$7", 7), ("１２．５", 12.5), ("(3.5)", -3.5), ("−2", -2), ("1'250", 1250), ("True", 1)],
        *[(missing, np.nan) for missing in ("", " ", "--", "null", "None", "N/A", "#DIV/0!")],
    ],
)
def test_numbers(tmp_path, cell, value):
    path = written(tmp_path, f"date,close,mine\n2024-03-11,5,1\n2024-03-12,5,{cell}\n")
    np.testing.assert_equal(one(path).frame["mine"].iloc[1], value)


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("date,time", "2024-03-11,{hour}{minute}"),
        ("date,time", "20240311,{hour}{minute}00"),
        ("date,time", "2024/3/11,{hour}:{minute}"),
        ("时间", "2024/03/11-0{hour}:{minute}"),
        ("datetime", "202403110{hour}{minute}"),
        ("day", "2024-03-11 0{hour}:{minute}:00+08:00"),
        ("timestamp", "2024-03-11T01:{minute}:00Z"),
        ("日期", "2024/3/11 上午{hour}:{minute}"),
    ],
)
def test_times_of_day_are_the_exchanges(tmp_path, header, row):
    lines = [f"{header},close", *(row.format(hour=9, minute=minute) + ",5" for minute in (35, 40, 45))]
    bars = one(written(tmp_path, "\n".join(lines), "600000.csv"))
    assert list(bars.frame.index) == list(pd.date_range("2024-03-11 09:35", periods=3, freq="5min"))


def test_asian_dates_that_were_moved_to_utc_are_moved_back():
    frame = walk()
    moved = frame.tz_localize("Asia/Shanghai").tz_convert("UTC")
    assert list(one(moved, symbol="600000").frame.index) == list(frame.index)


@pytest.mark.parametrize(
    "text",
    [
        "date  close\n 2024-03-11   5\n 2024-03-12   6\n",
        "date,close\n2024-03-11,5,\n2024-03-12,6,\n",
        "date,close,note\n2024-03-11,5\n2024-03-12,6,checked\n",
        'date,close,note\n2024-03-11,5,"two\nlines"\n2024-03-12,6,\n',
        "date,close\n2024-03-11,5\ndate,close\n2024-03-12,6\n",
        "date,close\n2024-03-11,5\n2024/3/12,6\n",
        "Start date,2024-03-11\n\ndate,close\n2024-03-11,5\n2024-03-12,6\n",
        'date,"close\n(USD)"\n2024-03-11,5\n2024-03-12,6\n',
        "date,close,timestamp\n2024-03-11,5,2024-06-03 20:15\n2024-03-12,6,2024-06-03 20:15\n",
        ",close\n2024-03-11,5\n2024-03-12,6\n",
        "Date,Adj Close\n2024-03-11,5\n2024-03-12,6\n",
        "日期Date,收盘Close\n20240311,5\n20240312,6\n",
        "date,4. close\n2024-03-11,5\n2024-03-12,6\n",
    ],
)
def test_untidy_close_only_files(tmp_path, text):
    frame = one(written(tmp_path, text)).frame
    assert frame["close"].to_dict() == {pd.Timestamp("2024-03-11"): 5, pd.Timestamp("2024-03-12"): 6}
    assert frame["open"].isna().all()


def test_a_total_is_not_a_bar_even_if_its_dates_add_up_to_one(tmp_path):
    bars = one(written(tmp_path, "code,date,close\n600000,45362,5\n600000,45364,7\nAverage,45363,6\n"))
    assert (len(bars.frame), bars.changes) == (2, {"undated": 1})


def test_own_columns_are_the_numeric_ones_that_no_vendor_is_known_for():
    frame = walk().assign(pe=12.5, note="text", pct_chg=0.1, vol=0.2, factor=np.linspace(-1, 1, 80))
    bars = one(frame)
    assert bars.own_columns == ["pe", "vol", "own_factor"]
    assert (bars.frame["factor"] == 1).all()
    assert bars.frame["volume"].tolist() == frame["volume"].tolist()


def test_turnover_can_be_the_money_traded():
    frame = walk()
    for source in (frame, frame.assign(turnover_rate=1.5)):
        bars = one(source.rename(columns={"amount": "turnover"}))
        assert bars.frame["amount"].tolist() == frame["amount"].tolist()


@pytest.mark.parametrize("name", ["Ação", "Élysée Rénée", "é"])
def test_accents_in_utf_8_are_not_taken_for_gbk(tmp_path, name):
    rows = "".join(f"2024-03-{day},{name},5\n" for day in (11, 12, 13))
    assert one(written(tmp_path, "date,name,close\n" + rows)).name == name
