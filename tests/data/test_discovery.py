"""Folders, long and wide tables, DataFrames, and the symbols in them."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

from closecall.core.files import write_folder
from closecall.data.load import load_bars
from tests.data.helpers import one, refusal, scaled, walk, written


def symbols(source, **options):
    return [bars.symbol for bars in load_bars(source, **options)]


def test_a_folder_skips_what_is_not_the_users_prices(tmp_path):
    walk().to_csv(tmp_path / "600519.csv.gz")
    walk().to_parquet(tmp_path / "AAPL.parquet")
    walk().to_excel(tmp_path / "0700.HK.XLSX", engine="openpyxl")
    for name in (".hidden.csv", "~$0700.HK.xlsx", "README.md"):
        written(tmp_path, "not prices", name)
    write_folder(tmp_path, {"forecast.csv": b"ours"})

    loaded = load_bars(tmp_path)

    assert [bars.symbol for bars in loaded] == ["00700.HK", "600519.SH", "AAPL"]
    for bars in loaded:
        pd.testing.assert_frame_equal(bars.frame, one(walk()).frame)
    assert symbols(tmp_path, symbol="aapl") == ["AAPL"]
    assert symbols(tmp_path, symbol="700") == ["00700.HK"]
    assert "does not hold MSFT. Choose --symbol from: 00700.HK, 600519.SH, AAPL" in refusal(tmp_path, symbol="MSFT")


def test_a_folder_needs_one_file_for_each_symbol_and_one_frequency(tmp_path):
    walk().to_csv(tmp_path / "600519.csv")
    walk().iloc[::5].to_csv(tmp_path / "600000.csv")
    assert "has weekly bars" in refusal(tmp_path)
    (tmp_path / "600000.csv").unlink()
    walk().to_csv(tmp_path / "sh600519.csv")
    assert "both hold 600519.SH" in refusal(tmp_path)


def test_a_long_table_with_codes_that_lost_their_zeros(tmp_path):
    frames = {code: walk(seed=code) for code in (600519, 2950, 1)}
    table = pd.concat(frames, names=["code"]).sort_index(level="date")
    for source in (table, written(tmp_path, table.to_csv())):
        closes = {bars.symbol: bars.frame["close"].tolist() for bars in load_bars(source)}
        assert closes == {
            "000001.SZ": frames[1]["close"].tolist(),
            "002950.SZ": frames[2950]["close"].tolist(),
            "600519.SH": frames[600519]["close"].tolist(),
        }
        assert symbols(source, symbol="sz002950") == ["002950.SZ"]


def test_frames_joined_under_their_symbols():
    assert symbols(pd.concat({"MSFT": walk(), "AAPL": walk(seed=1)})) == ["AAPL", "MSFT"]


@pytest.mark.parametrize("ticker_first", [True, False])
@pytest.mark.parametrize("saved_as", ["frame", "csv", "parquet", "excel"])
def test_yfinances_table_of_several_tickers(tmp_path, ticker_first, saved_as):
    frames = {"MSFT": walk(seed=1).iloc[10:], "0700.HK": walk(seed=2)}
    table = pd.concat(frames, axis=1, names=["Ticker", "Price"], sort=True).rename_axis("Date")
    source = table = table if ticker_first else table.swaplevel(axis=1).sort_index(axis=1)
    if saved_as != "frame":
        source = tmp_path / f"prices.{saved_as.replace('excel', 'xlsx')}"
        getattr(table, f"to_{saved_as}")(source)

    tencent, microsoft = load_bars(source)

    assert (tencent.symbol, microsoft.symbol, microsoft.changes) == ("00700.HK", "MSFT", {})
    pd.testing.assert_frame_equal(microsoft.frame, one(frames["MSFT"]).frame)
    pd.testing.assert_frame_equal(tencent.frame, one(frames["0700.HK"]).frame)


def test_a_workbook_may_have_notes_and_a_sheet_for_each_stock(tmp_path):
    with pd.ExcelWriter(tmp_path / "watchlist.xlsx") as book:
        pd.DataFrame({"About": ["my stocks"]}).to_excel(book, sheet_name="Notes")
        for code in ("600519", "300750"):
            walk().to_excel(book, sheet_name=code)
    assert symbols(tmp_path / "watchlist.xlsx") == ["300750.SZ", "600519.SH"]


@pytest.mark.parametrize(
    "reshape",
    [
        lambda frame: frame.rename_axis(None),
        lambda frame: frame.reset_index(),
        lambda frame: frame.reset_index().iloc[::-1].astype(str),
        lambda frame: frame.rename_axis(None).reset_index(),
        lambda frame: frame.set_axis(frame.index.date),
        lambda frame: frame.set_axis(frame.index.strftime("%Y%m%d").astype(int)),
        lambda frame: frame.assign(date=frame.index),
        lambda frame: frame.tz_localize("Asia/Tokyo"),
        lambda frame: frame.to_period("D"),
        lambda frame: frame.convert_dtypes(),
        lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
        lambda frame: frame.astype({"close": "float32", "open": object}),
    ],
)
def test_dataframes_are_read_and_left_alone(reshape):
    source = reshape(walk())
    before = source.copy()
    bars = one(source)
    assert (bars.symbol, bars.instrument.exchange) == ("series", None)
    pd.testing.assert_frame_equal(bars.frame, one(walk()).frame, check_exact=True)
    pd.testing.assert_frame_equal(source, before)


@pytest.mark.parametrize(
    ("stem", "symbol"),
    [
        ("600519.SH_raw", "600519.SH"),
        ("贵州茅台600519_20200101_20240101", "600519.SH"),
        ("SH#000001", "000001.SH"),
        ("000001", "000001.SZ"),
        ("yahoo_0700.HK", "00700.HK"),
        ("BRK-B", "BRK-B"),
        ("600519_20240315_153012", "600519.SH"),
        ("oil_20240315_153012", "oil_20240315_153012"),
        ("20240315_002050", "002050.SZ"),
        ("SSE_DLY_000001, 1D", "000001.SH"),
        ("HKEX_DLY_700, 1D_46fa9", "00700.HK"),
        ("BATS_KO, 1D", "KO"),
        ("AAPL_2020-01-01_daily (1)", "AAPL"),
        *[(stem, stem) for stem in ("gated", "SIM_1", "DATA", "prices_202401", "600519_vs_600000")],
    ],
)
def test_the_symbol_in_a_files_name(tmp_path, stem, symbol):
    assert symbols(written(tmp_path, walk().to_csv(), f"{stem}.csv")) == [symbol]


def test_the_users_symbol_names_a_file_but_may_not_contradict_its_cells(tmp_path):
    assert symbols(written(tmp_path, walk().to_csv(), "600000.csv"), symbol="sh600519") == ["600519.SH"]
    assert symbols(walk(), symbol="my fund") == ["my fund"]
    assert symbols(walk().assign(code=700), symbol="0700.HK") == ["00700.HK"]
    assert "holds 600000.SH, not 600519" in refusal(walk().assign(code="sh.600000"), symbol="600519")
    assert "holds 000001.SZ, not 000001.SH" in refusal(walk().assign(code="000001.SZ"), symbol="000001.SH")


def test_000001_is_settled_by_evidence_or_by_the_user():
    high = walk(level=3000).assign(code="000001")
    assert "--symbol 000001.SH or --symbol 000001.SZ" in refusal(high)
    assert symbols(high, symbol="000001.SH") == ["000001.SH"]
    assert symbols(high.assign(name="上证指数")) == ["000001.SH"]
    assert symbols(high.assign(amount=4e11)) == ["000001.SH"]
    assert symbols(high.assign(name="平安银行")) == ["000001.SZ"]
    assert symbols(high.rename(columns={"code": "股票代码"})) == ["000001.SZ"]


def test_start_and_end_are_whole_days_and_come_before_cleaning():
    stamps = pd.date_range("2024-03-11 10:00", "2024-03-14 22:00", freq="4h")
    frame = pd.DataFrame({"close": 5.0}, stamps)
    clashing = pd.concat([frame, frame.iloc[-1:] * 2])
    index = one(clashing, start=date(2024, 3, 12), end=date(2024, 3, 13)).frame.index
    assert (index[0], index[-1]) == (pd.Timestamp("2024-03-12 02:00"), pd.Timestamp("2024-03-13 22:00"))
    assert "runs from 2024-03-11 to 2024-03-14" in refusal(frame, end=date(2020, 1, 1))


@pytest.mark.parametrize(
    ("step", "frequency"), [("B", "daily"), ("W-FRI", "weekly"), ("ME", "monthly"), ("h", "intraday")]
)
def test_frequency(step, frequency):
    assert one(walk(40).set_axis(pd.date_range("2015-01-01", periods=40, freq=step))).frequency == frequency


def test_closecalls_own_bars_read_back_the_same(tmp_path):
    frame = scaled(scaled(walk(), 30, 0.7), 60, 0.98).assign(pe=9.0)
    frame["pre_close"] = np.nan
    frame.loc[frame.index[60], "pre_close"] = frame["close"].iloc[59] * 0.98
    frame.loc[frame.index[10], "close"] = -1
    bars = one(frame, symbol="600000")
    table = bars.frame.reset_index().assign(symbol=bars.symbol)

    again = one(written(tmp_path, table.to_csv(index=False).encode("utf-8-sig"), "bars.csv"))

    assert (again.symbol, bars.frame["log_return"].isna().sum()) == ("600000.SH", 3)
    pd.testing.assert_frame_equal(again.frame, bars.frame, rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize(
    ("stem", "name"),
    [("000651_格力电器", "格力电器"), ("000002万科A", "万科A"), ("000651_日线", ""), ("000651_前复权", "")],
)
def test_a_name_beside_the_code_in_a_files_name(tmp_path, stem, name):
    walk().to_csv(tmp_path / f"{stem}.csv")
    assert load_bars(tmp_path / f"{stem}.csv")[0].name == name
