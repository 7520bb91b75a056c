from closecall.commands.common import sections
from closecall.commands.compare.result import CompareResult
from closecall.report.blocks import Block, Chart, Paragraph
from closecall.report.charts.errors import chart_sweeps
from closecall.report.phrases import Phrases
from closecall.report.sections.variants import describe_variants, tabulate_ablation


def summarize(result: CompareResult, say: Phrases) -> list[Block]:
    scores = sections.summarize_evaluation(result.evaluation, say)
    return sections.frame_summary(scores, result.stocks, say) + _describe_runs(result, say)


def draw(result: CompareResult, say: Phrases) -> Chart:
    return sections.chart_gain(result.evaluation, say)


def compose(result: CompareResult, say: Phrases) -> list[list[Block]]:
    sweeps = chart_sweeps(result.variants, result.points, say) if len(result.points) else []
    own = [_describe_runs(result, say), tabulate_ablation(result.variants, say) + sweeps]
    return sections.compose_evaluation(result.evaluation, own, say, result.spec.chart_models)


def _describe_runs(result: CompareResult, say: Phrases) -> list[Block]:
    blocks = describe_variants(result.variants, say)
    if result.spec.predictions is not None:
        blocks.append(Paragraph(say("variants_outside"), "quiet"))
    if result.is_cut_to_posts:
        blocks.append(Paragraph(say("posts_cover", end=result.spec.end), "warning"))
    return blocks
