import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from rich.cells import cell_len
from rich.console import Console

import closecall
from closecall.commands.common import notices
from closecall.evaluation.list_metrics import score_list
from closecall.evaluation.verdict import Verdict
from closecall.report.blocks import Chart, StockList, Table, flatten
from closecall.report.html import render_fragment
from closecall.report.phrases import Phrases
from closecall.report.sections.verdict import describe_verdict
from closecall.report.terminal import show
from tests.support.lists import forecasts
from tests.support.pages import panel, rendered
from tests.support.samples import bars
from tests.support.watchlist import DAYS, NEW, SEEN, STALE, STOCKS, evening, runs, table, with_journal

EN = Phrases("en")


def text_of(run):
    return run.summary()


def page_blocks(run):
    return [block for section in run.page.sections for block in section]


def stock_list(run):
    return next(block for block in page_blocks(run) if isinstance(block, StockList))


def row_of(run, symbol):
    return next(row for row in stock_list(run).rows if row.symbol == symbol)


def test_the_verdict_leads_and_a_row_has_the_numbers_of_the_forecast():
    run = runs()[0]
    lines = text_of(run).splitlines()
    assert lines[1].startswith("No evidence that ridge beats")
    assert "over the whole list, 1-3 bars ahead" in lines[1]
    first, _, last = run.forecast.query("symbol == '600036.SH' and model == 'ridge'").itertuples()
    day, later, *_ = (line.split()[2:] for line in lines if line.startswith("600036.SH 招商银行"))
    change, ends = f"{first.forecast / first.last_close - 1:+.2%}", f"{first.q10:.2f}-{first.q90:.2f}"
    assert day[:5] == [f"{first.last_close:.2f}", str(first.rank), change, ends, f"{first.p_up:.0%}"]
    assert later[:2] == [f"{last.q10:.2f}-{last.q90:.2f}", f"{last.q10 / last.last_close - 1:+.1%}"]


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_the_list_lines_up_in_80_columns(lang):
    show(evening(lang).blocks(), Console(file=(out := io.StringIO()), width=80))
    lines = [line for line in out.getvalue().splitlines() if line[:9] in STOCKS]
    assert [line[:9] for line in lines[:5]] == [*(symbol for symbol in STOCKS if symbol != STALE), STALE]
    assert len({cell_len(line) for line in lines[:4]}) == 1
    assert max(map(cell_len, lines)) <= 80
    assert lines[2].split()[:3] == ["600519.SH", "贵州茅台", "1,435.86"]
    assert "\x1b" not in out.getvalue()


def test_a_stale_stock_shows_its_date_and_no_forecast_and_a_skipped_file_its_reason():
    run = evening()
    stale, text = stock_list(run).rows[-1], text_of(run)
    assert (stale.symbol, len(stale.cells), stale.note) == (STALE, 1, f"stale: last bar {DAYS[-6]:%Y-%m-%d}")
    assert "Forecast" not in [trace["name"] for trace in stock_list(run).chart.figures[stale.stock]["data"]]
    assert "4 current, 1 stale, 1 skipped." in text
    assert "Skipped bad.csv: It has no <b>closes</b>." in text
    assert "<b>" not in (html := render_fragment(run.blocks()))
    assert "<img" not in html
    assert "stale: last bar" in html


@pytest.mark.parametrize("stocks", [1, 2])
def test_a_list_of_nothing_but_stale_stocks(stocks):
    run = closecall.forecast(panel(stocks, 200), "drift")
    run = replace(run, forecast=run.forecast.assign(status="stale"), levels=run.levels[:0])
    assert "stale" in text_of(run).lower()
    assert b"Next close" not in rendered(run)


def test_recent_outcomes_are_the_journals_once_it_has_any_and_never_a_mixture():
    run = evening()
    journal = run.journal.query("symbol != @NEW").copy()
    own = journal.query("symbol == '600519.SH' and model == 'ridge' and horizon == 1").dropna(subset="actual").index
    journal.loc[own, "actual"] = journal.loc[own, "forecast"]
    journal.loc[own[[0, -3]], "actual"] *= 2
    journal.loc[own[-1], "actual"] /= 2
    run = with_journal(run, journal)
    held = row_of(run, "600519.SH").cells[-2]
    assert (stock_list(run).columns[-2].group, held.text, held.drawn[-3:]) == ("Live", "8/10", (1, 0, -1))
    assert row_of(run, NEW).cells[-2].text == "-"
    assert stock_list(runs()[1]).columns[-2].group == "Test"
    assert "Live record" not in text_of(runs()[1])


def test_the_live_record_is_of_this_lists_journal_alone():
    run = evening()
    journal = run.journal
    run = with_journal(run, pd.concat([journal, journal.assign(symbol="other", actual=1.0)]))
    section = next(blocks for blocks in run.page.sections if blocks and "Live record" in repr(blocks[0]))
    settled = journal.query("model == 'ridge'").dropna(subset="actual")
    assert f"Settled forecasts: {len(settled)}," in section[1].text
    assert section[1].text.endswith("Still open: 12.")
    own = settled[settled["horizon"] == 1]
    first = section[2].rows[0]
    assert first[:3] == ["1", "12", str(len(own))]
    assert first[5] == f"{own['actual'].between(own['q10'], own['q90']).mean():.0%}"
    assert first[-1] == "needs 20 dates"


def test_the_journals_ranges_stand_behind_their_candles_in_todays_terms():
    run = evening()
    row = row_of(run, "600519.SH")
    drawn = {
        day: (low, low + height, trace["name"])
        for trace in stock_list(run).chart.figures[row.stock]["data"]
        if trace.get("type") == "bar"
        for day, low, height in zip(trace["x"], trace["base"], trace["y"], strict=True)
    }
    issued = run.predictions.query("symbol == '600519.SH' and model == 'ridge' and horizon == 1")[-12:]
    assert len(drawn) == 12
    for line in issued.itertuples():
        *ends, name = drawn[f"{line.target_date:%Y-%m-%d}"]
        assert ends == pytest.approx([line.q10, line.q90], 1e-4)
        assert ("held" in name) == (line.q10 <= line.actual <= line.q90)


def test_a_loaded_model_gives_its_age_and_the_stocks_that_are_new_to_it(tmp_path):
    text = text_of(runs()[1])
    assert f"seen the bars up to {SEEN}; trading days since: 30. Not in its backtest: {NEW}." in text
    assert "record saved with the model, on 4 stocks" in text
    assert "seen the bars" not in text_of(runs()[0])
    closecall.forecast(bars()[:-70], "drift", save=tmp_path / "old.zip")
    text = closecall.forecast(bars(), load=tmp_path / "old.zip").summary()
    assert "trading days since: 70. That is over 90 days: train it again" in text
    assert "trading days since: 40 or more" in closecall.forecast(bars()[-40:], load=tmp_path / "old.zip").summary()


@pytest.mark.parametrize(("now", "is_old"), [("2025-01-01 12:00", 0), ("2025-01-02 06:59", 0), ("2025-01-02 07:01", 1)])
def test_bars_are_old_once_the_market_has_closed_again(monkeypatch, now, is_old):
    # New Year's Day is a holiday, and Shanghai closes at 07:00 UTC.
    monkeypatch.setattr(notices, "read_clock", lambda: pd.Timestamp(now, tz="UTC"))
    assert closecall.forecast(table(), "drift").summary().count("The bars end on 2024-12-31 (days ago: 2)") == is_old
    assert "The bars end on" not in closecall.forecast(table(), "drift", end=SEEN).summary()


def test_markets_keep_their_own_dates_but_share_colours_and_estimates_are_marked():
    symbols = {"S000": "600519.SH", "S001": "00700.HK", "S002": "my fund"}
    run = closecall.forecast(panel(3, 200).query("date <= '2024-09-30'").replace({"symbol": symbols}), "drift")
    text = text_of(run)
    assert "600519.SH: from the close of 2024-09-30, for 2024-10-08, 2024-10-14, 2024-11-04." in text
    assert [row.mark for row in stock_list(run).rows] == ["", "", "*"]
    assert "00700.HK: from the close of 2024-09-30, for 2024-10-02, 2024-10-08, 2024-10-30." in text
    assert "An estimated date" in text
    rising = replace(run, levels=run.levels.assign(forecast=1.01 * run.levels["last_close"]))
    assert [row.cells[3].colour for row in stock_list(rising).rows] == ["green"] * 3
    assert "Day: 01-01*" in closecall.forecast(panel(2, 200), "drift").summary()


def test_the_saved_verdict_speaks_until_the_model_has_a_record_of_its_own(tmp_path):
    every, model = table("strong"), tmp_path / "model.zip"
    trained = closecall.forecast(every, "ridge", end=DAYS[-70], save=model, out=tmp_path)
    assert pd.read_csv(tmp_path / "list_metrics.csv")["verdict"][0] == "better"
    soon = closecall.forecast(every, load=model, end=DAYS[-60])
    pd.testing.assert_frame_equal(soon.verdict.whole, trained.list_metrics, check_dtype=False, atol=1e-9)
    assert soon.blocks()[1] == trained.blocks()[1]
    assert "record saved with the model" in soon.summary()
    assert "Backtest: the whole list" in rendered(soon).decode()
    assert "on 69 unseen dates" in closecall.forecast(every, load=model).summary()
    assert "each stock is judged alone" in text_of(
        replace(soon, saved_verdict=Verdict(trained.metrics, trained.list_metrics[:0]))
    )


def test_the_headline_gives_each_horizon_its_verdict():
    scores = score_list(forecasts(0, stocks=2, dates=55, horizons=range(1, 7))).query("model == 'model'")
    scores["verdict"] = ["better", "better", "no evidence", "better", "worse", "no evidence"]
    assert describe_verdict(Verdict(scores[:0], scores), EN)[0].text == (
        'Over the whole list, model beat "the next close equals the last" 1-2, 4 bars ahead. '
        "No evidence that model does 3 bars ahead. "
        "model did worse than the last close over the whole list, 5 bars ahead. "
        "Too few dates to judge the whole list 6 bars ahead."
    )


def test_compare_on_many_stocks_leads_with_the_whole_list():
    result = closecall.compare(table("strong"), "ridge,drift")
    for lead in (result.blocks()[1], page_blocks(result)[0]):
        assert lead.text.startswith('Over the whole list, ridge beat "the next close equals the last" 1 bar ahead.')
    assert set(result.metrics["symbol"]) == set(STOCKS)
    chart = next(block for block in page_blocks(result) if isinstance(block, Chart) and block.name == "list-gain")
    skills = score_list(result.predictions)["skill"][:2]
    np.testing.assert_allclose([trace["y"][-1] for trace in chart.figures[0]["data"]], skills, 1e-3)


def test_on_paper_the_list_is_a_table_and_a_chart():
    figures = pytest.importorskip("closecall.report.paper.figures")
    chart, rows = flatten([stock_list(evening())])
    assert isinstance(rows, Table)
    assert rows.rows[2][:2] == ["600519.SH 贵州茅台", "1,435.86"]
    assert figures._draw(chart, chart.figures[2]).axes[0].get_ylim()[0] > 500
