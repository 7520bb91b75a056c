from closecall.commands.inspect.result import InspectResult
from closecall.report.blocks import Block, Chart
from closecall.report.phrases import Phrases
from closecall.report.sections import factors, reading


def summarize(result: InspectResult, say: Phrases) -> list[Block]:
    read = [*reading.describe_bars(result.stocks, say), *reading.describe_skipped(result.skipped, say)]
    return [reading.make_title(result.stocks, say), *read, *factors.describe_factors(result.stocks, say)]


def draw(result: InspectResult, say: Phrases) -> Chart:
    return reading.chart_bars(result.stocks, say)


def compose(result: InspectResult, say: Phrases) -> list[list[Block]]:
    return [summarize(result, say), [draw(result, say)]]
