"""A forecast's summary, chart and page."""

from closecall.commands.common import sections
from closecall.commands.forecast.result import ForecastResult
from closecall.commands.forecast.table import STALE
from closecall.commands.forecast.view.next_closes import list_next_tiles, tabulate_next_closes
from closecall.commands.forecast.view.notices import describe_notices
from closecall.commands.forecast.view.watchlist import tabulate_watchlist
from closecall.report.blocks import Block, Chart, Paragraph, Tiles, format_moment
from closecall.report.charts.candles import draw_candles
from closecall.report.charts.traces import split_by_symbol
from closecall.report.phrases import Phrases
from closecall.report.sections import list_scores, scores
from closecall.report.sections.pretrained import describe_pretrained
from closecall.report.sections.reading import describe_skipped
from closecall.report.sections.verdict import describe_verdict

_MOST_CHARTED = 500


def summarize(result: ForecastResult, say: Phrases) -> list[Block]:
    if len(result.stocks) > 1:
        blocks = _state_verdict(result, say) + tabulate_watchlist(result, say)
    else:
        blocks = tabulate_next_closes(result, say) + _state_verdict(result, say)
    # The warnings come last, which is what stays on the screen after a long list.
    blocks += _summarize_journal(result, say) + describe_skipped(result.skipped, say) + describe_notices(result, say)
    return sections.frame_summary(blocks, result.stocks, say)


def draw(result: ForecastResult, say: Phrases) -> Chart:
    # A stale stock's fan would be over dates that have passed.
    table = result.forecast[(result.forecast["model"] == result.plan.models[0]) & (result.forecast["status"] != STALE)]
    ahead, issued = split_by_symbol(table), split_by_symbol(result.select_next_bar(result.live.settled))
    figures = [draw_candles(bars, ahead.get(bars.symbol), issued.get(bars.symbol), say) for bars in result.stocks]
    return Chart(say("chart_fan"), figures, 340, "candles")


def compose(result: ForecastResult, say: Phrases) -> list[list[Block]]:
    evaluation, chart, is_list = result.evaluation, draw(result, say), len(result.stocks) > 1
    latest = tabulate_watchlist(result, say, chart) if is_list else [chart, *tabulate_next_closes(result, say)]
    list_skill = [] if result.saved_verdict else sections.chart_list_skill(evaluation, say)
    # A saved model's page for a list is made every day, and a market's would be huge, so these go without charts.
    is_brief = is_list and (bool(result.spec.load) or len(result.stocks) > _MOST_CHARTED)
    return [
        _state_verdict(result, say) + _make_tiles(result, say) + describe_notices(result, say),
        latest + describe_skipped(result.skipped, say),
        _describe_journal(result, say),
        sections.describe_whole_list(result.verdict, list_skill, say, result.plan.models[0]),
        *_describe_stocks(result, say, is_brief=is_brief),
        sections.chart_networks(evaluation, say),
        [] if is_brief else sections.describe_trading(evaluation, say),
        sections.describe_data(result.stocks, say),
    ]


def _state_verdict(result: ForecastResult, say: Phrases) -> list[Block]:
    symbols, notes = result.verdict.by_stock["symbol"].unique(), []
    if result.spec.load:
        stocks = symbols[0] if len(symbols) == 1 else say("stocks", count=len(symbols))
        notes.append(say("loaded", stocks=stocks) if result.saved_verdict else say("loaded_fresh"))
        if len(symbols) > 1 and not result.verdict.is_list:
            notes.append(say("list_unsaved"))
    pretrained = describe_pretrained(result.evaluation.pretrained, result.verdict, say)
    return describe_verdict(result.verdict, say, notes) + pretrained


def _make_tiles(result: ForecastResult, say: Phrases) -> list[Block]:
    if result.verdict.is_list and len(result.stocks) > 1:
        tiles = list_scores.list_tiles(result.verdict, say)
    else:
        # The verdict of a loaded model may rest on its saved record, which this run's numbers would contradict.
        record = [] if result.spec.load else sections.list_record_tiles(result.evaluation, say)
        tiles = (list_next_tiles(result, say) + record)[:4]
    return [Tiles(tiles)] if tiles else []


def _describe_stocks(result: ForecastResult, say: Phrases, *, is_brief: bool) -> list[list[Block]]:
    # A few dates since the model was saved say nothing of each stock, and would pass for the live record.
    if result.metrics.empty or (result.saved_verdict and len(result.stocks) > 1):
        return []
    if len(result.stocks) == 1:
        tables = sections.tabulate_evaluation(result.evaluation, say)
    else:
        own = scores.tabulate_scores(result.select_next_bar(result.metrics), say)
        tables = [Paragraph(say("list_each_stock"), "heading"), *own, Paragraph(say("list_in_csv"), "quiet")]
    if is_brief:
        return [tables, sections.summarize_trading(result.evaluation, say)]
    return sections.chart_record(result.evaluation, tables, say)


def _summarize_journal(result: ForecastResult, say: Phrases) -> list[Block]:
    if (live := result.live).settled.empty:
        return []
    first, last = map(format_moment, live.settled["as_of"].agg(["min", "max"]))
    return [
        Paragraph(say("live_heading"), "heading"),
        Paragraph(say("live_count", first=first, last=last, **live.counts)),
        list_scores.tabulate_list(live.scores, say, result.plan.models[0]),
    ]


def _describe_journal(result: ForecastResult, say: Phrases) -> list[Block]:
    if (live := result.live).entries.empty:
        return []
    if live.settled.empty:
        return [Paragraph(say("live_heading"), "heading"), Paragraph(say("live_empty"), "quiet")]
    legend = Paragraph(say.join([say("list_legend"), say("list_growing")]), "quiet")
    chart = list_scores.chart_skill(live.curves, list(live.scores["model"].unique()), "live", say)
    return [*_summarize_journal(result, say), legend, *chart]
