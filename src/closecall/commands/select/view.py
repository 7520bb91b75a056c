"""The committee's vote, in words and tables."""

from html import escape

import pandas as pd

from closecall.commands.common import sections
from closecall.commands.select.result import SelectResult
from closecall.evaluation.metrics import BETTER, WORSE
from closecall.features.selection.scorers import SCORERS
from closecall.report.blocks import (
    MISSING,
    Block,
    Chart,
    Figure,
    Paragraph,
    Table,
    choose_tone,
    format_moment,
    format_number,
    format_p,
)
from closecall.report.charts.traces import BLUE, GREY, round_values
from closecall.report.phrases import Phrases
from closecall.report.sections.scores import tabulate_scores

_BARS = 15


def _describe_choice(result: SelectResult, say: Phrases) -> list[Block]:
    table = result.votes
    counts = {"kept": table["kept"].sum(), "total": table["mic_score"].notna().sum()}
    kept = ",".join(table.loc[table["kept"], "feature"])
    blocks: list[Block] = [
        Paragraph(say("select_kept", date=format_moment(result.choices.columns[0]), names=kept, **counts))
    ]
    if table["reason"][table["kept"]].isin(["anchor", "fallback"]).all():
        blocks.append(Paragraph(say("select_nothing")))
    if result.leaks:
        blocks.append(Paragraph(say("select_leak", names=say.enumerate(result.leaks)), "bad"))
    return blocks


def _describe_gain(result: SelectResult, say: Phrases) -> Paragraph:
    gain = result.gain
    p = gain.p_value if gain.skill >= 0 else gain.p_worse
    facts = {"model": result.plan.models[0], "skill": format_number(gain.skill, "+.2%")}
    text = say(f"select_{gain.verdict}") + say("space")
    text += say("select_gain", p=format_p(p), **facts)
    return Paragraph(text, choose_tone(better=gain.verdict == BETTER, worse=gain.verdict == WORSE))


def _tabulate_grades(table: pd.DataFrame, folds: int, say: Phrases) -> Table:
    rows = [
        [row.feature]
        + [MISSING if pd.isna(row.mic_score) else say(f"grade_{getattr(row, scorer)}") for scorer in SCORERS]
        + [str(row.votes), f"{round(row.stability * folds)}/{folds}", format_number(row.contribution, "+.2%")]
        + [say(f"reason_{row.reason}")]
        for row in table.itertuples()
    ]
    headers = ["feature", *SCORERS, "votes", "folds", "contribution", "outcome"]
    return Table([say(f"select_{header}") for header in headers], rows, {*range(len(SCORERS) + 1), len(headers) - 1})


def _draw_contributions(table: pd.DataFrame, say: Phrases) -> Figure:
    top = table.nlargest(_BARS, "contribution")
    names = top["feature"].map(escape)
    traces = [
        {"type": "bar", "orientation": "h", "name": say(key), "marker": {"color": colour}, "y": list(names[part])}
        | {"x": round_values(top["contribution"][part])}
        for part, key, colour in ((top["kept"], "select_in", BLUE), (~top["kept"], "select_out", GREY))
    ]
    order = {"type": "category", "categoryarray": list(names[::-1]), "automargin": True, "dtick": 1}
    return {"data": traces, "layout": {"xaxis": {"tickformat": "+.5~%"}, "yaxis": order, "hovermode": "closest"}}


def _describe_stability(result: SelectResult, say: Phrases) -> list[Block]:
    ever = result.choices[result.choices.any(axis=1)]
    rows = [[name, *(say("select_in") if kept else MISSING for kept in row)] for name, row in ever.iterrows()]
    return [
        Paragraph(say("select_stability"), "heading"),
        Paragraph(say("select_steady", always=ever.all(axis=1).sum(), ever=len(ever))),
        Table([say("select_feature"), *map(format_moment, ever.columns)], rows, {0}),
        Paragraph(say("select_stability_note"), "quiet"),
    ]


def summarize(result: SelectResult, say: Phrases) -> list[Block]:
    """Show only the kept inputs, and so without their outcome. The files have them all."""
    kept = _tabulate_grades(result.votes.query("kept"), result.choices.shape[1], say)
    headline, _, *caveats = sections.state_verdict(result.evaluation, say)
    blocks = [
        *_describe_choice(result, say),
        Table(kept.headers[:-1], [row[:-1] for row in kept.rows], kept.wordy),
        Paragraph(say("select_legend"), "quiet"),
        *tabulate_scores(result.metrics, say),
        _describe_gain(result, say),
        headline,
        *caveats,
    ]
    return sections.frame_summary(blocks, result.stocks, say)


def draw(result: SelectResult, say: Phrases) -> Chart:
    return Chart(say("select_chart"), [_draw_contributions(result.votes, say)], 360, "contributions")


def compose(result: SelectResult, say: Phrases) -> list[list[Block]]:
    folds, notes = result.choices.shape[1], [Paragraph(say(key), "quiet") for key in ("select_legend", "select_rule")]
    own: list[list[Block]] = [
        [_describe_gain(result, say), *_describe_choice(result, say)],
        [Paragraph(say("select_grades"), "heading"), _tabulate_grades(result.votes, folds, say), *notes],
        [draw(result, say)],
        _describe_stability(result, say) if folds > 1 else [],
    ]
    return sections.compose_evaluation(result.evaluation, own, say)
