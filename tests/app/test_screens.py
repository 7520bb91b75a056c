"""An evening in the app, in Chromium."""

from contextlib import contextmanager

import pandas as pd
import pytest

from tests.support.app import price_file, started
from tests.support.pages import CHROMIUM, DRAWN, chromium

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = [pytest.mark.skipif(not CHROMIUM, reason="Chromium is absent"), pytest.mark.xdist_group("app screens")]
NAME = "<img src=x onerror=alert(1)>"
WAIT = 90_000


@contextmanager
def opened(home, width, locale):
    """On the way out, the pages must have run into no fault and asked no other address."""
    with started(home) as address, chromium() as browser:
        tab, faults, asked = browser.new_page(viewport={"width": width, "height": 800}, locale=locale), [], []
        tab.set_default_timeout(WAIT)
        for event in ("pageerror", "dialog"):
            tab.on(event, lambda fault: faults.append(fault))
        tab.on("console", lambda line: "400" in line.text or faults.append(line.text))
        tab.on("request", lambda request: asked.append(request.url))
        tab.goto(address)
        yield tab
        assert faults == [] and [url for url in asked if not url.startswith(address)] == []


def visit(tab, name):
    tab.locator("nav").get_by_role("link", name=name).click()
    expect(tab.locator("nav [aria-current]")).to_have_text(name)
    tab.wait_for_load_state()
    assert tab.evaluate("document.documentElement.scrollWidth") == tab.viewport_size["width"]


def press(tab, name):
    tab.get_by_role("button", name=name, exact=True).locator("visible=true").first.click()


def choose(tab, files):
    payloads = [{"name": name, "mimeType": "text/csv", "buffer": content} for name, content in files.items()]
    tab.locator(".drop input").first.set_input_files(payloads)


def test_an_investors_evening_in_chinese_on_a_phone(tmp_path):
    named = b"".join(
        line + b"," + (NAME.encode() if at else b"name") + b"\n" for at, line in enumerate(price_file().splitlines())
    )
    with opened(tmp_path, 380, "zh-CN") as tab:
        choose(tab, {"600519.SH.csv": named, "000001.csv": price_file(1, scale=100)})
        tab.wait_for_selector(DRAWN)
        tab.get_by_text("需要你确认").click()
        press(tab, "股票 000001.SZ")
        tab.get_by_role("link", name="000001.SZ").wait_for()

        visit(tab, "持仓")
        for name, text in {"symbol": "600519", "shares": "300"}.items():
            tab.locator(f".rows [name={name}]").fill(text)
        press(tab, "查看持仓风险")
        tab.get_by_role("heading", name="我的持仓").and_(tab.locator("body[aria-busy=false] *")).wait_for()
        assert pd.read_csv(tmp_path / "today" / "positions.csv")["shares"].tolist() == [300]

        visit(tab, "自选股")
        tab.get_by_role("link", name=NAME).click()
        tab.locator(".chart .trace").first.wait_for()
        probe = tab.locator(".probe").locator("visible=true")
        before = probe.inner_text()
        probe.locator("[type=number]").fill("1")
        assert probe.inner_text() != before and "<1%" in probe.inner_text()
        assert tab.evaluate("document.documentElement.scrollWidth") == 380

        visit(tab, "排名")
        press(tab, "给自选股排名")
        tab.wait_for_selector(DRAWN)
        expect(tab.locator("main")).to_contain_text(NAME)
        visit(tab, "战绩")
        press(tab, "English")
        expect(tab.locator("main")).to_contain_text("Evening by evening")


def test_a_dropped_file_a_deletion_and_the_lab_in_english_on_a_desktop(tmp_path):
    with opened(tmp_path, 1200, "en-GB") as tab:
        tab.locator("#words").fill("000001")
        press(tab, "Download")
        expect(tab.locator(".error button")).to_have_text(["000001.SH", "000001.SZ"])
        dropped = tab.evaluate_handle(
            "text => { const all = new DataTransfer(); all.items.add(new File([text], 'AAPL.csv')); return all; }",
            price_file().decode(),
        )
        tab.dispatch_event("main", "drop", {"dataTransfer": dropped})
        tab.wait_for_selector(DRAWN)
        expect(tab.locator("main")).to_contain_text("AAPL")

        visit(tab, "Stocks")
        press(tab, "Delete")
        press(tab, "Keep")
        assert (tmp_path / "bars" / "AAPL.csv").exists()
        press(tab, "Delete")
        tab.locator("dialog .danger").click()
        expect(tab.locator("main")).to_contain_text("There are no stocks yet")
        press(tab, "Undo")
        tab.get_by_role("link", name="AAPL").wait_for()

        visit(tab, "Lab")
        tab.locator("[name=models]").fill("ridge")
        tab.locator("[name=horizon]").fill("0")
        press(tab, "Start")
        expect(tab.locator("#lab .error")).to_contain_text("horizon")
        tab.locator("[name=horizon]").fill("2")
        tab.reload()
        expect(tab.locator("pre")).to_contain_text("closecall compare bars --models=ridge --horizon=2")
        press(tab, "Start")
        tab.wait_for_selector(DRAWN)
        tab.locator("summary", has_text="Files").click()
        with tab.expect_download() as download:
            tab.get_by_role("link", name="metrics.csv", exact=True).click()
        assert set(pd.read_csv(download.value.path())["model"]) == {"naive", "ridge"}
