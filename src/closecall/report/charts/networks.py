"""Charts of how the networks trained, and of what they weigh."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from closecall.data.bars import Bars
from closecall.evaluation.attention import LATEST_BARS, Weights
from closecall.report.blocks import Block, Chart, Figure, Paragraph
from closecall.report.charts.traces import (
    PALETTE,
    Trace,
    budget_points,
    draw_level,
    draw_line,
    draw_model,
    format_dates,
    make_axis,
    round_values,
    thin,
)
from closecall.report.phrases import Phrases

_MOST_SEEDS = 10


def _draw_losses(history: pd.DataFrame, say: Phrases) -> Figure:
    """Draw one model's last fit. Seeds stop at different epochs, so a mean over them would jump."""
    last = history[history["refit_date"] == history["refit_date"].max()]
    traces = []
    for place, (_, epochs) in enumerate(list(last.groupby("seed"))[:_MOST_SEEDS]):
        shown = epochs.iloc[thin(len(epochs), 400)]
        for column, colour in zip(("train_loss", "validation_loss"), PALETTE, strict=False):
            trace = draw_line(say(column), shown["epoch"].tolist(), round_values(shown[column], 5), colour, 1.3)
            mode = "lines" if len(epochs) > 1 else "markers"
            traces.append(trace | {"legendgroup": say(column), "showlegend": not place, "mode": mode})
    losses = last[["train_loss", "validation_loss"]].to_numpy(float)
    scale = "log" if np.nanmax(losses) > 20 * np.nanmin(losses) > 0 else "linear"
    epoch = make_axis(say("axis_epoch"), dtick=1 if last["epoch"].max() < 10 else None)
    layout = {"xaxis": epoch, "yaxis": make_axis(say("axis_loss"), ".4~g", type=scale), "hovermode": "closest"}
    return {"data": traces, "layout": layout}


def chart_losses(history: pd.DataFrame, say: Phrases) -> list[Block]:
    """A history that has a `symbol` holds a separate fit for each stock."""
    fits = history.groupby(["model", *history.columns.intersection(["symbol"])], sort=False)
    figures = {" ".join(names): _draw_losses(own, say) for names, own in fits}
    if not figures:
        return []
    chart = Chart(say("chart_loss"), list(figures.values()), name="loss", choices=list(figures))
    return [chart, Paragraph(say("chart_loss_note"), "quiet")]


def _draw_attention(weights: Weights, say: Phrases) -> Figure:
    low, mean, high = weights.attention_spread
    window = len(mean)
    spread = {
        "array": round_values(np.maximum(high - mean, 0), 3),
        "arrayminus": round_values(np.maximum(mean - low, 0), 3),
    }
    bars: Trace = {"type": "bar", "x": [*range(window)][::-1], "y": round_values(mean, 4), "name": say("axis_weight")}
    bars |= {"marker": {"color": "#7da2f3"}, "error_y": spread | {"color": "#334155", "thickness": 1, "width": 0}}
    ages = make_axis(say("axis_age"), autorange="reversed", dtick=1 if window <= 16 else None)
    return {
        "data": [bars],
        "layout": {"xaxis": ages, "yaxis": make_axis(say("axis_weight"), ".1~%"), "shapes": [draw_level(1 / window)]},
    }


def _draw_fusion(found: list[Weights], stocks: int, say: Phrases) -> list[Figure]:
    shares = {one.model: (one, one.lstm_share) for one in found if one.lstm_share is not None}
    points, figures = budget_points(stocks * len(shares)), []
    for stock in range(stocks):
        traces = []
        for model, (one, share) in shares.items():
            rows = np.flatnonzero(one.stock == stock)[-points:]
            traces.append(
                draw_model(model, format_dates(one.dates[rows]), round_values(share[rows], 3), list(shares), say)
            )
        layout = {"yaxis": make_axis(say("axis_share"), ".1~%"), "shapes": [draw_level(0.5)]}
        figures.append({"data": traces, "layout": layout})
    return figures


def chart_weights(fits: Sequence[tuple[list[Bars], list[Weights]]], say: Phrases) -> list[Block]:
    """`fits` has some stocks and their networks' weights: once for a pool, or once for each stock fitted alone."""
    attended, gated, blocks = dict[str, Figure](), list[Figure](), list[Block]()
    for stocks, found in fits:
        whose = f" {stocks[0].symbol}" if len(fits) > 1 else ""
        attended |= {one.model + whose: _draw_attention(one, say) for one in found if one.attention is not None}
        gated += _draw_fusion(found, len(stocks), say)
    if attended:
        blocks.append(Chart(say("chart_attention"), list(attended.values()), name="attention", choices=list(attended)))
        blocks.append(Paragraph(say("chart_attention_note", count=LATEST_BARS), "quiet"))
    if any(figure["data"] for figure in gated):
        blocks += [Chart(say("chart_fusion"), gated, 240, "fusion"), Paragraph(say("chart_fusion_note"), "quiet")]
    return blocks
