from closecall.commands.common import sections
from closecall.commands.compare.result import CompareResult
from closecall.report.blocks import Block, Chart, Paragraph
from closecall.report.phrases import Phrases
from closecall.report.sections.variants import describe_variants


def summarize(result: CompareResult, say: Phrases) -> list[Block]:
    scores = sections.summarize_evaluation(result.evaluation, say)
    return sections.frame_summary(scores, result.stocks, say) + _describe_runs(result, say)


def draw(result: CompareResult, say: Phrases) -> Chart:
    return sections.chart_gain(result.evaluation, say)


def compose(result: CompareResult, say: Phrases) -> list[list[Block]]:
    return sections.compose_evaluation(result.evaluation, [_describe_runs(result, say)], say)


def _describe_runs(result: CompareResult, say: Phrases) -> list[Block]:
    blocks = describe_variants(result.variants, say)
    if result.spec.predictions is not None:
        blocks.append(Paragraph(say("variants_outside"), "quiet"))
    return blocks
