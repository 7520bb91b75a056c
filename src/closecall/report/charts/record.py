"""Charts of how the forecasts fared on unseen bars, one bar ahead."""

from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from closecall.data.bars import Bars
from closecall.evaluation.curves import TRAILING, Curves
from closecall.forecasters.registry import NAIVE
from closecall.report.blocks import Block, Chart, Figure, Paragraph
from closecall.report.charts.traces import (
    BLUE,
    GREY,
    INK,
    PALETTE,
    Columns,
    Trace,
    budget_points,
    draw_band,
    draw_level,
    draw_line,
    draw_model,
    format_dates,
    make_axis,
    round_values,
    thin,
)
from closecall.report.phrases import Phrases

_AT_ONCE, _MOST_APART, _MOST_BARS = 4, 12, 1000
_RANGES = {"coverage80": ("range80", 0.8, BLUE), "coverage95": ("range95", 0.95, PALETTE[1])}


@dataclass(frozen=True)
class RecordCharts:
    stocks: list[Bars]
    curves: list[Curves]
    # By tested model, best first.
    skills: pd.Series
    coverage: pd.DataFrame
    say: Phrases
    # The models to draw against the actual prices, if the user names them.
    chosen: tuple[str, ...] = ()

    @property
    def order(self) -> list[str]:
        return list(self.skills.index)

    @property
    def models(self) -> list[str]:
        return self.order or [NAIVE]

    def describe_forecasts(self) -> list[Block]:
        if not any(self.curves):
            return []
        # With many stocks, the page's room goes to longer lines for the leaders.
        fits = budget_points(len(self.stocks) * len(self.models)) >= 250
        models, say = list(self.chosen) or (self.models if fits else self.models[:_AT_ONCE]), self.say
        count = budget_points(len(self.stocks) * (len(models) + 2), _MOST_BARS)
        pairs = list(zip(self.stocks, self.curves, strict=True))
        prices, returns = (
            [self._draw_forecasts(bars, own, models, count, as_returns) for bars, own in pairs]
            for as_returns in (False, True)
        )
        notes = [say("chart_prices_note")]
        if any(len(one["actual"]) > count for own in self.curves for one in own.values()):
            notes.append(say("chart_latest", count=count))
        if len(self.models) > _AT_ONCE and not self.chosen:
            notes.append(say("chart_leaders", count=_AT_ONCE))
        return [
            Chart(say("chart_prices"), prices, 320, "prices"),
            Paragraph(say.join(notes), "quiet"),
            *self._chart_each(models, count),
            Chart(say("chart_returns"), returns, name="returns"),
            Paragraph(say("chart_returns_note"), "quiet"),
        ]

    def _chart_each(self, models: list[str], count: int) -> list[Block]:
        if len(self.stocks) > 1 or len(models) < 2:
            return []
        models = models[: None if self.chosen else _MOST_APART]
        figures = [self._draw_forecasts(self.stocks[0], self.curves[0], [model], count, False) for model in models]
        return [Chart(self.say("chart_each"), figures, 320, "predicted", models)]

    def _draw_forecasts(
        self, bars: Bars, own: dict[str, Columns], models: list[str], count: int, as_returns: bool
    ) -> Figure:
        factor, index, say = bars.frame["factor"].to_numpy(), bars.frame.index.to_numpy(), self.say

        def take_latest(model: str, *names: str) -> list[Any]:
            one = {name: values[-count:] for name, values in own[model].items()}
            if as_returns:
                values = [one[name] / one["last_close"] - 1 for name in names]
            else:
                # In the terms of the last close, so that a split leaves no cliff.
                scale = factor[np.searchsorted(index, one["as_of"], side="right") - 1] / factor[-1]
                values = [one[name] * scale for name in names]
            return [format_dates(one["target_date"]), *(round_values(each, 3 if as_returns else 6) for each in values)]

        traces: list[Trace] = []
        if shown := [model for model in models if model in own]:
            if as_returns and len(shown) == 1 and np.isfinite(own[shown[0]]["q10"]).any():
                days, low, high = take_latest(shown[0], "q10", "q90")
                traces += draw_band(say("range80"), days, low, high, 0.18)
            days, actual = take_latest(max(shown, key=lambda model: len(own[model]["actual"])), "actual")
            traces.append(draw_line(say("actual"), days, actual, *((GREY, 1) if as_returns else (INK, 1.4))))
        for place, model in enumerate(shown):
            days, forecast = take_latest(model, "forecast")
            colour = PALETTE[self.models.index(model) % len(PALETTE)] if model in self.models else GREY
            trace = draw_line(model, days, forecast, colour, 1.3)
            traces.append(trace | ({"visible": "legendonly"} if place >= _AT_ONCE and not self.chosen else {}))
        values = make_axis(say("axis_return"), "+.3~%") if as_returns else make_axis(say("axis_price"))
        days = {"type": "category"} if bars.frequency == "intraday" else {}
        return {"data": traces, "layout": {"xaxis": days, "yaxis": values}}

    def chart_gain(self) -> Chart:
        order, say, figures = self.order, self.say, []
        points = budget_points(len(self.stocks) * (len(order) + 1))
        for own in self.curves:
            traces = []
            for model in (name for name in (*order, NAIVE) if name in own):
                shown = thin(len(own[model]["skill"]), points)
                days, skill = format_dates(own[model]["target_date"][shown]), own[model]["skill"][shown]
                traces.append(draw_model(model, days, round_values(skill, 4), order, say))
            figures.append({"data": traces, "layout": {"yaxis": make_axis(say("skill"), "+.5~%")}})
        return Chart(say("chart_gain"), figures, name="gain")

    def describe_skill(self) -> list[Block]:
        blocks: list[Block] = []
        if any(self.curves):
            blocks += [self.chart_gain(), Paragraph(self.say("chart_gain_note"), "quiet")]
        if len(self.skills) > 1:
            bars = {"type": "bar", "orientation": "h", "x": round_values(self.skills, 4)}
            traces = [bars | {"y": [*map(escape, self.order)], "marker": {"color": BLUE}}]
            blocks.append(self._chart_by_model("skills", traces, make_axis(self.say("skill"), "+.5~%"), [0]))
        return blocks

    def _chart_by_model(self, name: str, traces: list[Trace], values: dict[str, Any], levels: list[float]) -> Chart:
        names = {"type": "category", "autorange": "reversed", "dtick": 1}
        layout = {
            "xaxis": values,
            "yaxis": names,
            "hovermode": "closest",
            "shapes": [draw_level(at, "y") for at in levels],
        }
        height = 90 + 22 * len(traces[0]["y"])
        return Chart(self.say(f"chart_{name}"), [{"data": traces, "layout": layout}], height, name)

    def describe_coverage(self) -> list[Block]:
        held, say = self.coverage, self.say
        if not (models := [model for model in self.models if model in held.index]):
            return []
        figures = [self._draw_coverage(own.get(models[0], {})) for own in self.curves]
        blocks: list[Block] = []
        if any(figure["data"] for figure in figures):
            blocks.append(Chart(say("chart_trailing", model=models[0], count=TRAILING), figures, 240, "coverage"))
        if len(models) > 1 or not blocks:
            traces = [
                {"x": round_values(held.loc[models, column], 3), "y": [*map(escape, models)], "name": say(name)}
                | {"mode": "markers", "marker": {"color": colour, "size": 9}}
                for column, (name, *_, colour) in _RANGES.items()
            ]
            blocks.append(self._chart_by_model("coverages", traces, make_axis(say("axis_held"), ".1~%"), [0.8, 0.95]))
        return [*blocks, Paragraph(say("chart_coverage_note"), "quiet")]

    def _draw_coverage(self, one: Columns) -> Figure:
        traces = []
        for column, (name, _, colour) in _RANGES.items():
            if column in one:
                shown = thin(len(one[column]), budget_points(2 * len(self.stocks)))
                days = format_dates(one["target_date"][TRAILING - 1 :][shown])
                traces.append(draw_line(self.say(name), days, round_values(one[column][shown], 3), colour))
        levels = [draw_level(nominal) for _, nominal, _ in _RANGES.values()]
        return {"data": traces, "layout": {"yaxis": make_axis(self.say("axis_held"), ".0%"), "shapes": levels}}
