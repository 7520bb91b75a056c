"""Files come in, are questioned, replaced, deleted and restored."""

import io
import json
import shutil
from datetime import UTC, datetime, timedelta

import pandas as pd
import pytest

from closecall.workspace import schedule, trash
from closecall.workspace.jobs import list_jobs
from closecall.workspace.uploads import clean_name
from tests.support.app import price_file
from tests.support.samples import FIXTURES

HOLDINGS = "证券代码,证券名称,股票余额,成本价\n600519,贵州茅台,200,12.5\n".encode("gbk")


def symbols(site):
    return sorted(set(pd.read_csv(site.space.home / "today" / "forecast.csv")["symbol"]))


def test_sound_files_are_forecast_and_the_others_wait_with_a_reason(site):
    assert "Add your stocks" in site.read("/")
    site.drop({"600519.SH.csv": price_file(), "000858.csv": price_file(1), "note.csv": b"hello", "h.xls": HOLDINGS})
    assert symbols(site) == ["000858.SZ", "600519.SH"] and site.list("inbox") == ["note.csv"]
    assert "need an answer: 1" in site.read("/")
    assert pd.read_csv(site.space.home / "today" / "positions.csv")["shares"].tolist() == [200]
    assert "note.csv has no header" in (page := site.read("/stocks")) and "Read 330 daily bars" in page
    assert "note.csv 没有同时包含" in site.read("/stocks", headers={"Accept-Language": "zh-CN,zh;q=0.9"})


def test_an_ambiguity_is_settled_once_by_a_click(site):
    files = {"000001.csv": price_file(scale=100), "mine.csv": price_file(1, open="P1", close="P2")}
    site.drop(files)
    assert "The index 000001.SH" in (page := site.read("/stocks")) and "P2 (ends at" in page
    site.post("/stocks/answer", 404, file="inbox/000001.csv", answer="../600519.SH")
    site.post("/stocks/answer", file="inbox/000001.csv", answer="000001.SH")
    site.post("/stocks/answer", file="inbox/mine.csv", answer="4")
    forecast = pd.read_csv(site.space.home / "today" / "forecast.csv").groupby("symbol")["last_close"].first()
    assert forecast["mine"] == float(files["mine.csv"].splitlines()[-1].split(b",")[4])
    site.drop(files)
    assert site.list("inbox") == [] and site.list("bars") == ["000001.SH.csv", "mine.csv"]


def test_a_new_export_replaces_the_old_one_which_is_kept_and_the_journal_is_settled(site):
    site.drop({"600519.csv": price_file(days=329)})
    site.drop({"600519.csv": price_file()})
    (entry,) = trash.list_entries(site.space)
    assert (site.space.trash / entry.id / "bars" / "600519.csv").read_bytes() == price_file(days=329)
    assert pd.read_csv(site.space.home / "today" / "journal.csv").dropna(subset="actual")["horizon"].max() == 1
    assert "Evening by evening" in site.read("/record")


def test_an_export_of_another_stock_under_the_same_name_replaces_nothing(site):
    for seed, code in enumerate(("600519", "000858")):
        site.drop({"Table.txt": f"{code} 名称 日线 前复权\n".encode() + price_file(seed)})
    assert symbols(site) == ["000858.SZ", "600519.SH"]


def test_a_refused_file_never_replaces_a_sound_one(site):
    site.drop({"600519.csv": price_file()})
    site.drop({"600519.csv": b"date,close\n"})
    assert (site.space.bars / "600519.csv").read_bytes() == price_file()


@pytest.mark.parametrize(
    "name", ["../../up.csv", "..\\..\\up.csv", "/etc/up.csv", "C:up.csv", "..", "con.csv", ".app", "x" * 400 + ".csv"]
)
def test_an_upload_stays_in_its_folder(site, name, tmp_path):
    site.drop({name: b"text"}, "extras")
    assert [path.name for path in tmp_path.iterdir()] == ["home"]
    assert site.list("extras") == [clean_name(name)] and len(clean_name(name)) <= 150


def test_an_upload_past_the_limit_is_refused(site):
    site.client.application.config["MAX_CONTENT_LENGTH"] = 1000
    assert "at most" in site.post("/upload/inbox", 413, file=(io.BytesIO(price_file()), "a.csv"))["error"]
    assert site.list("inbox") == []


def test_a_deleted_stock_comes_back_with_its_line_of_the_list(site):
    site.drop({"600519.SH.csv": price_file(), "000858.SZ.csv": price_file(1)})
    site.space.watchlist.write_text("# mine\n600519 贵州茅台\n000858\n", "utf-8")
    site.post("/stocks/remove", 404, file="../home/watchlist.txt")
    entry = site.post("/stocks/remove", file="bars/600519.SH.csv")["undo"]
    assert site.list("bars") == ["000858.SZ.csv"] and site.space.watchlist.read_text() == "# mine\n000858\n"
    assert "have changed since this page" in site.read("/")
    site.post("/undo", entry=entry)
    assert (site.space.bars / "600519.SH.csv").read_bytes() == price_file()
    assert "600519 贵州茅台" in site.space.watchlist.read_text("utf-8")
    assert "no longer in the trash" in site.post("/undo", 400, entry=entry)["error"]


def test_only_replaced_versions_leave_the_trash_with_age(site):
    for is_replaced in (True, False):
        entry = trash.discard(site.space, str(is_replaced), [], is_replaced=is_replaced)
        old = entry.model_copy(update={"time": entry.time - timedelta(days=trash.KEPT_DAYS + 1)})
        (site.space.trash / entry.id / "entry.json").write_text(old.model_dump_json())
    trash.drop_old_versions(site.space)
    assert [entry.label for entry in trash.list_entries(site.space)] == ["False"]


def test_a_record_in_the_trash_cannot_lead_out_of_the_workspace(site, tmp_path):
    entry = trash.discard(site.space, "edited", [])
    (site.space.trash / "out.txt").write_text("text")
    record = json.loads(entry.model_dump_json()) | {"paths": ["../out.txt"]}
    (site.space.trash / entry.id / "entry.json").write_text(json.dumps(record))
    site.post("/undo", entry=entry.id)
    assert not (tmp_path / "out.txt").exists()


def test_holdings_are_saved_as_typed_and_a_stale_tab_overwrites_nothing(site):
    row = {"symbol": "000858", "name": "@cmd()", "shares": "1,000", "cost": "about 9", "stop": "-1", "target": ""}
    version = site.post("/holdings", version="", **row)["version"]
    assert all(f'value="{text}"' in site.read("/holdings") for text in ("000858", "1000", "about 9", "-1"))
    assert "'@cmd()" in site.space.holdings.read_text("utf-8-sig") and 'value="@cmd()"' in site.read("/holdings")
    assert "another tab" in site.post("/holdings", 400, version="", **row | {"shares": "5"})["error"]
    entry = site.post("/holdings", version=version, removed="")["undo"]
    assert "000858" not in site.read("/holdings")
    site.post("/undo", entry=entry)
    assert 'value="1000"' in site.read("/holdings")


def test_a_hand_made_holdings_file_is_kept_when_the_page_first_saves(site):
    site.space.holdings.write_bytes(typed := b"symbol,shares,note\n600519,100,for the house\n")
    version = site.read("/holdings").partition('name="version" value="')[2][:16]
    site.post("/holdings", version=version, symbol="600519", name="", shares="200", cost="", stop="", target="")
    assert [path.read_bytes() for path in site.space.trash.glob("*/holdings.csv")] == [typed]


def test_tongdaxins_own_list_and_bars_are_followed(site, tmp_path):
    (store := tmp_path / "new_tdx" / "vipdoc" / "sz" / "lday").mkdir(parents=True)
    (lists := tmp_path / "new_tdx" / "T0002" / "blocknew").mkdir(parents=True)
    for name in ("sz002999.day", "sz002998.day"):
        shutil.copy(FIXTURES / "layouts" / "sz002999.day", store / name)
    (lists / "ZXG.blk").write_bytes(b"\r\n1999999\r\n0399001\r\n0002999\r\n")
    site.post("/stocks/link", folder=f'"{tmp_path / "new_tdx"}"')
    assert site.list("bars") == ["sz002999.day"]
    site.post("/stocks/add", words="002998")
    assert site.list("bars") == ["sz002998.day", "sz002999.day"]
    assert "is not a folder" in site.post("/stocks/link", 400, folder=str(tmp_path / "none"))["error"]


def test_a_folder_of_exports_is_followed_without_what_was_deleted(site, tmp_path):
    (exports := tmp_path / "exports").mkdir()
    for seed, name in enumerate(("600519.csv", "000858.csv")):
        (exports / name).write_bytes(price_file(seed, 320))
    site.post("/stocks/link", folder=str(exports))
    site.post("/stocks/remove", file="bars/000858.csv")
    (exports / "600519.csv").write_bytes(price_file())
    site.post("/run/update")
    assert symbols(site) == ["600519.SH"] and (site.space.bars / "600519.csv").read_bytes() == price_file()
    assert len(list(exports.iterdir())) == 2


def test_a_typed_code_that_is_also_an_index_offers_both_and_a_path_is_no_symbol(site):
    assert site.post("/stocks/add", 400, words="AAPL 000001")["choices"]["000001.SZ"] == "AAPL 000001.SZ"
    assert "not a symbol" in site.post("/stocks/add", 400, words="/etc/passwd")["error"]
    assert list_jobs(site.space, "today") == []


def test_the_clock_updates_once_after_each_close(site):
    site.drop({"600519.SH.csv": price_file()})

    def count(*moment):
        schedule.update_if_due(site.space, datetime(*moment, tzinfo=UTC))
        return len(list_jobs(site.space, "today")) - 1

    assert count(2026, 3, 5, 12) == 0
    site.post("/automatic", on="on")
    # Shanghai closes at 07:00 UTC, and the 6th is a Friday.
    moments = [(5, 12), (6, 9), (6, 10), (6, 11), (8, 12), (9, 10)]
    assert [count(2026, 3, *moment) for moment in moments] == [1, 1, 2, 2, 2, 3]


def test_a_model_is_trained_used_and_deleted(site):
    site.drop({"600519.SH.csv": price_file()})
    models = []
    for path in ("/run/train", "/run/update", "/model/remove"):
        site.post(path)
        models.append(pd.read_csv(site.space.home / "today" / "forecast.csv")["model"].iloc[0])
    assert models == ["auto", "auto", "market"] and not site.space.model.exists()


def test_ranking_and_downloads(site):
    site.drop({"600519.SH.csv": price_file()})
    site.post("/run/rank", horizon="5")
    assert "at least 2 stocks" in site.read("/ranking")
    site.drop({"000858.SZ.csv": price_file(1)})
    site.post("/run/rank", horizon="5")
    assert "000858.SZ" in site.read("/ranking") and "000858.SZ" in site.read("/download/ranking/ranking.csv")
    for path in ("today/../holdings.csv", "today/%2e%2e/.app/preferences.json", "bars/600519.SH.csv"):
        assert site.client.get(f"/download/{path}").status_code == 404
