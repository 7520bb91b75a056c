"""A folder of downloads grows, and loses nothing."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import closecall
from closecall.commands.common.result import PartialResultWarning
from closecall.core.errors import OutputError
from closecall.data.downloads.errors import DownloadError
from closecall.data.downloads.update import OVERLAP
from closecall.data.load import load_bars
from tests.data.downloads.market import PRICES
from tests.data.downloads.servers import DROP

NAME = "600519.SH.csv"


@pytest.fixture(autouse=True)
def _baostock(install):
    install("baostock")


def test_only_what_is_new_is_asked_for(market, vendors, tmp_path):
    closecall.fetch("600519", out=tmp_path)
    vendors.recover()
    market.move_to("2024-06-16")  # A Sunday.
    assert closecall.fetch("600519", out=tmp_path).status.at[0, "status"] == "current"
    assert not vendors.asked
    market.move_to("2024-06-18")
    assert closecall.fetch("600519", out=tmp_path).status.at[0, "added"] == 2
    (request,) = vendors.asked["baostock"]
    assert len(pd.bdate_range(request["start"], request["end"])) == OVERLAP + 2
    assert request["adjustflag"] == "3"


def test_other_dates_widen_a_file_and_never_trim_it_or_leave_a_hole(market, tmp_path):
    closecall.fetch("600519", start="2024-03-13", end="2024-04-01", out=tmp_path)
    closecall.fetch("600519", start="2024-01-02", end="2024-01-31", out=tmp_path)
    market.check(tmp_path, "600519", start="2024-01-02", end="2024-04-01")
    closecall.fetch("600519", start="2024-06-03", out=tmp_path)
    market.check(tmp_path, "600519", start="2024-01-02")


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda table: table[:0], "empty"),
        (lambda table: table.loc[:"2024-06-07"], "lacks 2024-06-10"),
        (lambda table: table.loc["2024-06-17":], "lacks 2024-05-20"),
        (lambda table: table.drop(pd.date_range("2024-06-05", "2024-06-07")), "lacks 2024-06-05"),
        (lambda table: table.assign(**{price: table[price] * 0.9 for price in PRICES}), "not the file's"),
        (lambda table: pd.concat([table, table.loc[["2024-06-18"]] * 2]).sort_index(), "two bars"),
    ],
)
def test_a_reply_that_does_not_fit_changes_nothing(spoil, words, market, tmp_path):
    closecall.fetch("600519", out=tmp_path)
    before = (tmp_path / NAME).read_bytes()
    market.move_to("2024-06-21")
    market.listed["600519"] = spoil(market.listed["600519"])
    with pytest.raises(DownloadError, match=words):
        closecall.fetch("600519", out=tmp_path)
    assert (tmp_path / NAME).read_bytes() == before


def test_a_late_correction_is_taken(market, tmp_path):
    right = market.listed["600519"]
    market.listed["600519"] = right.assign(close=right["close"].mask(right.index == "2024-06-14", lambda x: x + 0.05))
    closecall.fetch("600519", out=tmp_path)
    market.listed["600519"] = right
    market.move_to("2024-06-17")
    closecall.fetch("600519", out=tmp_path)
    market.check(tmp_path, "600519")


def test_a_second_source_fills_in_until_the_first_is_back(install, market, vendors, tmp_path):
    install("yfinance")
    closecall.fetch("600519", end="2024-02-29", out=tmp_path)
    vendors.fail("baostock", DROP)
    closecall.fetch("600519", out=tmp_path)
    market.check(tmp_path, "600519")
    assert pd.read_csv(tmp_path / NAME).groupby("source")["date"].min()["yahoo"] == "2024-03-01"
    vendors.recover()
    market.move_to("2024-06-17")
    closecall.fetch("600519", out=tmp_path)
    assert market.check(tmp_path, "600519").frame["amount"].notna().all()
    assert set(pd.read_csv(tmp_path / NAME)["source"]) == {"baostock"}


def test_a_late_source_is_said_to_be_late_or_topped_up(install, market, tmp_path):
    market.until["baostock"] = "2024-06-13"
    result = closecall.fetch("600519", out=tmp_path)
    assert result.status.at[0, "status"] == "behind"
    assert "no source had the latest session" in result.summary()
    install("yfinance")
    status = closecall.fetch("600519", out=tmp_path).status
    assert status.loc[0, ["status", "added", "source"]].tolist() == ["updated", 1, "baostock,yahoo"]


@pytest.mark.parametrize("existing", [False, True])
def test_a_run_stopped_between_the_record_and_the_file_goes_on(existing, market, vendors, cli, monkeypatch, tmp_path):
    command = ("fetch", "000858", "600519", "--out", tmp_path)
    if existing:
        cli(*command, "--end", "2024-05-31")
    replace = Path.replace

    def interrupted(path, target):
        if target.name == NAME:
            raise KeyboardInterrupt
        return replace(path, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", interrupted)
        assert cli(*command).status == 130
    vendors.recover()
    assert cli(*command).status == 0
    assert [request["code"] for request in vendors.asked["baostock"]] == ["sh.600519"]
    market.check(tmp_path / NAME, "600519")
    assert not list(tmp_path.rglob("*.tmp"))


@pytest.mark.parametrize(("ours", "words"), [(False, "did not write it"), (True, "has been changed")])
def test_a_users_file_or_edit_is_never_replaced(ours, words, market, tmp_path):
    if ours:
        closecall.fetch("600519", end="2024-05-31", out=tmp_path)
    with (tmp_path / NAME).open("a") as file:
        file.write("my note\n")
    before = (tmp_path / NAME).read_bytes()
    with pytest.warns(PartialResultWarning, match=words):
        closecall.fetch("600519", "000858", out=tmp_path)
    assert (tmp_path / NAME).read_bytes() == before
    market.check(tmp_path / "000858.SZ.csv", "000858")


def test_a_deleted_file_is_fetched_anew(market, tmp_path):
    closecall.fetch("600519", start="2024-05-06", out=tmp_path)
    (tmp_path / NAME).unlink()
    closecall.fetch("600519", out=tmp_path)
    market.check(tmp_path, "600519")


def test_a_folder_of_format_1_is_updated_and_a_later_format_is_refused(market, tmp_path):
    folder = shutil.copytree(Path(__file__).parent / "format1", tmp_path / "data")
    closecall.fetch("600519", out=folder)
    market.check(folder, "600519", start="2024-06-03")
    (folder / ".fetched" / f"{NAME}.json").write_text(json.dumps({"format": 2}))
    with pytest.raises(DownloadError, match="Upgrade closecall"):
        closecall.fetch("600519", out=folder)


def test_without_out_nothing_is_written_until_save_which_loses_no_row(market, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    result = closecall.fetch(["600519", "000858"])
    assert not list(tmp_path.iterdir())
    result.save("data")
    assert [bars.symbol for bars in load_bars("data")] == ["000858.SZ", "600519.SH"]
    assert set(closecall.fetch("600519", out="data").status["status"]) == {"current"}
    with pytest.raises(OutputError, match="lacks"):
        closecall.fetch("600519", start="2024-06-03").save("data")
    market.check(Path("data", NAME), "600519")


def test_a_chinese_watchlist_and_folder(market, cli):
    Path("自选股.txt").write_text("600519 贵州茅台\n", "gbk")
    outcome = cli("fetch", "自选股.txt", "--out", "行情", "--lang", "zh")
    assert outcome.status == 0 and "行情" in outcome.out
    market.check(Path("行情", NAME), "600519")
