"""A ranking's summary, chart and page."""

from closecall.commands.common.notice_view import describe_dates
from closecall.commands.common.sections import describe_data, frame_summary
from closecall.commands.rank.result import RankResult
from closecall.commands.rank.view import record, today
from closecall.report.blocks import Block, Chart
from closecall.report.charts.networks import chart_losses
from closecall.report.phrases import Phrases
from closecall.report.sections import trading, trading_terms
from closecall.report.sections.reading import describe_skipped


def _describe_notices(result: RankResult, say: Phrases) -> list[Block]:
    return describe_skipped(result.skipped, say) + describe_dates(result, len(result.stocks), say)


def summarize(result: RankResult, say: Phrases) -> list[Block]:
    blocks = [
        *record.state_verdict(result, say),
        *today.tabulate_ends(result, say),
        *record.tabulate_fifths(result, say),
        *record.tabulate_decay(result, say),
        *record.tabulate_years(result, say),
        *record.tabulate_tilts(result, say),
        *record.tabulate_scores(result, say),
        *trading_terms.describe_untraded(result.portfolio.terms, say),
    ]
    return frame_summary(blocks + _describe_notices(result, say), result.stocks, say)


def draw(result: RankResult, say: Phrases) -> Chart:
    return record.chart_rank_ic(result, say)


def compose(result: RankResult, say: Phrases) -> list[list[Block]]:
    is_tested, is_fresh = bool(result.record["n"].any()), not result.is_saved_record
    fifths = [record.chart_fifths(result, say), *record.tabulate_fifths(result, say)[1:]] if is_tested else []
    return [
        record.state_verdict(result, say) + record.make_tiles(result, say) + _describe_notices(result, say),
        today.tabulate_ends(result, say),
        trading.describe_portfolio(result.portfolio, say) if is_tested and is_fresh else [],
        fifths,
        record.chart_decay(result, say),
        record.tabulate_years(result, say) + record.tabulate_tilts(result, say),
        [draw(result, say), *record.tabulate_scores(result, say)] if is_tested and is_fresh else [],
        today.list_all(result, say),
        chart_losses(result.history, say),
        describe_data(result.stocks, say),
    ]
