"""Plotly figures, as the plain data that plotly.js takes. Building them through Plotly's classes is far slower."""

from html import escape
from typing import Any

import numpy as np
import pandas as pd

from closecall.data.bars import PRICES, Bars
from closecall.evaluation.metrics import squared_error_gain
from closecall.evaluation.predictions import log_returns
from closecall.forecasters.registry import NAIVE
from closecall.report.blocks import Figure, when
from closecall.report.phrases import Phrases

_RED, _GREEN, _BLUE = "#d64545", "#1f9d6b", "37, 99, 235"
_CANDLES, _POINTS = 60, 400
_FAN = (("q025", "q975", "range95", 0.13), ("q10", "q90", "range80", 0.25))


def rounded(values: Any) -> list[float | None]:
    """Short numbers for JSON, which has no NaN."""
    return [float(f"{value:.6g}") if np.isfinite(value) else None for value in values]


def candles(bars: Bars, outlook: pd.DataFrame | None, say: Phrases) -> Figure:
    """The latest bars in the terms of the last close, then the fan of `outlook`, one model's rows for this stock."""
    frame = bars.frame.iloc[-_CANDLES:]
    prices = frame[list(PRICES)].mul(frame["factor"] / frame["factor"].iloc[-1], axis=0)
    dates = [when(moment) for moment in frame.index]
    up, down = (_RED, _GREEN) if bars.instrument.exchange in ("SH", "SZ", "BJ") else (_GREEN, _RED)
    past: dict[str, Any] = {"x": dates, "name": say("close"), "showlegend": False}
    if prices.notna().all(axis=1).any():
        past |= {"type": "candlestick", **{name: rounded(prices[name]) for name in PRICES}}
        for side, colour in (("increasing", up), ("decreasing", down)):
            past[side] = {"line": {"color": colour, "width": 1}, "fillcolor": colour}
    else:
        past |= {"y": rounded(prices["close"]), "mode": "lines", "line": {"color": "#475569"}}
    traces = [past]
    if outlook is not None and len(outlook):
        ahead = [dates[-1], *map(when, outlook["target_date"])]

        def path(column: str, name: str, **style: Any) -> dict[str, Any]:
            values = rounded([prices["close"].iloc[-1], *outlook[column]])
            return {"x": ahead, "y": values, "mode": "lines", "name": say(name), **style}

        for low, high, name, opacity in _FAN:
            traces.append(path(low, name, line={"width": 0}, showlegend=False))
            traces.append(path(high, name, line={"width": 0}, fill="tonexty", fillcolor=f"rgba({_BLUE}, {opacity})"))
        traces.append(path("forecast", "forecast", line={"color": f"rgb({_BLUE})", "width": 2}))
    # A category axis leaves no gaps for nights and holidays.
    axis = {"type": "category", "nticks": 6, "tickangle": 0, "rangeslider": {"visible": False}}
    return {"data": traces, "layout": {"xaxis": axis, "yaxis": {"side": "right"}}}


def cumulative_gain(predictions: pd.DataFrame) -> Figure:
    """From one stock's predictions."""
    traces = []
    for model, table in predictions[predictions["horizon"] == 1].groupby("model", sort=False):
        gain = squared_error_gain(table).cumsum() / max(np.sum(log_returns(table, "actual") ** 2), 1e-300)
        shown = np.unique(np.linspace(0, len(table) - 1, _POINTS).astype(int))
        trace = {"x": [when(moment) for moment in table["target_date"].iloc[shown]], "y": rounded(gain[shown])}
        style = {"color": "#94a3b8", "dash": "dot"} if model == NAIVE else {}
        traces.append(trace | {"name": escape(model), "mode": "lines", "line": style | {"width": 1.6}})
    return {"data": traces, "layout": {"yaxis": {"tickformat": "+.2~%", "side": "right"}}}
