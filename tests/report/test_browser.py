from contextlib import contextmanager

import pandas as pd
import pytest

import closecall
from tests.support.pages import CHROMIUM, DRAWN, chromium, crowded, panel, rendered, with_evaluation
from tests.support.samples import bars
from tests.support.watchlist import NEW, STALE, STOCKS, evening

pytest.importorskip("playwright")
pytestmark = [pytest.mark.skipif(not CHROMIUM, reason="Chromium is absent"), pytest.mark.xdist_group("browser")]
NAME = "<img src=x onerror=alert(1)>&amp;" + "w" * 50


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@contextmanager
def opened(browser, path, width, charts=6):
    """The drawn page. On the way out, it must have logged nothing, fetched nothing and kept to its width."""
    tab, faults, requests = browser.new_page(viewport={"width": width, "height": 800}, offline=True), [], []
    for event in ("console", "pageerror", "dialog"):
        tab.on(event, lambda fault: faults.append(fault))
    tab.on("request", lambda request: requests.append(request.url))
    tab.goto(path.as_uri())
    tab.wait_for_selector(DRAWN, timeout=120_000)
    yield tab
    assert faults == []
    assert requests == [path.as_uri()]
    assert tab.evaluate("document.documentElement.scrollWidth") == width
    assert tab.locator(".chart:has(.trace)").count() == tab.locator(".chart").count() >= charts
    tab.close()


def plotted(tab, title, field):
    chart = tab.locator("figure", has_text=title).locator(".chart")
    return chart.evaluate("(chart, field) => chart.data.map((trace) => trace[field])", field)


def test_a_chinese_forecast_on_a_desktop(browser, tmp_path):
    result = closecall.forecast(bars(days=600), "ridge", symbol="600519.SH", horizon=3, lang="zh", out=tmp_path)
    with opened(browser, tmp_path / "report.html", 1100) as tab:
        assert "下一收盘价等于最新收盘价" in tab.locator("section p").first.inner_text()
        assert plotted(tab, "近期K线", "x")[-1][-1] == f"{result.forecast['target_date'].max():%Y-%m-%d}"
        assert not tab.locator("#stock").is_visible()


def test_many_stocks_and_models_on_a_phone(browser, tmp_path):
    run = crowded(closecall.compare(panel(2, 500), "ridge"), 18)
    losses = {"model": ["a", "b"], "refit_date": 0, "seed": 0, "epoch": 1, "train_loss": [1, 2], "validation_loss": 3}
    renamed = {name: getattr(run, name).replace({"model": {"model-1": NAME}}) for name in ("predictions", "metrics")}
    (path := tmp_path / "report.html").write_bytes(
        rendered(with_evaluation(run, history=pd.DataFrame(losses), **renamed))
    )
    with opened(browser, path, 360) as tab:
        assert (
            tab.locator(".chart .nsewdrag").evaluate_all("all => Math.min(...all.map(a => a.getBBox().height))") > 150
        )
        prices = tab.locator("figure", has_text="actual: prices")
        assert prices.locator("button").all_inner_texts()[:3] == ["Actual", "model-0", NAME]
        prices.get_by_role("button", name="model-17").click()
        assert prices.locator(".scatterlayer .trace").count() == 6

        tab.locator("figure", has_text="Loss curves").locator("select").select_option("b")
        tab.wait_for_selector(DRAWN)
        assert plotted(tab, "Loss curves", "y") == [[2], [3]]

        tab.select_option("#stock", "S001")
        tab.wait_for_selector(DRAWN)
        last = run.stocks[1].frame["close"].iloc[-1]
        assert plotted(tab, "actual: prices", "y")[0][-1] == pytest.approx(last, 1e-5)
        assert prices.locator(".whose").inner_text() == "S001"


def listed(tab):
    return tab.locator("[data-stock]:visible small").all_inner_texts()


def opened_stock(tab):
    """The row above the chart, once the chart is known to end at that row's close."""
    tab.wait_for_selector(DRAWN)
    symbol = tab.locator("tr:has(+ .opened:visible) small").inner_text()
    assert plotted(tab, "近期K线与预测", "close")[0][-1] == pytest.approx(STOCKS[symbol][1])
    return symbol


@pytest.mark.parametrize("width", [1100, 360])
def test_a_watchlist_sorts_filters_and_opens_by_mouse_and_keyboard(browser, tmp_path, width):
    (path := tmp_path / "report.html").write_bytes(rendered(evening("zh")))
    with opened(browser, path, width, charts=2) as tab:
        by_close = ["600519.SH", "600036.SH", NEW, "000858.SZ"]
        assert "<img src=x" in tab.locator("[data-stock]", has_text=NEW).text_content()
        spills = "cells => cells.filter(cell => cell.scrollWidth > cell.clientWidth + 1).map(cell => cell.textContent)"
        assert tab.locator("[data-stock] td").evaluate_all(spills) == []
        tab.get_by_role("button", name="收盘价").click()
        assert listed(tab) == [*by_close, STALE]
        tab.keyboard.press("Enter")
        assert listed(tab) == [*by_close[::-1], STALE]

        tab.locator("[data-stock] .close").nth(2).click()
        assert opened_stock(tab) == "600036.SH"
        tab.get_by_role("button", name="股票", exact=True).click()
        assert opened_stock(tab) == listed(tab)[1] == "600036.SH"

        tab.get_by_role("searchbox").fill("茅台 ８５８")
        assert listed(tab) == ["000858.SZ", "600519.SH"]
        assert not tab.locator(".opened").is_visible()
        for key, symbol in (("ArrowDown", None), ("Enter", "000858.SZ"), ("ArrowDown", "600519.SH"), ("Escape", None)):
            tab.keyboard.press(key)
            assert (opened_stock(tab) if tab.locator(".opened").is_visible() else None) == symbol
