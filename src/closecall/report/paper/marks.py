"""Plotly's traces as Matplotlib's marks. Dashes, markers and hatches tell them apart, so colour is never needed."""

import re
from collections.abc import Sequence
from html import unescape
from typing import Any

import numpy as np
from matplotlib import dates
from matplotlib.axes import Axes

from closecall.report.charts.traces import PALETTE, Trace

_DASHES = ("-", (0, (5, 1.5)), (0, (5, 1.2, 1, 1.2)), (0, (2, 1.2)), (0, (8, 1.5, 2, 1.5)))
_MARKERS = "os^Dv<PX"
_HATCHES = ("", "////", "....", "xxxx", "\\\\\\\\", "++", "oo", "--")
_DATE = re.compile(r"\d{4}-\d\d-\d\d( \d\d:\d\d(:\d\d)?)?")


class Scale:
    """Turns one axis's numbers, dates or names into places on it."""

    def __init__(self, columns: Sequence[Sequence[Any]], settings: dict[str, Any]) -> None:
        values = list(
            dict.fromkeys(value for column in (settings.get("categoryarray", []), *columns) for value in column)
        )
        is_named = settings.get("type") == "category"
        words = [str(value) for value in values if is_named or isinstance(value, str)]
        self.has_dates = bool(words) and all(map(_DATE.fullmatch, words))
        self.is_time = self.has_dates and not is_named
        self.is_whole = bool(values) and all(isinstance(value, int) for value in values)
        self.places = {} if self.is_time else {word: place for place, word in enumerate(words)}

    def place(self, values: Sequence[Any]) -> np.ndarray:
        if self.is_time:
            return dates.date2num(np.array(values, "datetime64[s]"))
        return np.array([self.places[str(value)] for value in values] if self.places else values, float)


def _errors(trace: Trace) -> dict[str, Any]:
    given = {letter: trace[f"error_{letter}"] for letter in "xy" if f"error_{letter}" in trace}
    return {
        f"{letter}err": np.array([error.get("arrayminus", error["array"]), error["array"]], float)
        for letter, error in given.items()
    }


class Marks:
    def __init__(self, axes: Axes, x: Scale, y: Scale, traces: list[Trace]) -> None:
        self.axes, self.x, self.y, self.traces = axes, x, y, traces
        # Traces of one name look alike, as the seeds of a loss curve do.
        self.looks: dict[str, int] = {}

    def draw(self) -> dict[str, Any]:
        """Returns the legend's keys, by name."""
        kinds = {"scatter": self._scatter, "bar": self._bar, "candlestick": self._candles}
        keys = {}
        for index, trace in enumerate(self.traces):
            key = kinds[trace.get("type", "scatter")](trace, index)
            if key is not None and trace.get("name") and trace.get("showlegend", True):
                keys[unescape(trace["legendgroup"] if trace.get("zorder", 0) < 0 else trace["name"])] = key
        return keys

    def _look(self, trace: Trace) -> tuple[int, Any]:
        look = self.looks.setdefault(trace.get("name", ""), len(self.looks))
        colour = trace.get("line", {}).get("color") or trace.get("marker", {}).get("color")
        if not (isinstance(colour, str) and colour.startswith("#")):
            return look, PALETTE[look % len(PALETTE)]
        # A model has one colour in all the figures, and so one look.
        return PALETTE.index(colour) if colour in PALETTE else look, colour

    def _scatter(self, trace: Trace, index: int) -> Any:
        x, y, line = self.x.place(trace["x"]), self.y.place(trace["y"]), trace.get("line", {})
        if trace.get("fill") == "tonexty":
            opacity = re.fullmatch(r"rgba\(.*,(.*)\)", trace.get("fillcolor", ""))
            floor = self.y.place(self.traces[index - 1]["y"])
            shade = float(opacity[1]) if opacity else 0.2
            return self.axes.fill_between(x, floor, y, color="#1e3a8a", alpha=shade, linewidth=0)
        if line.get("width") == 0:
            return None
        if trace.get("zorder", 0) < 0:
            return self.axes.plot(x, y, color="0.75", linewidth=0.5, zorder=1)[0]
        (look, colour), mode = self._look(trace), trace.get("mode", "lines+markers")
        style = {"color": colour, "linewidth": 0.65 * line.get("width", 1.6), "linestyle": "none"}
        style |= {"marker": _MARKERS[look % len(_MARKERS)], "markersize": 4.5, "markeredgewidth": 0.7}
        style["markerfacecolor"] = "white" if look % 2 else colour
        is_model = colour in PALETTE and len(self.traces) > 1
        if "lines" in mode:
            style["linestyle"] = ":" if line.get("dash") == "dot" else _DASHES[look % len(_DASHES) * is_model]
            style["drawstyle"] = "steps-post" if line.get("shape") == "hv" else "default"
        if "markers" not in mode:
            gap = max(len(x) // 9, 1)
            style |= {"markersize": 3.2, "markevery": (look * gap // 5 % gap, gap)} if is_model else {"marker": ""}
        if errors := _errors(trace):
            self.axes.errorbar(x, y, fmt="none", ecolor="0.2", elinewidth=0.7, capsize=2, **errors)
        return self.axes.plot(x, y, **style)[0]

    def _bar(self, trace: Trace, index: int) -> Any:
        x, y, lies = self.x.place(trace["x"]), self.y.place(trace["y"]), trace.get("orientation") == "h"
        along = "y" if lies else "x"
        # Bars that share a place stand side by side.
        mates = [
            place
            for place, other in enumerate(self.traces)
            if other.get("type") == "bar" and (place == index or set(other[along]) & set(trace[along]))
        ]
        width, (look, colour) = 0.8 / len(mates), self._look(trace)
        shift = (mates.index(index) + 0.5) * width - 0.4
        style: dict[str, Any] = {"facecolor": (colour, 0.5), "edgecolor": "black", "linewidth": 0.5}
        style |= {"error_kw": {"elinewidth": 0.7}, "hatch": _HATCHES[look % len(_HATCHES)], **_errors(trace)}
        draw, places, lengths = (self.axes.barh, y, x) if lies else (self.axes.bar, x, y)
        bars = draw(places + shift, lengths, width, trace.get("base", 0), **style)
        return bars if len(x) else None

    def _candles(self, trace: Trace, _: int) -> None:
        """A rise is hollow, and a fall is solid."""
        x = self.x.place(trace["x"])
        first, high, low, last = (np.array(trace[name], float) for name in ("open", "high", "low", "close"))
        for side, rows in (("increasing", last >= first), ("decreasing", last < first)):
            colour = trace[side]["fillcolor"]
            style = {"facecolor": "white" if side == "increasing" else colour, "edgecolor": colour, "linewidth": 0.6}
            self.axes.vlines(x[rows], low[rows], high[rows], colour, linewidth=0.6, zorder=1)
            self.axes.bar(x[rows], (last - first)[rows], 0.65, first[rows], zorder=2, **style)
        self.axes.use_sticky_edges = False
