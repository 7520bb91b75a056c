"""Charts of how the networks trained, and of what they weigh."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from closecall.jobs.result import Run
from closecall.jobs.weights import LATEST_BARS, Weights, network_weights
from closecall.report.blocks import Block, Chart, Figure, Paragraph
from closecall.report.charts import PALETTE, Trace, axis, dated, level, line, model_line, points_each, rounded, thinned
from closecall.report.phrases import Phrases

_MOST_SEEDS = 10


def _losses(history: pd.DataFrame, say: Phrases) -> Figure:
    """One model's last fit. Seeds stop at different epochs, so a mean over them would jump."""
    last = history[history["refit_date"] == history["refit_date"].max()]
    traces = []
    for place, (_, epochs) in enumerate(list(last.groupby("seed"))[:_MOST_SEEDS]):
        shown = epochs.iloc[thinned(len(epochs), 400)]
        for column, colour in zip(("train_loss", "validation_loss"), PALETTE, strict=False):
            trace = line(say(column), shown["epoch"].tolist(), rounded(shown[column], 5), colour, 1.3)
            mode = "lines" if len(epochs) > 1 else "markers"
            traces.append(trace | {"legendgroup": say(column), "showlegend": not place, "mode": mode})
    losses = last[["train_loss", "validation_loss"]].to_numpy(float)
    scale = "log" if np.nanmax(losses) > 20 * np.nanmin(losses) > 0 else "linear"
    epoch = axis(say("axis_epoch"), dtick=1 if last["epoch"].max() < 10 else None)
    layout = {"xaxis": epoch, "yaxis": axis(say("axis_loss"), ".4~g", type=scale), "hovermode": "closest"}
    return {"data": traces, "layout": layout}


def loss_curves(history: pd.DataFrame, say: Phrases) -> list[Block]:
    """A history that has a `symbol` holds a separate fit for each stock."""
    fits = history.groupby(["model", *history.columns.intersection(["symbol"])], sort=False)
    figures = {" ".join(names): _losses(own, say) for names, own in fits}
    if not figures:
        return []
    chart = Chart(say("chart_loss"), list(figures.values()), name="loss", choices=list(figures))
    return [chart, Paragraph(say("chart_loss_note"), "quiet")]


def _attention(weights: np.ndarray, say: Phrases) -> Figure:
    low, high = np.quantile(weights, [0.1, 0.9], axis=0)
    mean, window = weights.mean(axis=0), weights.shape[1]
    spread = {"array": rounded(np.maximum(high - mean, 0), 3), "arrayminus": rounded(np.maximum(mean - low, 0), 3)}
    bars: Trace = {"type": "bar", "x": [*range(window)][::-1], "y": rounded(mean, 4), "name": say("axis_weight")}
    bars |= {"marker": {"color": "#7da2f3"}, "error_y": spread | {"color": "#334155", "thickness": 1, "width": 0}}
    ages = axis(say("axis_age"), autorange="reversed", dtick=1 if window <= 16 else None)
    return {
        "data": [bars],
        "layout": {"xaxis": ages, "yaxis": axis(say("axis_weight"), ".1~%"), "shapes": [level(1 / window)]},
    }


def _fusion(found: list[Weights], stocks: int, say: Phrases) -> list[Figure]:
    shares = {one.model: (one, one.lstm_share) for one in found if one.lstm_share is not None}
    points, figures = points_each(stocks * len(shares)), []
    for stock in range(stocks):
        traces = []
        for model, (one, share) in shares.items():
            rows = np.flatnonzero(one.stock == stock)[-points:]
            traces.append(model_line(model, dated(one.dates[rows]), rounded(share[rows], 3), list(shares), say))
        layout = {"yaxis": axis(say("axis_share"), ".1~%"), "shapes": [level(0.5)]}
        figures.append({"data": traces, "layout": layout})
    return figures


def weight_charts(runs: Sequence[Run], say: Phrases) -> list[Block]:
    """Several `runs` are those of a page whose stocks were each fitted alone."""
    attended, gated, blocks = dict[str, Figure](), list[Figure](), list[Block]()
    for run in runs:
        found, stock = network_weights(run), f" {run.stocks[0].symbol}" * (len(runs) > 1)
        attended |= {one.model + stock: _attention(one.attention, say) for one in found if one.attention is not None}
        gated += _fusion(found, len(run.stocks), say)
    if attended:
        blocks.append(Chart(say("chart_attention"), list(attended.values()), name="attention", choices=list(attended)))
        blocks.append(Paragraph(say("chart_attention_note", count=LATEST_BARS), "quiet"))
    if any(figure["data"] for figure in gated):
        blocks += [Chart(say("chart_fusion"), gated, 240, "fusion"), Paragraph(say("chart_fusion_note"), "quiet")]
    return blocks
