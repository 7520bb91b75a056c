from typing import Any

import pandas as pd

from closecall.commands.common import sections
from closecall.commands.tune.result import TuneResult
from closecall.report.blocks import MISSING, Block, Chart, Figure, Paragraph, Table, format_number
from closecall.report.charts.traces import BLUE, GREY, round_values
from closecall.report.phrases import Phrases
from closecall.search.methods import SWARMS
from closecall.search.summary import FEWEST_FOR_IMPORTANCE


def _format_value(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def _format_space(values: Any, say: Phrases) -> str:
    if values is None:
        return say("tune_forced")
    return ", ".join(map(_format_value, values)) if isinstance(values, list) else say("tune_range", **values)


def _describe_search(result: TuneResult, say: Phrases) -> str:
    trials, method = result.trials, result.method
    notes = []
    if method.name in SWARMS:
        notes.append(say("tune_swarm", particles=method.swarm_size, iterations=-(-len(trials) // method.swarm_size)))
    counts = {
        "tune_grid": method.most_trials,
        "tune_partial": (trials["state"] == "partial").sum(),
        "tune_repeats": trials["repeats"].count(),
        "tune_failed": (trials["state"] == "failed").sum(),
    }
    notes += [say(key, count=count) for key, count in counts.items() if count]
    aside = say("tune_notes", notes=say("semicolon").join(notes)) if notes else ""
    first, last = result.validation
    return say("tune_ran", search=method.name, count=len(trials), notes=aside, first=first, last=last)


def _tabulate_settings(result: TuneResult, say: Phrases) -> Table:
    space, untuned = result.space, result.untuned
    rows = [
        [
            *(name, _format_space(space.get(name), say), _format_value(value), _format_value(untuned[name])),
            f"{result.importance[name]:.0%}" if name in result.importance else MISSING,
        ]
        for name, value in result.best.items()
        if name in space or value != untuned[name]
    ]
    headers = ("tune_setting", "tune_searched", "tune_winner", "tune_untuned", "tune_importance")
    return Table([*map(say, headers)], rows, {0, 1})


def _describe_findings(result: TuneResult, say: Phrases) -> list[Block]:
    trials, model = result.trials.set_index("trial"), result.plan.models[0]
    best = say(
        "tune_best", trial=result.best_trial, skill=format_number(trials.loc[result.best_trial, "skill"], "+.2%")
    )
    skills = result.evaluation.skills
    helped = say(
        "tune_helped",
        tuned=format_number(skills[model], "+.2%"),
        untuned=format_number(skills[f"{model}-untuned"], "+.2%"),
    )
    blocks: list[Block] = [Paragraph(_describe_search(result, say)), _tabulate_settings(result, say)]
    if len(failed := trials[trials["state"] == "failed"]):
        blocks.append(
            Paragraph(
                say("tune_first_failure", trial=failed.index[0], error=say.translate(failed["error"].iloc[0])), "quiet"
            )
        )
    if result.method.name in SWARMS and len(trials) >= 2 * result.method.paced_for:
        blocks.append(Paragraph(say("tune_outgrown", count=result.method.paced_for), "quiet"))
    return [*blocks, Paragraph(say.join([best, helped]))]


def _draw_progress(trials: pd.DataFrame, say: Phrases) -> Figure:
    def draw_trials(rows: pd.DataFrame, values: Any, name: str, **style: Any) -> dict[str, Any]:
        return {"x": rows["trial"].tolist(), "y": round_values(values), "name": say(name), "mode": "lines", **style}

    full, short = (trials[trials["state"] == state] for state in ("complete", "partial"))
    record = trials["skill"].where(trials["state"] == "complete").cummax().ffill()
    traces = [
        draw_trials(full, full["skill"], "tune_trial", mode="markers", marker={"color": "#475569"}),
        draw_trials(short, short["skill"], "tune_short_trial", mode="markers", marker={"color": GREY, "symbol": "x"}),
        draw_trials(trials, record, "tune_best_so_far", line={"color": BLUE, "shape": "hv"}),
        draw_trials(trials, [0] * len(trials), "tune_last_close", line={"color": GREY, "dash": "dot"}),
    ]
    # One diverged fit would flatten all the others, so the view starts above such outliers.
    lower, upper, worst, best = trials["skill"].quantile([0.25, 0.75, 0, 1])
    low, high = min(max(worst, lower - 5 * (upper - lower)), 0), max(best, 0)
    margin = 0.08 * (high - low) or 0.001
    axis = {"tickformat": "+.5~%", "range": [low - margin, high + margin]}
    return {"data": [one for one in traces if one["x"]], "layout": {"yaxis": axis}}


def _chart_importance(shares: dict[str, float], say: Phrases) -> list[Block]:
    if not shares:
        return [Paragraph(say("tune_no_importance", count=FEWEST_FOR_IMPORTANCE), "quiet")]
    bars = {"type": "bar", "orientation": "h", "y": [*shares], "x": round_values(shares.values())}
    layout = {"xaxis": {"tickformat": ".0%"}, "yaxis": {"autorange": "reversed", "automargin": True}, "hovermode": "y"}
    figure = {"data": [bars | {"marker": {"color": BLUE}}], "layout": layout}
    return [
        Chart(say("tune_chart_importance"), [figure], 60 + 30 * len(shares), "importance"),
        Paragraph(say("tune_importance_note"), "quiet"),
    ]


def summarize(result: TuneResult, say: Phrases) -> list[Block]:
    blocks = _describe_findings(result, say) + sections.summarize_evaluation(result.evaluation, say)
    return sections.frame_summary(blocks, result.stocks, say)


def draw(result: TuneResult, say: Phrases) -> Chart:
    return Chart(say("tune_chart_progress"), [_draw_progress(result.trials, say)], name="search")


def compose(result: TuneResult, say: Phrases) -> list[list[Block]]:
    own = [Paragraph(say("tune_heading"), "heading"), *_describe_findings(result, say), draw(result, say)]
    return sections.compose_evaluation(
        result.evaluation, [own + _chart_importance(result.importance.to_dict(), say)], say
    )
