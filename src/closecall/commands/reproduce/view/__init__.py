"""A reproduction's summary, chart and page."""

from closecall.commands.common import sections
from closecall.commands.reproduce.result import ExportResult, ReproduceResult
from closecall.commands.reproduce.view.charts import chart_searches, chart_sweeps
from closecall.commands.reproduce.view.tables import describe_changes, describe_findings, introduce
from closecall.report.blocks import Block, Chart, Paragraph
from closecall.report.charts.networks import chart_weights
from closecall.report.phrases import Phrases
from closecall.report.sections.variants import describe_variants


def summarize(result: ReproduceResult, say: Phrases) -> list[Block]:
    return describe_findings(result, say) + sections.state_verdict(result.evaluation, say)


def summarize_export(result: ExportResult, say: Phrases) -> list[Block]:
    notes = [say("study_exported", path=path) for path in result.paths]
    if result.setup.study.searches:
        notes.append(say("study_unexported"))
    return [*introduce(result.setup, say), *describe_changes(result.setup, say), *map(Paragraph, notes)]


def draw(result: ReproduceResult, say: Phrases) -> Chart:
    return sections.chart_gain(result.evaluation, say)


def compose(result: ReproduceResult, say: Phrases) -> list[list[Block]]:
    # Each stock has fits of its own, which the joined evaluation cannot hold.
    apart = [(own.stocks, own.evaluation.weights) for own in result.comparisons] if len(result.stocks) > 1 else []
    own = [
        describe_findings(result, say),
        chart_searches(result, say) + chart_sweeps(result, say),
        chart_weights(apart, say),
        describe_variants(result.variants, say) if len(result.stability) else [],
    ]
    return sections.compose_evaluation(result.evaluation, own, say)
