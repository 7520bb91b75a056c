"""A chart as Plotly's own figure, for Python users."""

from collections.abc import Sequence
from html import escape
from typing import TYPE_CHECKING

from closecall.report.blocks import Chart
from closecall.report.charts.traces import PALETTE

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


def make_figure(chart: Chart, stocks: Sequence[str], stock: int) -> "Figure":
    """`stock` chooses among the figures of a chart that has one for each of the `stocks`."""
    from plotly.graph_objects import Figure

    is_by_stock = len(chart.figures) == len(stocks) > 1 and not chart.choices
    labels = [stocks[stock]] if is_by_stock else chart.choices[:1]
    figure = Figure(chart.figures[stock if is_by_stock else 0])
    title = escape(": ".join([chart.title, *labels]))
    figure.update_layout(title=title, template="plotly_white", colorway=PALETTE, height=chart.height + 140)
    return figure.update_xaxes(nticks=8)
