"""A forecast's summary, chart and page."""

from closecall.commands.common import sections
from closecall.commands.forecast.result import ForecastResult
from closecall.commands.forecast.table import STALE
from closecall.commands.forecast.view.holdings import describe_holdings
from closecall.commands.forecast.view.next_closes import (
    describe_sources,
    list_next_tiles,
    make_probe,
    tabulate_days,
    tabulate_periods,
)
from closecall.commands.forecast.view.notices import describe_notices
from closecall.commands.forecast.view.reasons import describe_reasons, explain_forecast
from closecall.commands.forecast.view.track_record import describe_record, tabulate_evenings
from closecall.commands.forecast.view.watchlist import Watchlist
from closecall.report.blocks import Block, Chart, Paragraph, Tiles, format_moment, format_stock
from closecall.report.charts.candles import draw_candles
from closecall.report.charts.traces import split_by_symbol
from closecall.report.phrases import Phrases
from closecall.report.sections import list_scores, scores
from closecall.report.sections.pretrained import describe_pretrained
from closecall.report.sections.reading import describe_skipped
from closecall.report.sections.verdict import describe_verdict

_MOST_CHARTED, _MOST_EXPLAINED = 500, 30


def _split_held(sheet: Watchlist) -> tuple[list[int], list[int]]:
    """Return the places of the stocks that are held, and of those that are only followed."""
    is_held = [bars.symbol in sheet.positions for bars in sheet.result.stocks]
    held, followed = ([place for place, own in enumerate(is_held) if own == wanted] for wanted in (True, False))
    return held, followed


def _head_followed(sheet: Watchlist, followed: list[int]) -> list[Block]:
    return [Paragraph(sheet.say("followed"), "heading")] if sheet.result.holdings and followed else []


def _describe_alone(sheet: Watchlist) -> list[Block]:
    result, symbol = sheet.result, sheet.result.stocks[0].symbol
    days = list(result.forecast[result.forecast["model"] == result.plan.models[0]].itertuples())
    notes = [Paragraph(sheet.say.join(sources), "quiet")] if (sources := describe_sources(sheet)) else []
    return [*tabulate_days(sheet, days), *tabulate_periods(sheet, symbol), *notes, *describe_reasons(sheet, symbol)]


def _summarize_list(sheet: Watchlist) -> list[Block]:
    (held, followed), stocks = _split_held(sheet), sheet.result.stocks
    explained = [stocks[place] for place in held[:_MOST_EXPLAINED] if stocks[place].symbol in sheet.days]
    return [
        *describe_holdings(sheet),
        *sheet.list_for_terminal(held),
        *(
            Paragraph(sheet.say("trading_for", stocks=format_stock(bars), text=explain_forecast(sheet, bars.symbol)))
            for bars in explained
        ),
        *_head_followed(sheet, followed),
        *sheet.list_for_terminal(followed),
        *sheet.describe_ends(),
        *sheet.describe_columns(is_page=False),
    ]


def summarize(result: ForecastResult, say: Phrases) -> list[Block]:
    sheet, verdict = Watchlist(result, say), _state_verdict(result, say) + _describe_network(result, say)
    if len(result.stocks) > 1:
        blocks = verdict + _summarize_list(sheet)
    else:
        blocks = _describe_alone(sheet) + verdict + describe_holdings(sheet)
    blocks += describe_record(sheet) + _summarize_journal(result, say)
    # The warnings come last, which is what stays on the screen after a long list.
    blocks += describe_skipped(result.skipped, say) + describe_notices(result, say)
    return sections.frame_summary(blocks, result.stocks, say)


def draw(result: ForecastResult, say: Phrases) -> Chart:
    # A stale stock's fan would be over dates that have passed.
    table = result.forecast[(result.forecast["model"] == result.plan.models[0]) & (result.forecast["status"] != STALE)]
    ahead, issued = split_by_symbol(table), split_by_symbol(result.select_next_bar(result.live.settled))
    figures = [draw_candles(bars, ahead.get(bars.symbol), issued.get(bars.symbol), say) for bars in result.stocks]
    return Chart(say("chart_fan"), figures, 340, "candles")


def _compose_latest(sheet: Watchlist) -> list[list[Block]]:
    """Return the sections on the holdings, and on the other stocks."""
    result, chart = sheet.result, draw(sheet.result, sheet.say)
    legend: list[Block] = [Paragraph(sheet.say("why_legend"), "quiet")] if len(result.reasons) else []
    if len(result.stocks) == 1:
        return [
            describe_holdings(sheet),
            [chart, *make_probe(sheet, result.stocks[0].symbol), *_describe_alone(sheet), *legend],
        ]
    held, followed = _split_held(sheet)
    first = describe_holdings(sheet) + sheet.list_for_page(held, chart)
    second = _head_followed(sheet, followed) + sheet.describe_ends() + sheet.list_for_page(followed, chart)
    second += sheet.describe_columns(is_page=True) + legend
    return [first, second] if followed else [first + second, []]


def compose(result: ForecastResult, say: Phrases) -> list[list[Block]]:
    evaluation, sheet = result.evaluation, Watchlist(result, say)
    list_skill = [] if result.saved_verdict else sections.chart_list_skill(evaluation, say)
    # A saved model's page for a list is made every day, and a market's would be huge, so these go without charts.
    is_brief = len(result.stocks) > (1 if result.spec.load else _MOST_CHARTED)
    network = _describe_network(result, say)
    warnings = [block for block in network if isinstance(block, Paragraph) and block.tone == "warning"]
    notices = [*warnings, *describe_notices(result, say), *describe_skipped(result.skipped, say)]
    return [
        _state_verdict(result, say) + _make_tiles(sheet) + notices,
        *_compose_latest(sheet),
        describe_record(sheet),
        _describe_journal(result, say),
        sections.describe_whole_list(result.verdict, list_skill, say, result.plan.models[0]),
        [block for block in network if block not in warnings],
        *_describe_stocks(result, say, is_brief=is_brief),
        sections.chart_networks(evaluation, say),
        [] if is_brief else sections.describe_trading(evaluation, say),
        sections.describe_data(result.stocks, say),
    ]


def compose_record(result: ForecastResult, say: Phrases) -> list[list[Block]]:
    """Return a page of past evenings alone."""
    sheet = Watchlist(result, say)
    return [describe_record(sheet), tabulate_evenings(sheet), _describe_journal(result, say)]


def _describe_network(result: ForecastResult, say: Phrases) -> list[Block]:
    return describe_pretrained(result.evaluation.pretrained, result.verdict, say)


def _state_verdict(result: ForecastResult, say: Phrases) -> list[Block]:
    return _judge(result, say) + sections.warn_of_unaudited(result.evaluation, say)


def _judge(result: ForecastResult, say: Phrases) -> list[Block]:
    symbols, notes = result.verdict.by_stock["symbol"].unique(), []
    if result.spec.load:
        stocks = symbols[0] if len(symbols) == 1 else say("stocks", count=len(symbols))
        notes.append(say("loaded", stocks=stocks) if result.saved_verdict else say("loaded_fresh"))
        if len(symbols) > 1 and not result.verdict.is_list:
            notes.append(say("list_unsaved"))
    return describe_verdict(result.verdict, say, notes)


def _make_tiles(sheet: Watchlist) -> list[Block]:
    result, say = sheet.result, sheet.say
    if result.verdict.is_list and len(result.stocks) > 1:
        tiles = list_scores.list_tiles(result.verdict, say)
    else:
        # The verdict of a loaded model may rest on its saved record, which this run's numbers would contradict.
        record = [] if result.spec.load else sections.list_record_tiles(result.evaluation, say)
        tiles = (list_next_tiles(sheet) + record)[:4]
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
