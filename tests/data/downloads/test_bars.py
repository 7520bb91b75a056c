"""Each source's replies become the traded prices and the true returns."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

import closecall
from closecall.data.downloads.errors import DownloadError
from closecall.data.downloads.subtractive import derive_previous_closes
from closecall.data.load import load_bars
from tests.data.downloads.market import PRICES
from tests.support.samples import real

SOURCES = ["baostock", "sina", "eastmoney", "tushare", "yahoo"]
# Eastmoney's previous close is worked out, to the cent.
CENT = 4e-4
# Yahoo sends 32-bit floats.
SINGLE_PRECISION = 1e-6


def tolerance(source):
    return CENT if source == "eastmoney" else SINGLE_PRECISION


@pytest.mark.parametrize("source", SOURCES)
def test_an_update_across_new_ex_dates_equals_a_fresh_download(source, use, market, tmp_path):
    closecall.fetch("600519", source=use(source), start="2023-01-01", out=tmp_path / "kept")
    file = tmp_path / "kept" / "600519.SH.csv"
    before = file.read_text()
    for day in ("2024-06-19", "2024-06-26", "2024-06-28"):  # A dividend's day, a split's day, and after.
        market.move_to(day)
        closecall.fetch("600519", source=source, out=tmp_path / "kept")
        bars = market.check(tmp_path / "kept", "600519", tolerance=tolerance(source))
    assert (bars.symbol, bars.adjustment) == ("600519.SH", "previous close")
    assert file.read_text().startswith(before)
    if source != "yahoo":
        np.testing.assert_allclose(bars.frame["amount"], market.bars("600519")["amount"])
    fresh = closecall.fetch("600519", source=source, start="2023-01-01")
    pd.testing.assert_frame_equal(fresh.bars, pd.read_csv(file, parse_dates=["date"]), rtol=SINGLE_PRECISION)
    np.testing.assert_allclose(fresh.bars["adj_factor"], market.bars("600519")["factor"], rtol=10 * tolerance(source))


@pytest.mark.parametrize("source", SOURCES)
def test_both_dates_are_inclusive_and_later_splits_do_not_change_the_traded_price(source, use, market):
    market.move_to("2024-07-15")
    result = closecall.fetch("sz000858", source=use(source), start="20240108", end="2024-03-13")
    market.check(result.bars, "000858", start="2024-01-08", end="2024-03-13", tolerance=tolerance(source))


@pytest.mark.parametrize(
    ("source", "typed", "symbol"),
    [
        *((source, "000300", "000300.SH") for source in ("baostock", "eastmoney", "tushare")),
        *((source, "510300", "510300.SH") for source in ("eastmoney", "tushare")),
        *((source, "0700.HK", "00700.HK") for source in ("yahoo", "eastmoney", "sina")),
        *((source, "ibm", "IBM") for source in ("yahoo", "eastmoney", "sina")),
        ("sina", "920002", "920002.BJ"),
        ("yahoo", "CON", "CON"),
    ],
)
def test_indices_funds_and_other_markets(source, typed, symbol, use, market, tmp_path):
    code = symbol.partition(".")[0]
    market.list(code, events=code != "000300")
    closecall.fetch(typed, source=use(source), start="2023-01-01", out=tmp_path)
    # Abroad, Sina's previous close is worked out too.
    allowed = CENT if source == "sina" and not symbol.endswith("BJ") else tolerance(source)
    assert market.check(tmp_path, code, tolerance=allowed).symbol == symbol
    assert "CON.csv" not in [path.name for path in tmp_path.iterdir()]  # Windows has no such file.


@pytest.mark.parametrize("source", ["baostock", "tushare"])
def test_a_long_history_is_paged(source, use, market, vendors):
    market.list("600000", since="2007-01-04")
    market.check(closecall.fetch("600000", source=use(source)).bars, "600000")
    assert len(vendors.asked[source]) >= 3


def test_a_history_of_exactly_one_page_is_whole(use, market):
    market.list("600000", since=str(pd.bdate_range(end="2024-06-14", periods=2000)[0].date()))
    assert len(closecall.fetch("600000", source=use("baostock")).bars) == 2000


def test_sina_gives_a_fund_with_its_dividends_and_refuses_one_that_split(use, market):
    market.list("510300")
    fetch = partial(closecall.fetch, "510300", source=use("sina"), start="2023-01-01")
    market.check(fetch(end="2024-03-01").bars, "510300", end="2024-03-01", tolerance=CENT)
    with pytest.raises(DownloadError, match="split"):
        fetch()


def test_a_day_that_yahoo_drops_stops_no_update(use, market, tmp_path):
    closecall.fetch("600519", source=use("yahoo"), out=tmp_path)
    whole = market.listed["600519"]
    market.listed["600519"] = whole.drop(pd.Timestamp("2024-06-12"))
    market.move_to("2024-06-18")
    closecall.fetch("600519", source="yahoo", out=tmp_path)
    market.listed["600519"] = whole
    market.check(tmp_path, "600519")


def test_sina_gives_no_bar_for_a_day_on_which_only_the_share_count_changed(use, market):
    bars = closecall.fetch("600519", source=use("sina"), start="2024-01-06").bars
    frame = market.check(bars, "600519", start="2024-01-06").frame
    np.testing.assert_allclose(frame["turnover"], frame["volume"] / 5e8 * 100)


@pytest.mark.parametrize("source", ["baostock", "yahoo"])
def test_suspended_days_are_left_out_and_an_ex_date_among_them_is_kept(source, use, market):
    table = market.listed["600519"].copy()
    idle = table.loc["2024-03-13":"2024-03-15"].index
    table.loc[idle, [*PRICES, "previous"]] = table.at[idle[0], "previous"]
    table.loc[idle, ["volume", "amount"]] = 0
    table.loc["2024-03-18", "previous"] = table.at[idle[0], "previous"]
    market.listed["600519"] = table
    (bars,) = load_bars(closecall.fetch("600519", source=use(source)).bars)
    assert not idle.isin(bars.frame.index).any()
    resumed = table.loc["2024-03-18"]
    true = np.log(resumed["close"] / resumed["previous"])
    assert bars.frame.at["2024-03-18", "log_return"] == pytest.approx(true, abs=SINGLE_PRECISION)


def test_yahoos_floats_become_the_cents_that_were_traded(use, market):
    table = market.listed["600519"]
    market.listed["600519"] = table.assign(**{price: (table[price] * 37).round(2) for price in [*PRICES, "previous"]})
    market.check(closecall.fetch("600519", source=use("yahoo")).bars, "600519")


def test_a_bar_that_is_still_trading_is_not_saved(use, market):
    market.now = pd.Timestamp("2024-06-14 14:50", tz="Asia/Shanghai")
    status = closecall.fetch("600519", source=use("yahoo")).status
    assert status.loc[0, ["last", "status"]].tolist() == ["2024-06-13", "updated"]


def test_a_vendor_that_changes_its_units_is_refused(use, market):
    market.listed["600519"] = market.listed["600519"].assign(volume=lambda table: table["volume"] * 100)
    with pytest.raises(DownloadError, match="units are wrong"):
        closecall.fetch("600519", source=use("eastmoney"))


def test_a_previous_close_that_cannot_be_worked_out_is_left_unknown():
    traded = pd.DataFrame([[10, 10.4, 9.8, 10.2], [10.2, 10.5, 9.9, 10], [5.5] * 4], columns=PRICES)
    previous = derive_previous_closes(traded, traded.mul([3, 3, 6], axis=0))
    np.testing.assert_array_equal(previous, [np.nan, 10.2, np.nan])


def test_adjusted_prices_of_something_else_are_refused(market):
    with pytest.raises(DownloadError, match="do not follow"):
        derive_previous_closes(market.bars("600519")[PRICES], market.bars("000858")[PRICES])


def test_real_subtractive_prices_give_the_returns_that_another_vendor_states():
    adjusted = pd.read_csv(real("formats/akshare_600519_qfq_negative.csv"), index_col="日期")
    traded = pd.read_csv(real("cases/600519.SH_raw.csv"), index_col="date")[PRICES]
    stated = pd.read_csv(real("cases/600519.SH.csv"), index_col="date").loc[traded.index, "close"]
    previous = derive_previous_closes(traded, adjusted.loc[traded.index, ["开盘", "最高", "最低", "收盘"]])
    errors = (np.log(traded["close"] / previous) - np.log(stated).diff()).abs()
    ex_dates = np.log(stated / traded["close"]).diff() > 0.003
    assert (len(errors), ex_dates.sum()) == (5776, 27)
    assert (errors[ex_dates] < 0.001).all()
    # The traded prices are a third vendor's, and on a few days they are not Eastmoney's.
    assert (errors[1:].isna().sum(), (errors > 0.001).sum()) == (8, 2)
