"""Blocks, cuts and silences cost a retry or a source, and never the data."""

import traceback

import pandas as pd
import pytest

import closecall
from closecall.commands.common.result import PartialResultWarning
from closecall.data.downloads.errors import DownloadError
from closecall.data.downloads.throttle import STRIKES, TRIES
from tests.data.downloads.servers import CUT, DROP, HANG

MANY = [f"60000{digit}" for digit in range(6)]


def tushare_says(message):
    return {"code": 40203, "msg": message, "data": None}


@pytest.mark.parametrize(
    ("source", "fault"),
    [
        *((source, fault) for source in ("baostock", "eastmoney", "tushare", "yahoo") for fault in (DROP, CUT, HANG)),
        ("baostock", "10004006"),
        ("sina", (456, "<html>拒绝访问</html>")),
        ("sina", HANG),
        ("eastmoney", {"data": None}),
        ("tushare", (502, "")),
        ("tushare", {"code": 0, "data": {"fields": ["renamed"], "items": [[1]]}}),
        ("tushare", tushare_says("抱歉，您没有访问该接口的权限")),
        ("yahoo", (429, "Too Many Requests")),
    ],
    ids=str,
)
def test_a_failure_leaves_the_file_alone_and_the_next_run_goes_on(source, fault, use, market, vendors, cli, tmp_path):
    command = ("fetch", "600519", "--source", use(source), "--start", "2024-05-01", "--out", "data")
    assert cli(*command).status == 0
    before = (tmp_path / "data" / "600519.SH.csv").read_bytes()
    market.move_to("2024-06-21")
    vendors.fail(source, fault)
    outcome = cli(*command, "--timeout", 0.03 if fault == HANG else 60)
    assert outcome.refused("600519.SH", source)
    assert not outcome.out
    assert (tmp_path / "data" / "600519.SH.csv").read_bytes() == before
    vendors.recover()
    assert cli(*command).status == 0
    market.check(tmp_path / "data", "600519", start="2024-05-01", tolerance=4e-4)


@pytest.mark.parametrize("source", ["baostock", "eastmoney", "tushare"])
def test_a_passing_fault_is_retried_after_growing_waits(source, use, market, vendors, waits):
    vendors.fail(source, DROP, times=TRIES - 1)
    result = closecall.fetch("600519", source=use(source), start="2023-01-01")
    market.check(result.bars, "600519", tolerance=4e-4)
    assert waits[0] == 2
    assert 6 in waits


def test_requests_are_spaced(use, market, waits):
    market.list(*MANY)
    closecall.fetch(MANY, source=use("tushare"), start="2024-01-01")
    assert waits == [1.25] * (len(MANY) - 1)


def test_a_page_that_baostock_loses_in_silence_is_noticed(use, market, vendors):
    market.list("600000", since="2016-01-04")
    vendors.fail("baostock", DROP, when=lambda request: request["page"] == "2")
    with pytest.raises(DownloadError, match="cut off after 2,000 rows"):
        closecall.fetch("600000", source=use("baostock"))


def test_an_empty_page_amid_tushares_is_noticed(use, market, vendors):
    market.list("600000", since="2007-01-04")
    empty = {"code": 0, "data": {"fields": ["trade_date"], "items": []}}
    vendors.fail("tushare", empty, when=lambda request: "2013" < request["params"]["start_date"] < "2015")
    with pytest.raises(DownloadError, match="missing from its middle"):
        closecall.fetch("600000", source=use("tushare"))


def test_eastmoneys_traded_prices_are_not_saved_without_their_adjustment(use, vendors):
    vendors.fail("eastmoney", {"data": None}, when=lambda request: request["fqt"] == "2")
    with pytest.raises(DownloadError, match="different dates"):
        closecall.fetch("600519", source=use("eastmoney"))


def test_a_blocked_source_is_left_alone_and_the_next_one_serves(install, market, vendors):
    install("akshare", "baostock")
    market.list(*MANY)
    vendors.fail("eastmoney", DROP)
    result = closecall.fetch(MANY, source="eastmoney,baostock")
    assert set(result.status["source"]) == {"baostock"}
    assert len(vendors.asked["eastmoney"]) == STRIKES * TRIES
    assert "eastmoney: the connection failed" in result.summary()
    assert (len(vendors.asked["baostock login"]), len(vendors.asked["baostock logout"])) == (1, 1)


def test_a_blacklisted_address_asks_baostock_once(install, vendors):
    install("baostock", "akshare")
    vendors.fail("baostock login", "10001011")
    assert closecall.fetch("600519", "000858").status["source"].tolist() == ["sina", "sina"]
    assert len(vendors.asked["baostock login"]) == 1


@pytest.mark.parametrize("source", ["baostock", "akshare", "yahoo"])
def test_failed_symbols_do_not_cost_the_others(source, install, market):
    install("yfinance" if source == "yahoo" else source)
    with pytest.warns(PartialResultWarning, match="600000.SH"):
        result = closecall.fetch(MANY[:4], "无此股票", "600519", source=source)
    assert list(result.failed) == [*(f"{code}.SH" for code in MANY[:4]), "无此股票"]
    market.check(result.bars, "600519", tolerance=4e-4)


def test_tushares_limit_for_a_minute_is_waited_out_and_that_for_a_day_is_not(use, vendors, waits):
    vendors.fail("tushare", tushare_says("抱歉，您每分钟最多访问该接口50次"), times=1)
    closecall.fetch("600519", source=use("tushare"), start="2024-01-01")
    assert waits == [61]
    vendors.recover()
    vendors.fail("tushare", tushare_says("抱歉，您每天最多访问该接口8000次"))
    with pytest.raises(DownloadError, match="每天最多"):
        closecall.fetch("600519", "000858", source="tushare")
    assert len(vendors.asked["tushare"]) == 1


def test_the_token_is_in_no_file_or_message_even_when_the_server_repeats_it(install, token, vendors, cli, tmp_path):
    install("tushare")
    refusal = tushare_says(f"{'长' * 150}{token} token不对")
    vendors.fail("tushare", refusal, when=lambda request: request["params"]["ts_code"] == "000858.SZ")
    outcome = cli("fetch", "600519", "000858", "--start", "2024-01-01", "--source", "tushare")
    assert vendors.asked["tushare"][0]["token"] == token
    with pytest.raises(DownloadError, match="TUSHARE_TOKEN") as caught:
        closecall.fetch("000858", source="tushare")
    files = [path.read_text("utf-8") for path in tmp_path.rglob("*") if path.is_file()]
    assert any("600519.SH" in text for text in files)
    assert token[:7] not in "".join([outcome.out, outcome.err, *files, *traceback.format_exception(caught.value)])


def test_tushare_is_not_asked_without_its_own_variable(install, vendors, monkeypatch, cli, tmp_path):
    install("tushare", "baostock")
    monkeypatch.setenv("TS_TOKEN", "something-else")
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    pd.DataFrame({"token": ["saved-by-set-token"]}).to_csv(tmp_path / "tk.csv")
    vendors.fail("baostock", DROP)
    assert cli("fetch", "600519").refused("baostock")
    assert cli("fetch", "600519", "--source", "tushare").refused("TUSHARE_TOKEN")
    assert not vendors.asked["tushare"]


def test_the_token_is_not_sent_when_another_source_is_chosen_or_serves(install, token, vendors, cli):
    install("tushare", "baostock")
    assert cli("fetch", "600519").status == 0
    vendors.fail("baostock", DROP)
    assert cli("fetch", "000858", "--source", "baostock").status == 2
    assert not vendors.asked["tushare"]


@pytest.mark.parametrize("symbol", ["600519", "510300", "0700.HK", "IBM"])
def test_no_reply_of_sinas_is_run(symbol, use, market, vendors, tmp_path):
    market.list("510300", "00700", "IBM")
    code = f"var hfq={{'data': open({str(tmp_path / 'ran')!r}, 'w').close()}}\n"
    vendors.fail("sina", code, when=lambda request: request["path"].endswith("fq.js"))
    with pytest.raises(DownloadError):
        closecall.fetch(symbol, source=use("sina"))
    assert any(request["path"].endswith("fq.js") for request in vendors.asked["sina"])
    assert not (tmp_path / "ran").exists()


def test_the_token_is_not_sent_unless_tushare_is_named(install, token, vendors):
    install("baostock", "tushare")
    vendors.fail("baostock", DROP)
    with pytest.raises(DownloadError):
        closecall.fetch("600519")
    assert not vendors.asked["tushare"]


def test_a_days_quota_for_indices_is_not_waited_for_and_leaves_the_stocks(use, market, vendors, waits):
    market.list("000300", events=False)
    vendors.fail("tushare", tushare_says("频率超限(5次/天)"), when=lambda request: request["api_name"] == "index_daily")
    with pytest.warns(UserWarning, match="000300"):
        result = closecall.fetch(["000300.SH", "600519"], source=use("tushare"), start="2024-01-01")
    market.check(result.bars, "600519", start="2024-01-01")
    assert sum(waits) < 30
