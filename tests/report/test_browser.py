import re
from contextlib import contextmanager
from functools import cache
from itertools import combinations

import pandas as pd
import pytest

import closecall
from closecall.report.blocks import Cell, Column, Row, StockList
from closecall.report.html import Page, render_page
from closecall.report.phrases import Phrases
from tests.support.pages import CHROMIUM, DRAWN, chromium, crowded, panel, rendered, with_evaluation
from tests.support.samples import bars
from tests.support.watchlist import NEW, STALE, STOCKS, evening, table

expect = pytest.importorskip("playwright.sync_api").expect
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


BOXES = "all => all.map(one => one.getBoundingClientRect().toJSON())"
# Where each cell's text really lies, which may be outside the cell.
TEXTS = """cells => cells.map(cell => {
    const range = document.createRange();
    range.selectNodeContents(cell.querySelector("small") ?? cell);
    return [range.getBoundingClientRect().toJSON(), cell.getBoundingClientRect().toJSON()];
})"""


def is_within(inner, outer):
    return all(inner[side] >= outer[side] - 1 for side in ("left", "top")) and all(
        inner[side] <= outer[side] + 1 for side in ("right", "bottom")
    )


def overlap(one, other):
    width, height = (
        min(one[end], other[end]) - max(one[start], other[start])
        for start, end in (("left", "right"), ("top", "bottom"))
    )
    return width > 1 and height > 1


@cache
def held(lang):
    holdings = pd.DataFrame(
        {"symbol": ["600519", "600036"], "shares": [100, 2000], "cost": [1500, 90], "stop": [1380, None]}
    )
    return closecall.forecast(table(), "market", holdings=holdings, lang=lang)


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_no_cell_vanishes_or_overlaps_at_any_width_or_in_print(browser, tmp_path, lang):
    (path := tmp_path / "report.html").write_bytes(rendered(held(lang)))
    tab = browser.new_page()
    tab.goto(path.as_uri())
    assert tab.locator(".watchlist").count() == 2
    for width, media in ((1280, "screen"), (900, "screen"), (375, "screen"), (700, "print")):
        tab.emulate_media(media=media)
        tab.set_viewport_size({"width": width, "height": 800})
        tab.wait_for_function(
            f"document.querySelector('.stocks').classList.contains('cards') == {str(width < 1000).lower()}"
        )
        pairs = tab.locator("[data-stock]:not(.idle) > td").evaluate_all(TEXTS)
        assert len(pairs) == 4 * 13
        assert all(text["width"] > 0 and is_within(text, cell) and cell["right"] <= width for text, cell in pairs)
        assert not any(overlap(one[1], other[1]) for one, other in combinations(pairs, 2))
        if media == "print":
            assert max(box["right"] for box in tab.locator(".scroll table").evaluate_all(BOXES)) <= width
    assert tab.locator("body").inner_text().count({"en": "advice", "zh": "建议"}[lang]) == 1
    tab.close()


def hover(tab, chart, point):
    """Return the tooltip's text, once its box is known to hold the text and to lie in the chart."""
    chart.scroll_into_view_if_needed()
    box = chart.locator(".boxlayer path").nth(point).bounding_box()
    tab.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    (tip := chart.locator(".hoverlayer .legend")).wait_for()
    frame = tip.locator("rect.bg").evaluate_all(BOXES)[0]
    assert is_within(frame, chart.evaluate_all(BOXES)[0])
    assert all(is_within(text, frame) for text in tip.locator("text").evaluate_all(BOXES))
    return tip.text_content()


@pytest.mark.parametrize("width", [1280, 375])
def test_an_opened_row_has_tooltips_zoom_its_days_and_a_price_to_try(browser, tmp_path, width):
    (path := tmp_path / "report.html").write_bytes(rendered(result := held("zh")))
    tab = browser.new_page(viewport={"width": width, "height": 800})
    tab.goto(path.as_uri())
    tab.locator("[data-stock]", has_text="600519").click()
    tab.wait_for_selector(DRAWN)
    sheet = tab.locator(".sheet:visible")
    text = hover(tab, chart := sheet.locator(".chart"), -1)
    assert "收盘 1435.86" in text and not re.search("[a-z]|预测", text)
    assert f"{result.forecast['target_date'].max():%Y-%m-%d}" in sheet.locator("table").last.inner_text()

    def read_chances():
        return [int(text.split()[-1].strip("<%")) for text in sheet.locator("output span").all_inner_texts()[1:]]

    own = result.positions.set_index("symbol").loc["600519.SH"]
    assert read_chances() == pytest.approx([100 * own[f"p_stop_{days}"] for days in (1, 5, 20)], abs=1)
    week = result.levels.query("symbol == '600519.SH' and horizon == 5")["high_q90"].item()
    sheet.get_by_role("spinbutton").fill(f"{week:.2f}")
    assert read_chances()[1] == 10
    chart.scroll_into_view_if_needed()
    line = chart.locator(".shapelayer path").last.bounding_box()
    tab.mouse.move(x := line["x"] + line["width"] / 2, y := line["y"] + line["height"] / 2)
    tab.mouse.down()
    tab.mouse.move(x, y + 15, steps=3)
    tab.mouse.up()
    expect(sheet.get_by_role("spinbutton")).not_to_have_value(f"{week:.2f}")
    assert float(sheet.get_by_role("spinbutton").input_value()) < week

    for _ in range(3):
        sheet.get_by_role("button", name="放大").click()
    assert chart.evaluate("chart => chart.layout.xaxis.range[1] - chart.layout.xaxis.range[0]") < 10
    assert sum(text.startswith("20") for text in chart.locator(".xtick").all_text_contents()) >= 2
    assert tab.evaluate("document.documentElement.scrollWidth") == width
    tab.close()


def test_the_filter_knows_every_spelling_and_outlasts_back(browser, tmp_path):
    (path := tmp_path / "report.html").write_bytes(rendered(evening()))
    tab = browser.new_page()
    tab.goto(path.as_uri())
    for spelling in ("SH600519", "600519.XSHG", "600519.ss", "sh.600519"):
        tab.get_by_role("searchbox").fill(spelling)
        assert listed(tab) == ["600519.SH"]
    tab.goto("about:blank")
    tab.go_back()
    assert (tab.get_by_role("searchbox").input_value(), listed(tab)) == ("sh.600519", ["600519.SH"])
    tab.close()


def test_a_long_list_shows_a_part_and_searches_the_whole(browser, tmp_path):
    rows = [Row(0, f"{600000 + number}.SH", "x", [Cell(str(number), number)]) for number in range(700)]
    page = Page("", [[StockList([Column("stock", "Stock"), Column("rank", "Rank")], rows)]], Phrases("en"))
    (path := tmp_path / "report.html").write_bytes(render_page(page))
    with opened(browser, path, 1100, charts=0) as tab:
        assert len(listed(tab)) == 100
        tab.get_by_role("button", name="Rank").click()
        tab.get_by_role("button", name="Show more").click()
        assert (len(listed(tab)), listed(tab)[0]) == (200, "600699.SH")
        tab.get_by_role("searchbox").fill("600001")
        assert listed(tab) == ["600001.SH"]
