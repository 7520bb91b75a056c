"""The summary and the page of an evaluation, which the views of several commands build on."""

from collections.abc import Sequence

from closecall.commands.common.evaluation import Evaluation
from closecall.data.bars import Bars
from closecall.evaluation.verdict import Verdict
from closecall.report.blocks import Block, Chart, Paragraph, Tile, Tiles, format_moment, format_number
from closecall.report.charts import errors, networks
from closecall.report.charts.record import RecordCharts
from closecall.report.phrases import Phrases
from closecall.report.sections import factors, list_scores, reading, scores, trading
from closecall.report.sections.pretrained import describe_pretrained
from closecall.report.sections.verdict import describe_verdict

# A longer table of each stock's scores is for the page and metrics.csv.
_MOST_SCORES = 30


def frame_summary(blocks: Sequence[Block], stocks: list[Bars], say: Phrases) -> list[Block]:
    """Put the title before a summary, and what was read after it."""
    read = [reading.summarize_bars(stocks, say), *factors.summarize_factors(stocks, say)]
    return [reading.make_title(stocks, say), *blocks, *read]


def describe_data(stocks: list[Bars], say: Phrases) -> list[Block]:
    heading = Paragraph(say("data"), "heading")
    return [heading, *reading.describe_bars(stocks, say), *factors.describe_factors(stocks, say)]


def state_verdict(evaluation: Evaluation, say: Phrases) -> list[Block]:
    blocks = describe_verdict(evaluation.verdict, say) + describe_pretrained(
        evaluation.pretrained, evaluation.verdict, say
    )
    return [*blocks, *warn_of_unaudited(evaluation, say), *factors.describe_effects(evaluation.factor_effects, say)]


def warn_of_unaudited(evaluation: Evaluation, say: Phrases) -> list[Block]:
    models = evaluation.unaudited
    return [Paragraph(say("pretrained_elsewhere", models=say.enumerate(models)), "warning")] if models else []


def summarize_evaluation(evaluation: Evaluation, say: Phrases) -> list[Block]:
    metrics, verdict = evaluation.metrics, state_verdict(evaluation, say)
    traded = summarize_trading(evaluation, say)
    if not evaluation.verdict.is_list:
        return [*scores.tabulate_scores(metrics, say), *verdict, *traded]
    is_short = len(metrics) <= _MOST_SCORES
    each = scores.tabulate_scores(metrics, say) if is_short else [Paragraph(say("list_in_csv"), "quiet")]
    return [*verdict, *list_scores.describe_list(evaluation.list_metrics, say), *each, *traded]


def list_record_tiles(evaluation: Evaluation, say: Phrases) -> list[Tile]:
    skills, held = evaluation.skills, evaluation.coverage["coverage80"]
    if skills.empty:
        return []
    own = evaluation.metrics[evaluation.metrics["model"] == (model := skills.index[0])]
    title = say("tile_best", count=len(skills)) if len(skills) > 1 else say("tile_skill")
    whose = say("tile_mean", model=model, count=len(own)) if len(own) > 1 else f"{model}: {say(own['verdict'].item())}"
    bars, since = own.groupby("symbol")["n"].max().sum(), format_moment(own["first_target"].min())
    return [
        Tile(title, format_number(skills.iloc[0], "+.2%"), whose),
        *([Tile(say("tile_held"), f"{held[model]:.0%}", model)] if model in held else []),
        Tile(say("tile_bars"), f"{bars:,}", say("tile_since", date=since)),
    ]


def describe_whole_list(verdict: Verdict, chart: Sequence[Block], say: Phrases, known: str = "") -> list[Block]:
    if not verdict.is_list:
        return []
    return [Paragraph(say("list_heading"), "heading"), *list_scores.describe_list(verdict.whole, say, known), *chart]


def chart_list_skill(evaluation: Evaluation, say: Phrases) -> list[Block]:
    if not evaluation.verdict.is_list:
        return []
    return list_scores.chart_skill(evaluation.list_curves, list(evaluation.skills.index), "list", say)


def tabulate_evaluation(evaluation: Evaluation, say: Phrases) -> list[Block]:
    heading, metrics = Paragraph(say("scores"), "heading"), evaluation.metrics
    return [heading, *scores.tabulate_scores(metrics, say), *scores.tabulate_price_errors(metrics, say)]


def _make_charts(evaluation: Evaluation, say: Phrases, chosen: tuple[str, ...] = ()) -> RecordCharts:
    return RecordCharts(evaluation.stocks, evaluation.curves, evaluation.skills, evaluation.coverage, say, chosen)


def chart_gain(evaluation: Evaluation, say: Phrases) -> Chart:
    return _make_charts(evaluation, say).chart_gain()


def chart_record(
    evaluation: Evaluation, tables: list[Block], say: Phrases, chosen: tuple[str, ...] = ()
) -> list[list[Block]]:
    """Return the sections on forecast against actual, on skill with its `tables`, and on coverage."""
    charts = _make_charts(evaluation, say, chosen)
    return [charts.describe_forecasts(), charts.describe_skill() + tables, charts.describe_coverage()]


def chart_networks(evaluation: Evaluation, say: Phrases) -> list[Block]:
    weights = networks.chart_weights([(evaluation.stocks, evaluation.weights)], say)
    return networks.chart_losses(evaluation.history, say) + weights


def describe_trading(evaluation: Evaluation, say: Phrases) -> list[Block]:
    blocks = trading.describe_backtest(evaluation.backtest, evaluation.stocks, say, list(evaluation.skills.index))
    return _warn_of_suspects(evaluation, say) + blocks


def summarize_trading(evaluation: Evaluation, say: Phrases) -> list[Block]:
    return trading.summarize_backtest(evaluation.backtest, say) + _warn_of_suspects(evaluation, say)


def _warn_of_suspects(evaluation: Evaluation, say: Phrases) -> list[Block]:
    models = [model for model, reliance in evaluation.reliance.items() if reliance.is_suspect]
    return [Paragraph(say("trading_suspect", models=say.enumerate(models)), "warning")] if models else []


def compose_evaluation(
    evaluation: Evaluation, own: Sequence[list[Block]], say: Phrases, chosen: tuple[str, ...] = ()
) -> list[list[Block]]:
    """Return a page that leads with the verdict, and goes on with the command's `own` sections."""
    verdict = evaluation.verdict
    tiles = list_scores.list_tiles(verdict, say) if verdict.is_list else list_record_tiles(evaluation, say)
    return [
        state_verdict(evaluation, say) + ([Tiles(tiles)] if tiles else []),
        *own,
        [reading.chart_bars(evaluation.stocks, say)],
        describe_whole_list(verdict, chart_list_skill(evaluation, say), say),
        *chart_record(evaluation, tabulate_evaluation(evaluation, say), say, chosen),
        errors.chart_horizons(evaluation.metrics, list(evaluation.skills.index), say),
        chart_networks(evaluation, say),
        describe_trading(evaluation, say),
        describe_data(evaluation.stocks, say),
    ]
