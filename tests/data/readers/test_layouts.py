"""Every fixture holds the same five invented bars, in one vendor's layout."""

import struct

import numpy as np
import pandas as pd
import pytest

from tests.data.helpers import LAYOUTS, PRICES, one, refusal, written

BARS = [
    [20.10, 20.55, 19.95, 20.40],
    [20.45, 20.90, 20.30, 20.75],
    [20.70, 20.80, 20.05, 20.15],
    [20.20, 20.35, 19.80, 19.90],
    [19.95, 20.60, 19.90, 20.50],
]
SHARES = np.array([1_250_000, 1_480_000, 1_320_000, 990_000, 1_710_000])
AMOUNTS = SHARES * np.array(BARS)[:, 1:].mean(axis=1)

# The symbol, the shares in a unit of volume, and which of amount and turnover the layout has.
EXPECTED = {
    "31#09999.day": ("09999.HK", 1, "amount"),
    "akshare_eastmoney.csv": ("002999.SZ", 100, "amount turnover"),
    "akshare_sina_sh603999.csv": ("603999.SH", 1, "amount turnover"),
    "akshare_tencent_sz002999.csv": ("002999.SZ", 100, ""),
    "baostock.csv": ("603999.SH", 1, "amount turnover"),
    "baostock_minutes.csv": ("603999.SH", 1, "amount"),
    "choice.xlsx": ("000999.SH", 1, "amount"),
    "excel_resaved.csv": ("002999.SZ", 100, ""),
    "investing_de.csv": ("investing_de", 1, ""),
    "investing_en.csv": ("investing_en", 1, ""),
    "investing_zh.csv": ("investing_zh", 1, ""),
    "joinquant_002999.XSHE.csv": ("002999.SZ", 1, "amount"),
    "nasdaq_EXMP.csv": ("EXMP", 1, ""),
    "netease.csv": ("603999.SH", 1, "amount turnover"),
    "sh510999.day": ("510999.SH", 1, "amount"),
    "sh603999.lc1": ("603999.SH", 1, "amount"),
    "stooq_bulk.txt": ("EXMP", 1, ""),
    "stooq_exmp_us_d.csv": ("EXMP", 1, ""),
    "sz002999.day": ("002999.SZ", 1, "amount"),
    "tongdaxin.txt": ("603999.SH", 1, "amount"),
    "tongdaxin_chart.xls": ("603999.SH", 1, ""),
    "tongdaxin_headless_SZ#002999.txt": ("002999.SZ", 1, "amount"),
    "tongdaxin_minutes.txt": ("603999.SH", 1, "amount"),
    "tonghuashun.xls": ("tonghuashun", 1, "amount turnover"),
    "traditional_09999.txt": ("09999.HK", 1, ""),
    "tushare.csv": ("603999.SH", 100, "amount"),
    "unix_time_EXMP.csv": ("EXMP", 1, ""),
    "wind.xlsx": ("603999.SH", 1, "amount"),
    "yahoo_9999.HK.csv": ("09999.HK", 1, ""),
    "yfinance.csv": ("EXMP", 1, ""),
    "yfinance_history_603999.SS.csv": ("603999.SH", 1, ""),
}


@pytest.mark.parametrize("name", sorted(path.name for path in LAYOUTS.glob("[!.]*")))
def test_each_layout_gives_the_same_bars(name):
    symbol, lot, extras = EXPECTED[name]
    bars = one(LAYOUTS / name)
    frame = bars.frame
    minutes = "minutes" in name or name.endswith(".lc1")
    dates = (
        pd.date_range("2024-03-11 09:31", periods=5, freq="min") if minutes else pd.bdate_range("2024-03-11", periods=5)
    )

    assert (bars.symbol, bars.frequency) == (symbol, "intraday" if minutes else "daily")
    assert list(frame.index) == list(dates)
    assert frame[PRICES].to_numpy().tolist() == BARS
    assert (frame["volume"] * lot).tolist() == SHARES.tolist()
    np.testing.assert_allclose(frame["amount"], AMOUNTS if "amount" in extras else np.nan, rtol=1e-6)
    np.testing.assert_allclose(frame["turnover"], SHARES / 1e6 if "turnover" in extras else np.nan)
    np.testing.assert_allclose(frame["log_return"], np.log(frame["close"]).diff(), atol=1e-12)
    assert bars.own_columns == (["MA.MA1"] if "chart" in name else [])
    assert set(frame.dtypes) == {np.dtype(float)}


@pytest.mark.parametrize("name", ["netease.csv", "tongdaxin.txt", "tongdaxin_chart.xls", "wind.xlsx"])
def test_the_name_comes_from_a_column_or_the_title(name):
    assert one(LAYOUTS / name).name == "示例股份"


def test_headers_say_where_each_column_came_from():
    headers = one(LAYOUTS / "nasdaq_EXMP.csv").headers
    assert (headers["date"], headers["close"]) == ("Date", "Close/Last")


def test_a_binary_volume_that_overflowed_is_put_together(tmp_path):
    record = struct.pack("<IIIIIfII", 20240311, 300, 310, 295, 305, 1.5e10, 50_000_000, 0xC3640007)
    assert one(written(tmp_path, record, "sh601999.day")).frame["volume"].item() == 5_000_000_007


def test_a_cut_binary_file_is_refused(tmp_path):
    content = (LAYOUTS / "sz002999.day").read_bytes()[:-5]
    assert "32 for each bar" in refusal(written(tmp_path, content, "sz002999.day"))


@pytest.mark.parametrize(
    "row", ["2024-03-11,20.1,20.4,20.5,19.9,1000,20300", "2024-03-11,20.1,20.5,19.9,20.4,19.3,1000"]
)
def test_a_file_without_a_header_must_be_in_tongdaxins_order(tmp_path, row):
    assert "Add a first row" in refusal(written(tmp_path, row))


def test_unknown_names_are_not_taken_for_a_title_over_tongdaxins_columns(tmp_path):
    text = "Dag,Forst,Topp,Bunn,Slutt,Antall,Justert\n2024-03-11,20.1,20.5,19.9,20.4,1000,19.3"
    assert "no close column; its columns are: Dag, Forst" in refusal(written(tmp_path, text))


@pytest.mark.parametrize(
    ("header", "amount"),
    [
        ("S_INFO_WINDCODE,TRADE_DT,S_DQ_OPEN,S_DQ_HIGH,S_DQ_LOW,S_DQ_CLOSE,S_DQ_VOLUME,S_DQ_AMOUNT", 20_300_000),
        ("证券代码,交易日期,日开盘价,日最高价,日最低价,日收盘价,日个股交易股数,日个股交易金额", 20_300),
        ("Indexcd,Trddt,Opnindex,Hiindex,Loindex,Clsindex,volume,amount", 20_300),
        ("CODES,DATES,OPEN,HIGH,LOW,CLOSE,VOLUME,AMOUNT", 20_300),
    ],
)
def test_the_databases_of_wind_csmar_and_choice(tmp_path, header, amount):
    bars = one(written(tmp_path, f"{header}\n603999.SH,20240311,20.1,20.55,19.95,20.4,1000,20300"))
    assert bars.symbol == "603999.SH"
    assert bars.frame.loc["2024-03-11", [*PRICES, "volume", "amount"]].tolist() == [*BARS[0], 1000, amount]


def test_a_day_of_the_month_is_not_the_date(tmp_path):
    text = "close,year,month,day,datetime\n20.4,2024,3,11,2024-03-11 15:00\n20.5,2024,3,12,2024-03-12 15:00"
    assert one(written(tmp_path, text)).frame.index[-1] == pd.Timestamp("2024-03-12")


@pytest.mark.parametrize("code", ["530000", "551000"])
def test_shanghais_newer_funds_are_quoted_to_three_decimals(tmp_path, code):
    bars = one(written(tmp_path, (LAYOUTS / "sh510999.day").read_bytes(), f"sh{code}.day"))
    assert bars.instrument.kind == "fund"
    assert bars.frame.equals(one(LAYOUTS / "sh510999.day").frame)
