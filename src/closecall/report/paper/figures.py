"""The page's figures, drawn again by Matplotlib for print."""

import io
import json
from html import unescape
from typing import Any

import matplotlib.figure
import matplotlib.style
from matplotlib import dates, ticker
from matplotlib.axes import Axes

from closecall.report.blocks import Chart, Figure
from closecall.report.paper.fonts import find_fonts
from closecall.report.paper.marks import Marks, Scale

_INCHES_WIDE, _DPI = 6.3, 300
_STYLE: dict[str, Any] = {
    "font.size": 8.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "0.9",
    "grid.linewidth": 0.5,
    "hatch.linewidth": 0.5,
    "legend.frameon": False,
    # A name with two dollar signs is not a formula.
    "text.parse_math": False,
    # Letters are outlines, so that they show without the font, and one run gives one file.
    "svg.fonttype": "path",
    "svg.hashsalt": "closecall",
}


def _title(settings: dict[str, Any]) -> str:
    title = settings.get("title", "")
    return unescape(title if isinstance(title, str) else title.get("text", ""))


def _finish_axis(axes: Axes, letter: str, scale: Scale, settings: dict[str, Any]) -> None:
    axis = getattr(axes, f"{letter}axis")
    axis.set_label_text(_title(settings))
    if scale.is_time:
        axis.set_major_locator(locator := dates.AutoDateLocator(minticks=3, maxticks=7))
        axis.set_major_formatter(dates.AutoDateFormatter(locator))
    elif scale.places:
        names = list(scale.places)
        step = -(-len(names) // 5) if scale.has_dates else 1
        if scale.has_dates:
            names = [name.replace(" ", "\n") for name in names]
        is_crowded = letter == "x" and sum(map(len, names[::step])) > 85
        slant = {"rotation": 40, "ha": "right"} if is_crowded else {}
        axis.set_ticks(range(0, len(names), step), [*map(unescape, names[::step])], **slant)
        axis.set_view_interval(-0.6, len(names) - 0.4)
    elif settings.get("type") == "log":
        axes.set(**{f"{letter}scale": "log"})
        axis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
        axis.set_minor_formatter(ticker.NullFormatter())
    elif settings.get("tickformat", "").endswith("%"):
        axis.set_major_locator(ticker.MaxNLocator(6, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(ticker.PercentFormatter(1))
    elif scale.is_whole:
        axis.set_major_locator(ticker.MaxNLocator(integer=True))
    if "range" in settings and settings.get("type", "linear") == "linear":
        axes.set(**{f"{letter}lim": settings["range"]})
    if settings.get("rangemode") == "tozero":
        axis.set_view_interval(0, 1.05 * axis.get_view_interval()[1])
    if settings.get("autorange") == "reversed":
        axis.set_inverted(True)


def _draw(chart: Chart, figure: Figure) -> matplotlib.figure.Figure:
    layout = figure.get("layout", {})
    traces = [trace for trace in figure["data"] if trace.get("visible", True) is True]
    settings = {letter: layout.get(f"{letter}axis", {}) for letter in "xy"}
    scales = {letter: Scale([trace.get(letter, []) for trace in traces], settings[letter]) for letter in "xy"}
    sheet = matplotlib.figure.Figure((_INCHES_WIDE, 0.4 + chart.height / 110), layout="constrained")
    axes = sheet.add_subplot()
    keys = Marks(axes, scales["x"], scales["y"], traces).draw()
    for shape in layout.get("shapes", []):
        if shape.get("xref") == "paper":
            axes.axhline(shape["y0"], color="0.2", linewidth=0.7, linestyle=":")
        elif shape.get("yref") == "paper":
            axes.axvline(scales["x"].place([shape["x0"]])[0], color="0.2", linewidth=0.7, linestyle=":")
    for letter in "xy":
        _finish_axis(axes, letter, scales[letter], settings[letter])
    axes.grid(axis="x" if scales["y"].places else "y")
    # A paper sets its own caption, so the title only stands in for the axes' labels.
    if not any(map(_title, settings.values())):
        axes.set_title(chart.title, fontsize=9)
    if keys and len(traces) > 1:
        columns = max(1, min(len(keys), 90 // (max(len(name.encode()) for name in keys) + 8)))
        sheet.legend(keys.values(), keys, loc="outside upper center", ncols=columns, handlelength=3)
    return sheet


def render_figure(chart: Chart, figure: Figure) -> dict[str, bytes]:
    """One of a chart's figures, by the ending of its file."""
    text = chart.title + json.dumps(figure, ensure_ascii=False)
    files = {}
    with matplotlib.style.context(["default", _STYLE | {"font.family": find_fonts(text)}]):
        sheet = _draw(chart, figure)
        for kind, metadata in (("svg", {"Date": None}), ("png", None)):
            sheet.savefig(content := io.BytesIO(), format=kind, dpi=_DPI, metadata=metadata)
            files[kind] = content.getvalue()
    return files
