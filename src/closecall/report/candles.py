"""The chart of a stock's latest bars, with the ranges issued for them and the fan of its forecasts."""

import numpy as np

from closecall.data.bars import PRICES, Bars
from closecall.markets.exchanges import MAINLAND
from closecall.report.blocks import Colour, Figure
from closecall.report.charts import BLUE, INK, Columns, Trace, axis, band, dated, line, rounded
from closecall.report.phrases import Phrases

_INKS = {"red": "#d64545", "green": "#1f9d6b"}
_CANDLES = 60
_FAN = (("q025", "q975", "range95", 0.13), ("q10", "q90", "range80", 0.25))


def rise_and_fall(bars: Bars) -> tuple[Colour, Colour]:
    return ("red", "green") if bars.instrument.exchange in MAINLAND else ("green", "red")


def latest(bars: Bars) -> Columns:
    """The prices of the bars that get candles, in the terms of the last close."""
    columns = dict(zip(bars.frame.columns.tolist(), bars.frame.iloc[-_CANDLES:].to_numpy().T, strict=True))
    return {name: columns[name] * columns["factor"] / columns["factor"][-1] for name in PRICES}


def _issued_ranges(issued: Columns, moments: np.ndarray, closes: np.ndarray, say: Phrases) -> list[Trace]:
    """Behind each candle, the 80% range that was issued for it at the close before."""
    shown = np.isin(issued["as_of"], moments[:-1])
    rows, actual = np.searchsorted(moments, issued["as_of"][shown]), issued["actual"][shown]
    # By return: the journal's prices are in the terms of their own evening.
    scale = closes[rows] / issued["last_close"][shown]
    low, high = issued["q10"][shown], issued["q90"][shown]
    held = (low <= actual) & (actual <= high)
    return [
        {"type": "bar", "name": say(name), "x": dated(moments[rows[own] + 1]), "marker": {"color": colour}}
        | {"base": rounded((low * scale)[own]), "y": rounded(((high - low) * scale)[own])}
        | {"hovertemplate": "%{base:.6~g} - %{y:.6~g}"}
        for name, colour, own in (("issued_held", "#bfd3fb", held), ("issued_missed", "#fcd48a", ~held))
        if own.any()
    ]


def candles(bars: Bars, outlook: Columns | None, issued: Columns | None, say: Phrases) -> Figure:
    """The latest bars, then the fan of `outlook`. `issued` are the journal's settled forecasts, one bar ahead."""
    prices, moments = latest(bars), bars.frame.index.to_numpy()[-_CANDLES:]
    dates, (up, down) = dated(moments), (_INKS[colour] for colour in rise_and_fall(bars))
    past: Trace = {"x": dates, "name": say("close"), "showlegend": False}
    if np.isfinite(sum(prices.values())).any():
        past |= {"type": "candlestick", **{name: rounded(prices[name]) for name in PRICES}}
        for side, colour in (("increasing", up), ("decreasing", down)):
            past[side] = {"line": {"color": colour, "width": 1}, "fillcolor": colour}
    else:
        past |= line(say("close"), dates, rounded(prices["close"]), INK)
    traces = [past]
    if outlook:
        ahead, last = [dates[-1], *dated(outlook["target_date"])], prices["close"][-1]
        for low, high, name, opacity in _FAN:
            traces += band(say(name), ahead, [last, *outlook[low]], [last, *outlook[high]], opacity)
        traces.append(line(say("forecast"), ahead, rounded([last, *outlook["forecast"]]), BLUE, 2))
    # A category axis leaves no gaps for nights and holidays.
    layout = {"xaxis": {"type": "category", "rangeslider": {"visible": False}}, "yaxis": axis(say("axis_price"))}
    if issued:
        traces += _issued_ranges(issued, moments, prices["close"], say)
    return {"data": traces, "layout": layout | {"barmode": "overlay", "bargap": 0.05}}
