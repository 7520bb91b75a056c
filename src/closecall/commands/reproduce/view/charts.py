"""A reproduction's charts: how its searches went, and its sweeps."""

from itertools import cycle

from closecall.commands.reproduce.result import ReproduceResult
from closecall.report.blocks import Block, Chart
from closecall.report.charts import errors
from closecall.report.charts.traces import PALETTE, Trace, draw_line, make_axis, round_values
from closecall.report.phrases import Phrases

_MARKED = {"mode": "lines+markers"}


def chart_searches(result: ReproduceResult, say: Phrases) -> list[Block]:
    traces: dict[str, list[Trace]] = {}
    colours = dict(zip(result.setup.study.searches, cycle(PALETTE)))
    for (symbol, name), tuning in result.tunings.items():
        trials = tuning.trials
        record = trials["loss"].where(trials["state"] == "complete").cummin().ffill()
        trace = draw_line(name, trials["trial"].tolist(), round_values(record), colours[name], shape="hv")
        traces.setdefault(symbol, []).append(trace | _MARKED)
    layout = {"xaxis": make_axis(say("study_trials")), "yaxis": make_axis(say("study_loss"))}
    return [
        Chart(say("study_chart_search", symbol=symbol), [{"data": own, "layout": layout}], name=f"search-{symbol}")
        for symbol, own in traces.items()
    ]


def chart_sweeps(result: ReproduceResult, say: Phrases) -> list[Block]:
    return [
        chart
        for own in result.comparisons
        for chart in errors.chart_sweeps(own.metrics, own.points, say, own.stocks[0].symbol)
    ]
