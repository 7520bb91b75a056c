"""Charts of the error against the horizon, and against each swept setting."""

import pandas as pd

from closecall.forecasters.registry import NAIVE
from closecall.report.blocks import Block, Chart
from closecall.report.charts.traces import BLUE, GREY, draw_line, draw_model, make_axis, round_values
from closecall.report.phrases import Phrases

_MARKED = {"mode": "lines+markers"}


def _choose_score(scores: pd.DataFrame) -> str:
    """Errors in prices cannot be averaged over stocks."""
    return "rmse" if scores["symbol"].nunique() == 1 else "mape"


def _make_error_axis(score: str) -> dict[str, object]:
    return make_axis(score.upper(), ".2%" if score == "mape" else "")


def chart_horizons(scores: pd.DataFrame, order: list[str], say: Phrases) -> list[Block]:
    if scores["horizon"].nunique() < 2:
        return []
    errors = scores.pivot_table(score := _choose_score(scores), "horizon", "model")
    traces = [
        draw_model(model, errors.index.tolist(), round_values(errors[model]), order, say) | _MARKED
        for model in (*order, NAIVE)
        if model in errors
    ]
    layout = {"xaxis": make_axis(say("axis_horizon"), "d"), "yaxis": _make_error_axis(score)}
    return [Chart(say("chart_horizons"), [{"data": traces, "layout": layout}], name="horizons")]


def chart_sweeps(scores: pd.DataFrame, points: pd.DataFrame, say: Phrases, symbol: str = "") -> list[Block]:
    """`points` give each swept model's `sweep`, `setting` and `value`. The sweep's other settings are averaged."""
    first, score, charts = scores[scores["horizon"] == 1], _choose_score(scores), list[Block]()
    last_close = first.loc[first["model"] == NAIVE, score].mean()
    for (sweep, setting), own in points.merge(first).groupby(["sweep", "setting"], sort=False):
        errors = own.groupby("value", sort=False)[score].mean()
        values = errors.index.tolist()
        traces = [
            draw_line(sweep, values, round_values(errors), BLUE) | _MARKED,
            draw_line(say("study_last_close"), values, round_values([last_close] * len(values)), GREY, dash="dot"),
        ]
        layout = {"xaxis": make_axis(setting, type="category"), "yaxis": _make_error_axis(score)}
        title = f"{symbol} {say('chart_sweep', sweep=sweep, setting=setting)}".strip()
        name = "-".join(filter(None, (sweep, symbol, setting)))
        charts.append(Chart(title, [{"data": traces, "layout": layout}], name=name))
    return charts
