"""The chart of a stock's latest bars, with the ranges issued for them and the fan of its forecasts."""

import numpy as np

from closecall.data.bars import PRICES, Bars
from closecall.data.ticks import count_decimals
from closecall.markets.exchanges import MAINLAND
from closecall.report.blocks import Colour, Figure
from closecall.report.charts.traces import (
    BLUE,
    INK,
    Columns,
    Trace,
    draw_band,
    draw_line,
    format_dates,
    make_axis,
    round_values,
)
from closecall.report.phrases import Phrases

_INKS = {"red": "#d64545", "green": "#1f9d6b"}
# Sixty moves lie between the closes of so many.
_CANDLES = 61
_FAN = (("q025", "q975", "range95", 0.13), ("q10", "q90", "range80", 0.25))


def choose_colours(bars: Bars) -> tuple[Colour, Colour]:
    return ("red", "green") if bars.instrument.exchange in MAINLAND else ("green", "red")


def get_latest_prices(bars: Bars) -> Columns:
    """The prices of the bars that get candles, in the terms of the last close."""
    *prices, factor = (column[-_CANDLES:] for column in bars.read(*PRICES, "factor"))
    return {name: own * factor / factor[-1] for name, own in zip(PRICES, prices, strict=True)}


def _draw_issued(issued: Columns, moments: np.ndarray, closes: np.ndarray, say: Phrases) -> list[Trace]:
    """Behind each candle, the 80% range that was issued for it at the close before."""
    shown = np.isin(issued["as_of"], moments[:-1])
    rows, actual = np.searchsorted(moments, issued["as_of"][shown]), issued["actual"][shown]
    # By return: the journal's prices are in the terms of their own evening.
    scale = closes[rows] / issued["last_close"][shown]
    low, high = issued["q10"][shown], issued["q90"][shown]
    held = (low <= actual) & (actual <= high)
    return [
        {"type": "bar", "name": say(name), "x": format_dates(moments[rows[own] + 1]), "marker": {"color": colour}}
        | {"base": round_values((low * scale)[own]), "y": round_values(((high - low) * scale)[own])}
        | {"hovertemplate": "%{base:.6~g} - %{y:.6~g}"}
        for name, colour, own in (("issued_held", "#bfd3fb", held), ("issued_missed", "#fcd48a", ~held))
        if own.any()
    ]


def _label_fan(outlook: Columns, decimals: int, say: Phrases) -> Trace:
    def format_all(name: str) -> list[str]:
        return [f"{value:.{decimals}f}" for value in outlook[name]]

    ranges = [
        [f"{say(name)} {one} - {other}" for one, other in zip(format_all(low), format_all(high), strict=True)]
        for low, high, name, _ in _FAN[::-1]
    ]
    texts = ["<br>".join(lines) for lines in zip(format_all("forecast"), *ranges, strict=True)]
    line = draw_line(say("forecast"), format_dates(outlook["target_date"]), round_values(outlook["forecast"]), BLUE, 2)
    return line | {"text": texts, "hoverinfo": "text+name", "showlegend": False}


def draw_candles(bars: Bars, outlook: Columns | None, issued: Columns | None, say: Phrases) -> Figure:
    """The latest bars, then the fan of `outlook`. `issued` are the journal's settled forecasts, one bar ahead."""
    prices, moments = get_latest_prices(bars), bars.frame.index.to_numpy()[-_CANDLES:]
    dates, (up, down) = format_dates(moments), (_INKS[colour] for colour in choose_colours(bars))
    past: Trace = {"x": dates, "name": say("close"), "showlegend": False}
    if np.isfinite(sum(prices.values())).any():
        past |= {"type": "candlestick", **{name: round_values(prices[name]) for name in PRICES}}
        past |= {"name": say("candle"), "meta": [say(f"candle_{name}") for name in PRICES]}
        for side, colour in (("increasing", up), ("decreasing", down)):
            past[side] = {"line": {"color": colour, "width": 1}, "fillcolor": colour}
    else:
        past |= draw_line(say("close"), dates, round_values(prices["close"]), INK)
    traces = [past]
    if outlook:
        ahead, last = [dates[-1], *format_dates(outlook["target_date"])], prices["close"][-1]
        fan = [
            trace
            for low, high, name, opacity in _FAN
            for trace in draw_band(say(name), ahead, [last, *outlook[low]], [last, *outlook[high]], opacity)
        ]
        fan.append(draw_line(say("forecast"), ahead, round_values([last, *outlook["forecast"]]), BLUE, 2))
        # The fan starts at the last close, where nothing was forecast, so the tooltips are another line's.
        traces += [*(trace | {"hoverinfo": "skip"} for trace in fan), _label_fan(outlook, count_decimals(bars), say)]
    # A category axis leaves no gaps for nights and holidays.
    layout = {"xaxis": {"type": "category", "rangeslider": {"visible": False}}, "yaxis": make_axis(say("axis_price"))}
    if issued:
        traces += _draw_issued(issued, moments, prices["close"], say)
    return {"data": traces, "layout": layout | {"barmode": "overlay", "bargap": 0.05}}
