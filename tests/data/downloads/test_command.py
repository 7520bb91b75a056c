"""What a user types, and what they are told."""

import pytest

import closecall
from closecall.core.errors import SettingError
from closecall.data.downloads.symbols import list_symbols, parse_target
from tests.support.app import open_site


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("# mine\n600519 贵州茅台\n\nSZ#000858  # 五粮液\nAAPL Apple Inc\n", "gbk"),
        ("600519，000858, AAPL", "utf-8"),
        ('名称,代码,成本\r\n贵州茅台,600519,1700\r\n五粮液,\'000858,150\r\n"Apple, Inc",AAPL,180\r\n', "utf-8-sig"),
        ("code\tname\nsh.600519\t贵州茅台\n000858.XSHE\t五粮液\naapl\tApple\n", "utf-16"),
    ],
)
def test_watchlists(text, encoding, tmp_path):
    (tmp_path / "list.txt").write_bytes(text.encode(encoding))
    assert [parse_target(word).symbol for word in list_symbols([tmp_path / "list.txt"])] == [
        "600519.SH",
        "000858.SZ",
        "AAPL",
    ]


def test_a_series_and_the_ticker_of_the_same_name_are_told_apart():
    assert (parse_target("GDP"), parse_target("GDP.US").symbol) == ("gdp", "GDP")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], ["Nothing to fetch"]),
        (["missing.txt"], ["missing.txt", "Check the path"]),
        (["000001"], ["000001.SH", "000001.SZ"]),
        (["858"], ["858", "in full"]),
        (["113050"], ["only stocks, funds and indices"]),
        (["600519"], ["pip install baostock", "pip install akshare"]),
        (["AAPL"], ["pip install yfinance"]),
        (["cpi"], ["pip install akshare"]),
        (["600519", "--source", "tushare"], ["pip install tushare"]),
        (["600519", "--source", "akshar"], ["Did you mean 'akshare'"]),
        (["600519", "--start", "2024-13-01"], ["2024-13-01", "year first"]),
        (["600519", "--start", "2024-02-01", "--end", "2024-01-01"], ["Swap them"]),
        (["600519", "--timeout", "0"], ["timeout"]),
    ],
)
def test_mistakes_and_missing_libraries(arguments, words, install, cli):
    assert cli("fetch", *arguments).refused(*words)


def test_mistakes_that_need_a_library(install, vendors, cli, tmp_path):
    install("baostock")
    (tmp_path / "file").write_bytes(b"PK\x03\x04\0\0")
    assert cli("fetch", "AAPL", "--source", "baostock").refused("--source yahoo")
    assert cli("fetch", "600519", "--start", "2030-01-01").refused("No session has closed")
    assert cli("fetch", "600519", "--out", "file").refused("Cannot write")
    assert cli("fetch", "file").refused("not plain text")
    assert not vendors.asked
    with pytest.raises(SettingError, match="in quotes"):
        closecall.fetch(858)


def test_an_evening_with_a_watchlist(install, vendors, cli, tmp_path):
    install("baostock")
    (tmp_path / "list.txt").write_text("600519\n600000\n000858\nsh600519\n")
    outcome = cli("fetch", "list.txt")
    assert outcome.refused("1 of 3 failed")
    assert outcome.out.startswith("Fetched 2 of 3")
    assert "600000.SH: baostock: the reply was empty" in outcome.out
    assert len(vendors.asked["baostock"]) == 3
    assert "已是最新" in cli("fetch", "600519", "--lang", "zh").out
    assert "2 stocks" in cli("inspect", "closecall-data").out


def test_a_name_is_looked_up_and_stays_in_the_file(install, market, cli):
    install("baostock")
    assert cli("fetch", "茅台", "--out", "bars").status == 0
    market.move_to("2024-06-18")
    assert cli("fetch", "600519", "--out", "bars").status == 0
    assert market.check("bars/600519.SH.csv", "600519").name == "贵州茅台"


@pytest.mark.parametrize(
    ("name", "words"), [("贵州", ["600519.SH 贵州茅台", "601997.SH 贵州银行"]), ("没有这个", ["No stock is named"])]
)
def test_a_name_that_is_not_one_stock_is_refused(name, words, install, cli):
    install("baostock")
    outcome = cli("fetch", name)
    assert outcome.status == 2 and all(word in " ".join((outcome.out + outcome.err).split()) for word in words)


def test_the_app_downloads_what_is_typed_and_updates_it_later(install, market, tmp_path, monkeypatch):
    install("baostock")
    site = open_site(tmp_path, monkeypatch)
    site.post("/stocks/add", words="贵州茅台，000858 600000")
    assert site.space.watchlist.read_text().split() == ["600519.SH", "000858.SZ"]
    assert "贵州茅台" in (page := site.read("/")) and "600000.SH: baostock: the reply was empty" in page
    market.move_to("2024-06-18")
    site.post("/run/update")
    market.check(site.space.bars / "000858.SZ.csv", "000858")
    assert "2024-06-14" in (record := site.read("/record")) and "2024-06-18" in record
