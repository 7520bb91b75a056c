"""A reproduction's charts: how its searches went, and its sweeps."""

from itertools import cycle

from closecall.commands.reproduce.figures import select_sweep
from closecall.commands.reproduce.result import ReproduceResult
from closecall.forecasters.registry import NAIVE
from closecall.report.blocks import Block, Chart
from closecall.report.charts.traces import BLUE, GREY, PALETTE, Trace, draw_line, make_axis, round_values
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
    charts: list[Block] = []
    last_close = result.scores[result.scores["model"] == NAIVE].set_index("symbol")["mae"]
    for name in result.setup.study.variants:
        for symbol, table in select_sweep(result.scores, name).groupby("symbol", sort=False):
            points = table["point"].tolist()
            traces = [
                draw_line(name, points, round_values(table["mae"]), BLUE) | _MARKED,
                draw_line(
                    say("study_last_close"), points, round_values([last_close[symbol]] * len(points)), GREY, dash="dot"
                ),
            ]
            layout = {"xaxis": {"type": "category"}, "yaxis": make_axis("MAE", rangemode="tozero")}
            title = say("study_chart_sweep", symbol=symbol, name=name)
            charts.append(Chart(title, [{"data": traces, "layout": layout}], name=f"{name}-{symbol}"))
    return charts
