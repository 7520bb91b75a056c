"""A reproduction's charts: how its searches went, and its sweeps."""

from html import escape

from closecall.forecasters.registry import NAIVE
from closecall.jobs.reproduce import Reproduction
from closecall.jobs.studies.figures import swept
from closecall.report.blocks import Block, Chart
from closecall.report.charts import rounded
from closecall.report.phrases import Phrases


def search_progress(result: Reproduction, say: Phrases) -> list[Block]:
    traces: dict[str, list[dict[str, object]]] = {}
    for (symbol, name), tuning in result.tunings.items():
        trials = tuning.trials
        record = trials["loss"].where(trials["state"] == "complete").cummin().ffill()
        trace = {"x": trials["trial"].tolist(), "y": rounded(record), "name": escape(name), "mode": "lines+markers"}
        traces.setdefault(symbol, []).append(trace | {"line": {"shape": "hv"}})
    layout = {"yaxis": {"side": "right", "tickformat": ".2~e"}}
    return [
        Chart(say("study_chart_search", symbol=symbol), [{"data": own, "layout": layout}])
        for symbol, own in traces.items()
    ]


def sweeps(result: Reproduction, say: Phrases) -> list[Block]:
    charts: list[Block] = []
    last_close = result.scores[result.scores["model"] == NAIVE].set_index("symbol")["mae"]
    for name in result.setup.study.variants:
        for symbol, table in swept(result.scores, name).groupby("symbol", sort=False):
            points = [*map(escape, table["point"])]
            traces = [
                {"x": points, "y": rounded(table["mae"]), "name": escape(name), "mode": "lines+markers"},
                {"x": points, "y": rounded([last_close[symbol]] * len(points)), "name": say("study_last_close")}
                | {"mode": "lines", "line": {"color": "#94a3b8", "dash": "dot"}},
            ]
            layout = {"xaxis": {"type": "category"}, "yaxis": {"side": "right", "rangemode": "tozero"}}
            title = say("study_chart_sweep", symbol=symbol, name=name)
            charts.append(Chart(title, [{"data": traces, "layout": layout}]))
    return charts
