"""The whole list's scores, in tiles, a table and a chart."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from closecall.evaluation.list_metrics import count_needed_dates, is_too_early
from closecall.evaluation.verdict import Verdict
from closecall.forecasters.registry import NAIVE
from closecall.report.blocks import MISSING, Block, Chart, Paragraph, Table, Tile, format_number
from closecall.report.charts.traces import (
    budget_points,
    draw_level,
    draw_model,
    format_dates,
    make_axis,
    round_values,
    thin,
)
from closecall.report.phrases import Phrases
from closecall.report.sections.scores import format_verdict
from closecall.report.sections.verdict import format_horizons

_MOST_TILES, _FEWEST_TO_DRAW = 6, 5


def _format_verdict(row: Any, say: Phrases) -> list[str]:
    if row.model != NAIVE and is_too_early(row):
        return [MISSING, say("list_too_early", dates=count_needed_dates(row.horizon))]
    return format_verdict(row, NAIVE, say)


def list_tiles(verdict: Verdict, say: Phrases) -> list[Tile]:
    """Return one for each horizon, with its best model. Of many horizons, an even choice is shown."""
    best = verdict.leaders
    return [
        Tile(
            format_horizons([row.horizon], say),
            _format_verdict(row, say)[1],
            say("list_tile", model=row.model, skill=format_number(row.skill, "+.2%")),
        )
        for row in best.iloc[thin(len(best), _MOST_TILES)].itertuples()
    ]


def tabulate_list(scores: pd.DataFrame, say: Phrases, known: str = "") -> Table:
    """The last close is shown only if it ran alone, and the models' names only if some is not the `known` one."""
    tested = scores[scores["model"] != NAIVE]
    shown = (tested if len(tested) else scores).sort_values(["horizon", "skill"], ascending=[True, False])
    names = ["model"] if (shown["model"] != known).any() else []
    rows = [
        [getattr(row, name) for name in names]
        + [str(row.horizon), f"{row.dates:,}", f"{row.n:,}", format_number(row.skill, "+.2%")]
        + [format_number(share, ".0%") for share in (row.direction, row.coverage80, row.coverage95)]
        + _format_verdict(row, say)
        for row in shown.itertuples()
    ]
    keys = [*names, "horizon", "list_dates", "list_count", "skill", "direction", "held", "held95"]
    return Table([*map(say, keys), "p", say("verdict")], rows, {*range(len(names)), len(keys) + 1})


def describe_list(scores: pd.DataFrame, say: Phrases, known: str = "") -> list[Block]:
    return [tabulate_list(scores, say, known), Paragraph(say("list_legend"), "quiet")]


def chart_skill(curves: Mapping[str, pd.Series], order: Sequence[str], kind: str, say: Phrases) -> list[Block]:
    """Show how the list's skill one bar ahead built up. `kind` is live or list."""
    order, traces = [model for model in order if model != NAIVE], []
    for model in order:
        if len(curves.get(model, ())) >= _FEWEST_TO_DRAW:
            shown = curves[model].iloc[thin(len(curves[model]), budget_points(len(order)))]
            traces.append(draw_model(model, format_dates(shown.index), round_values(shown, 4), order, say))
    figure = {"data": traces, "layout": {"yaxis": make_axis(say("skill"), "+.5~%"), "shapes": [draw_level(0)]}}
    chart = Chart(say(f"{kind}_chart"), [figure], 220, f"{kind}-gain")
    return [chart, Paragraph(say("chart_gain_note"), "quiet")] if traces else []
