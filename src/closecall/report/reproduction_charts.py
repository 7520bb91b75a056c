"""A reproduction's charts: how its searches went, and its sweeps."""

from itertools import cycle

from closecall.forecasters.registry import NAIVE
from closecall.jobs.reproduce import Reproduction
from closecall.jobs.studies.figures import swept
from closecall.report.blocks import Block, Chart
from closecall.report.charts import BLUE, GREY, PALETTE, Trace, axis, line, rounded
from closecall.report.phrases import Phrases

_MARKED = {"mode": "lines+markers"}


def search_progress(result: Reproduction, say: Phrases) -> list[Block]:
    traces: dict[str, list[Trace]] = {}
    colours = dict(zip(result.setup.study.searches, cycle(PALETTE)))
    for (symbol, name), tuning in result.tunings.items():
        trials = tuning.trials
        record = trials["loss"].where(trials["state"] == "complete").cummin().ffill()
        trace = line(name, trials["trial"].tolist(), rounded(record), colours[name], shape="hv")
        traces.setdefault(symbol, []).append(trace | _MARKED)
    layout = {"xaxis": axis(say("study_trials")), "yaxis": axis(say("study_loss"))}
    return [
        Chart(say("study_chart_search", symbol=symbol), [{"data": own, "layout": layout}], name=f"search-{symbol}")
        for symbol, own in traces.items()
    ]


def sweeps(result: Reproduction, say: Phrases) -> list[Block]:
    charts: list[Block] = []
    last_close = result.scores[result.scores["model"] == NAIVE].set_index("symbol")["mae"]
    for name in result.setup.study.variants:
        for symbol, table in swept(result.scores, name).groupby("symbol", sort=False):
            points = table["point"].tolist()
            traces = [
                line(name, points, rounded(table["mae"]), BLUE) | _MARKED,
                line(say("study_last_close"), points, rounded([last_close[symbol]] * len(points)), GREY, dash="dot"),
            ]
            layout = {"xaxis": {"type": "category"}, "yaxis": axis("MAE", rangemode="tozero")}
            title = say("study_chart_sweep", symbol=symbol, name=name)
            charts.append(Chart(title, [{"data": traces, "layout": layout}], name=f"{name}-{symbol}"))
    return charts
