"""The lab's forms and runs."""

import html
import re
import shlex

import pandas as pd
import pytest

from closecall.commands import find_spec
from closecall.commands.common.options import list_options
from closecall.workspace.jobs import LAB, list_jobs
from tests.support.app import price_file


@pytest.fixture
def site(site):
    site.space.bars.mkdir()
    (site.space.bars / "my & stock.csv").write_bytes(price_file())
    return site


@pytest.mark.parametrize("language", ["en", "zh"])
@pytest.mark.parametrize("command", LAB)
def test_a_form_has_every_option_but_those_that_run_code_or_leave_the_workspace(site, command, language):
    page = site.read(f"/lab/{command}", headers={"Accept-Language": language})
    shown = set(re.findall(r'name="(\w+)"', page.partition('<form id="lab"')[2].partition("</form>")[0]))
    declared = {option.name for option in list_options(find_spec(command), "shell")}
    assert shown == declared - {"plugin", "config", "ray", "out", "export", "save", "lang"}


def test_the_command_line_gives_what_the_form_gave(site, cli, monkeypatch):
    form = {"data": "bars/my & stock.csv", "models": "ridge", "horizon": "2", "settings": "alpha=5\nbacktest.horizon=2"}
    address = site.post("/lab/compare", **form)["go"]
    line = html.unescape(re.search("<pre>(.*)</pre>", page := site.read(address))[1])
    assert "ridge" in page and "metrics.csv" in page and address in site.read("/lab")
    monkeypatch.chdir(site.space.home)
    assert cli(*shlex.split(line)[1:-1], "--out", "again").status == 0
    assert (
        site.read(f"{address}/files/predictions.csv")
        == (site.space.home / "again/predictions.csv").read_bytes().decode()
    )


def test_no_plugin_and_no_other_path_comes_through_a_form(site, tmp_path):
    site.drop({"evil.py": f"open({str(tmp_path / 'ran')!r}, 'w')".encode()}, "extras")
    plugin = str(site.space.extras / "evil.py")
    site.post("/lab/compare", data="bars", models="drift", plugin=plugin, config=plugin, out=str(tmp_path / "out"))
    for form in ({"data": "../bars"}, {"data": "bars", "factors": "/etc/passwd"}, {"data": "bars", "horizon": "0"}):
        site.post("/lab/compare", 400, **form)
    assert [state.status for _, state in list_jobs(site.space, "lab")] == ["done"]
    assert [path.name for path in tmp_path.iterdir()] == ["home"]


def test_a_search_with_an_uploaded_space_is_deleted_and_restored(site):
    site.drop({"space.toml": b"alpha = [1.0, 100.0]"}, "extras")
    address = site.post("/lab/tune", data="bars", model="ridge", search="grid", space="extras/space.toml")["go"]
    assert sorted(pd.read_csv(next(site.space.home.glob("lab/*/trials.csv")))["set_alpha"]) == [1, 100]
    assert 'value="ridge"' in site.read(f"/lab/tune?like={address.rpartition('/')[2]}")
    entry = site.post(f"{address}/remove")["undo"]
    assert site.client.get(address).status_code == 404 and site.list("lab") == []
    site.post("/undo", entry=entry)
    assert "trials.csv" in site.read(address)


def test_a_failed_run_says_why_in_either_language(site):
    address = site.post("/lab/reproduce", study="dmpso-lstm", data="bars", quick="on")["go"]
    assert "has no bars of" in site.read(address)
    site.post("/language")
    assert "中没有" in site.read(address) and str(site.space.home) + "/" not in site.read(address)


def test_posts_are_scored_beside_a_price(site):
    assert "Drop one" in site.post("/lab/sentiment", 400)["error"]
    site.drop({"posts.csv": "标题,时间\n<b>明天涨停</b>,2024-12-02 10:00\n快跑,2024-12-03 11:00\n".encode()}, "extras")
    page = site.read(site.post("/lab/sentiment", posts="extras/posts.csv", prices="bars/my & stock.csv")["go"])
    assert "&lt;b&gt;明天涨停" in page and "sentiment_daily.csv" in page
