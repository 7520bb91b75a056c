"""Charts of how the forecasts fared on unseen bars, one bar ahead."""

from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from closecall.data.bars import Bars
from closecall.evaluation.metrics import squared_error_gain
from closecall.evaluation.predictions import log_returns
from closecall.forecasters.registry import NAIVE
from closecall.jobs.result import Run
from closecall.report.blocks import Block, Chart, Figure, Paragraph
from closecall.report.charts import (
    BLUE,
    GREY,
    INK,
    PALETTE,
    Columns,
    Trace,
    axis,
    band,
    dated,
    level,
    line,
    model_line,
    points_each,
    rounded,
    thinned,
)
from closecall.report.phrases import Phrases

_AT_ONCE, _MOST_BARS, _TRAILING = 4, 1000, 60
_RANGES = (("range80", "q10", "q90", 0.8, BLUE), ("range95", "q025", "q975", 0.95, PALETTE[1]))


def mean_skills(metrics: pd.DataFrame) -> pd.Series:
    """Of the tested models, best first, over all stocks and horizons."""
    skills = metrics[metrics["model"] != NAIVE].groupby("model", sort=False)["skill"].mean()
    return skills.sort_values(ascending=False, kind="stable")


def coverages(metrics: pd.DataFrame) -> pd.DataFrame:
    """Each model's shares of closes in its 80% and 95% ranges, if it has ranges."""
    ranged = metrics.dropna(subset=["coverage80", "coverage95"])
    inside = ranged[["coverage80", "coverage95"]].mul(ranged["n"], axis=0).groupby(ranged["model"]).sum()
    return inside.div(ranged.groupby("model")["n"].sum(), axis=0)


def _by_stock(run: Run) -> list[dict[str, Columns]]:
    table = run.predictions[run.predictions["horizon"] == 1]
    names = ("as_of", "target_date", "last_close", "actual", "forecast", "q025", "q10", "q90", "q975")
    columns = {name: table[name].to_numpy() for name in names}
    columns |= {"gain": squared_error_gain(table), "outcome": log_returns(table, "actual")}
    found: dict[str, dict[str, Columns]] = {bars.symbol: {} for bars in run.stocks}
    for (symbol, model), rows in table.groupby(["symbol", "model"], sort=False).indices.items():
        found[symbol][model] = {name: values[rows] for name, values in columns.items()}
    return list(found.values())


@dataclass(frozen=True)
class _Record:
    run: Run
    say: Phrases
    order: list[str]  # the tested models, best first
    stocks: list[dict[str, Columns]]

    @property
    def models(self) -> list[str]:
        return self.order or [NAIVE]

    def versus(self) -> list[Block]:
        # With many stocks, the page's room goes to longer lines for the leaders.
        fits = points_each(len(self.stocks) * len(self.models)) >= 250
        models, say = self.models if fits else self.models[:_AT_ONCE], self.say
        count = points_each(len(self.stocks) * (len(models) + 2), _MOST_BARS)
        pairs = list(zip(self.run.stocks, self.stocks, strict=True))
        prices, returns = (
            [self._versus(bars, own, models, count, as_returns) for bars, own in pairs] for as_returns in (False, True)
        )
        longest = max((len(one["actual"]) for own in self.stocks for one in own.values()), default=0)
        notes = [say("chart_prices_note"), *[say("chart_latest", count=count)] * (longest > count)]
        notes += [say("chart_leaders", count=_AT_ONCE)] * (len(self.models) > _AT_ONCE)
        return [
            Chart(say("chart_prices"), prices, 320, "prices"),
            Paragraph(say("space").join(notes), "quiet"),
            Chart(say("chart_returns"), returns, name="returns"),
            Paragraph(say("chart_returns_note"), "quiet"),
        ]

    def _versus(self, bars: Bars, own: dict[str, Columns], models: list[str], count: int, as_returns: bool) -> Figure:
        factor, index, say = bars.frame["factor"].to_numpy(), bars.frame.index.to_numpy(), self.say

        def latest(model: str, *names: str) -> list[Any]:
            one = {name: values[-count:] for name, values in own[model].items()}
            if as_returns:
                values = [one[name] / one["last_close"] - 1 for name in names]
            else:
                # In the terms of the last close, so that a split leaves no cliff.
                scale = factor[np.searchsorted(index, one["as_of"], side="right") - 1] / factor[-1]
                values = [one[name] * scale for name in names]
            return [dated(one["target_date"]), *(rounded(each, 3 if as_returns else 6) for each in values)]

        traces: list[Trace] = []
        if shown := [model for model in models if model in own]:
            if as_returns and len(shown) == 1 and np.isfinite(own[shown[0]]["q10"]).any():
                days, low, high = latest(shown[0], "q10", "q90")
                traces += band(say("range80"), days, low, high, 0.18)
            days, actual = latest(max(shown, key=lambda model: len(own[model]["actual"])), "actual")
            traces.append(line(say("actual"), days, actual, *((GREY, 1) if as_returns else (INK, 1.4))))
        for place, model in enumerate(shown):
            days, forecast = latest(model, "forecast")
            trace = line(model, days, forecast, PALETTE[self.models.index(model) % len(PALETTE)], 1.3)
            traces.append(trace | ({"visible": "legendonly"} if place >= _AT_ONCE else {}))
        values = axis(say("axis_return"), "+.3~%") if as_returns else axis(say("axis_price"))
        days = {"type": "category"} if bars.frequency == "intraday" else {}
        return {"data": traces, "layout": {"xaxis": days, "yaxis": values}}

    def gains(self) -> list[Block]:
        points, figures, say = points_each(len(self.stocks) * (len(self.order) + 1)), [], self.say
        for own in self.stocks:
            traces = []
            for model in (name for name in (*self.order, NAIVE) if name in own):
                one = own[model]
                gain = one["gain"].cumsum() / max(one["outcome"] @ one["outcome"], 1e-300)
                shown = thinned(len(gain), points)
                days = dated(one["target_date"][shown])
                traces.append(model_line(model, days, rounded(gain[shown], 4), self.order, say))
            figures.append({"data": traces, "layout": {"yaxis": axis(say("skill"), "+.5~%")}})
        return [Chart(say("chart_gain"), figures, name="gain"), Paragraph(say("chart_gain_note"), "quiet")]

    def skills(self) -> list[Block]:
        if len(self.order) < 2:
            return []
        bars = {"type": "bar", "orientation": "h", "x": rounded(mean_skills(self.run.metrics), 4)}
        traces = [bars | {"y": [*map(escape, self.order)], "marker": {"color": BLUE}}]
        return [self._by_model("skills", traces, axis(self.say("skill"), "+.5~%"), [0])]

    def _by_model(self, name: str, traces: list[Trace], values: dict[str, Any], levels: list[float]) -> Chart:
        names = {"type": "category", "autorange": "reversed", "dtick": 1}
        layout = {"xaxis": values, "yaxis": names, "hovermode": "closest", "shapes": [level(at, "y") for at in levels]}
        height = 90 + 22 * len(traces[0]["y"])
        return Chart(self.say(f"chart_{name}"), [{"data": traces, "layout": layout}], height, name)

    def coverage(self) -> list[Block]:
        held, say = coverages(self.run.metrics), self.say
        if not (models := [model for model in self.models if model in held.index]):
            return []
        figures = [self._trailing_coverage(own.get(models[0])) for own in self.stocks]
        blocks: list[Block] = []
        if any(figure["data"] for figure in figures):
            blocks.append(Chart(say("chart_trailing", model=models[0], count=_TRAILING), figures, 240, "coverage"))
        if len(models) > 1 or not blocks:
            traces = [
                {"x": rounded(held.loc[models, column], 3), "y": [*map(escape, models)], "name": say(name)}
                | {"mode": "markers", "marker": {"color": colour, "size": 9}}
                for column, (name, *_, colour) in zip(held, _RANGES, strict=True)
            ]
            blocks.append(self._by_model("coverages", traces, axis(say("axis_held"), ".1~%"), [0.8, 0.95]))
        return [*blocks, Paragraph(say("chart_coverage_note"), "quiet")]

    def _trailing_coverage(self, one: Columns | None) -> Figure:
        traces = []
        for name, low, high, _, colour in _RANGES:
            if one and len(one["actual"]) > _TRAILING:
                inside = (one[low] <= one["actual"]) & (one["actual"] <= one[high])
                share = np.convolve(inside, np.ones(_TRAILING), "valid") / _TRAILING
                shown = thinned(len(share), points_each(2 * len(self.stocks)))
                days = dated(one["target_date"][_TRAILING - 1 :][shown])
                traces.append(line(self.say(name), days, rounded(share[shown], 3), colour))
        levels = [level(nominal) for *_, nominal, _ in _RANGES]
        return {"data": traces, "layout": {"yaxis": axis(self.say("axis_held"), ".0%"), "shapes": levels}}


def record_charts(run: Run, say: Phrases) -> tuple[list[Block], list[Block], list[Block]]:
    """Forecast against actual, skill, and coverage."""
    record = _Record(run, say, list(mean_skills(run.metrics).index), _by_stock(run))
    if not any(record.stocks):
        return [], record.skills(), record.coverage()
    return record.versus(), record.gains() + record.skills(), record.coverage()
