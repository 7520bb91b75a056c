"""Parts of Plotly figures, as the plain data that plotly.js takes. Plotly's own classes are far slower."""

from collections.abc import Sequence
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from closecall.forecasters.registry import NAIVE
from closecall.report.phrases import Phrases

Trace = dict[str, Any]
# One model's forecasts for one stock, by column.
Columns = dict[str, np.ndarray]
INK, GREY, BLUE = "#1e293b", "#94a3b8", "#2563eb"
PALETTE = (BLUE, "#ea580c", "#0d9488", "#c026d3", "#a16207", "#0ea5e9", "#be123c", "#65a30d")
_FAINT = "#cbd5e1"
_LEADERS = 5
# The points of one chart, over all its stocks and lines. It bounds the page's size.
_BUDGET = 100_000


def round_values(values: Any, digits: int = 6) -> list[float | None]:
    """Short numbers for JSON, which has no NaN."""
    numbers = np.asarray(values if hasattr(values, "shape") else list(values), float)
    known = np.isfinite(numbers)
    sizes = np.floor(np.log10(np.abs(np.where(known & (numbers != 0), numbers, 1))))
    scale = 10.0 ** np.clip(digits - 1 - sizes, 0, 22)
    return np.where(known, (np.round(numbers * scale) / scale).astype(object), np.array(None)).tolist()


def format_dates(moments: Any) -> list[str]:
    """Dates for an axis, with the time of day if any has one."""
    seconds = np.asarray(moments, "datetime64[s]")
    if (seconds == seconds.astype("datetime64[D]")).all():
        return seconds.astype("datetime64[D]").astype(str).tolist()
    return [text.replace("T", " ").removesuffix(":00") for text in seconds.astype(str).tolist()]


def budget_points(lines: int, most: int = 400) -> int:
    return min(max(_BUDGET // max(lines, 1), 30), most)


def thin(length: int, points: int) -> np.ndarray:
    """Evenly spaced places, with the first and the last."""
    return np.linspace(0, length - 1, min(length, points)).round().astype(int)


def make_axis(title: str, form: str = "", **more: Any) -> dict[str, Any]:
    return {"title": {"text": title}, **({"tickformat": form} if form else {}), **more}


def draw_level(value: float, along: str = "x") -> dict[str, Any]:
    """A dotted line across the whole plot."""
    across = "y" if along == "x" else "x"
    ends = {f"{along}ref": "paper", f"{along}0": 0, f"{along}1": 1, f"{across}0": value, f"{across}1": value}
    return {"type": "line", "line": {"color": "#64748b", "width": 1, "dash": "dot"}, **ends}


def draw_line(name: str, x: list[Any], y: list[float | None], colour: str, width: float = 1.6, **style: Any) -> Trace:
    return {"x": x, "y": y, "name": escape(name), "mode": "lines", "line": {"color": colour, "width": width, **style}}


def draw_model(model: str, x: list[Any], y: list[float | None], order: Sequence[str], say: Phrases) -> Trace:
    """A model keeps one colour on the whole page, by its place in `order`. In a crowd, only the leaders have one."""
    if model == NAIVE:
        return draw_line(model, x, y, GREY, dash="dot")
    place = order.index(model)
    if len(order) > len(PALETTE) and place >= _LEADERS:
        return draw_line(model, x, y, _FAINT, 1) | {"legendgroup": say("other_models"), "zorder": -1}
    return draw_line(model, x, y, PALETTE[place])


def draw_band(name: str, x: list[Any], low: Any, high: Any, opacity: float) -> list[Trace]:
    edge = {"x": x, "name": name, "legendgroup": name, "mode": "lines", "line": {"width": 0}}
    shade = {"fill": "tonexty", "fillcolor": f"rgba(37, 99, 235, {opacity})"}
    return [edge | {"y": round_values(low), "showlegend": False}, edge | {"y": round_values(high)} | shade]


def split_by_symbol(table: pd.DataFrame) -> dict[str, Columns]:
    """Arrays, since slicing a table for each of many stocks is slow."""
    columns = {name: table[name].to_numpy() for name in table.columns.drop(["symbol", "model"])}
    rows = table.groupby("symbol", sort=False).indices
    return {symbol: {name: values[own] for name, values in columns.items()} for symbol, own in rows.items()}
