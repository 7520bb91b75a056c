"""The committee's vote, as words, tables and files."""

from html import escape
from pathlib import Path

import pandas as pd

from closecall.core.spreadsheet import csv_bytes
from closecall.evaluation.metrics import BETTER, WORSE
from closecall.features.catalogue import COMMITTEE, OWN
from closecall.features.selection.scorers import SCORERS
from closecall.jobs.select import Screening
from closecall.report import factors, reading, sections
from closecall.report.blocks import (
    MISSING,
    Block,
    Chart,
    Figure,
    Paragraph,
    Table,
    number,
    p_relation,
    verdict_tone,
    when,
)
from closecall.report.charts import BLUE, GREY, rounded
from closecall.report.outputs import COMPARE_FILES, write_run
from closecall.report.phrases import Phrases

SELECT_FILES = ("votes.csv", *COMPARE_FILES)
_BARS = 15
# No real input explains this share of the next return.
_TOO_GOOD = 0.5


def _as_typed(name: str, own_columns: list[str]) -> str:
    """The shortest spelling that `--features` takes for this input. There, a user's column hides a built-in one."""
    if name in own_columns:
        return name.upper()
    bare = name.removeprefix(OWN)
    return name if bare.startswith(("+", "-")) or bare.lower() == COMMITTEE else bare


def _names(found: Screening) -> list[str]:
    own_columns = [name for bars in found.run.stocks for name in bars.own_columns]
    return [_as_typed(name, own_columns) for name in found.votes.index]


def votes_table(found: Screening) -> pd.DataFrame:
    first = ["feature", "kept", "reason", "votes", *SCORERS, "stability", "contribution"]
    table = found.votes.assign(feature=_names(found)).reset_index(drop=True)
    return table[[*first, *table.columns.drop(first)]]


def _choice(found: Screening, say: Phrases) -> list[Block]:
    table = votes_table(found)
    counts = {"kept": table["kept"].sum(), "total": table["mic_score"].notna().sum()}
    kept = ",".join(table.loc[table["kept"], "feature"])
    blocks: list[Block] = [Paragraph(say("select_kept", date=when(found.choices.columns[0]), names=kept, **counts))]
    if table["reason"][table["kept"]].isin(["anchor", "fallback"]).all():
        blocks.append(Paragraph(say("select_nothing")))
    if leaks := list(table.loc[table["contribution"] > _TOO_GOOD, "feature"]):
        blocks.append(Paragraph(say("select_leak", names=say("comma").join(leaks)), "bad"))
    return blocks


def _helped(found: Screening, say: Phrases) -> Paragraph:
    gain = found.gain
    p = gain.p_value if gain.skill >= 0 else gain.p_worse
    facts = {"model": found.run.spec.models[0], "skill": number(gain.skill, "+.2%")}
    text = say(f"select_{gain.verdict}") + say("space")
    text += say("select_gain", p=p_relation(p), **facts)
    return Paragraph(text, verdict_tone(better=gain.verdict == BETTER, worse=gain.verdict == WORSE))


def _grades(table: pd.DataFrame, folds: int, say: Phrases) -> Table:
    rows = [
        [line.feature]
        + [MISSING if pd.isna(line.mic_score) else say(f"grade_{getattr(line, member)}") for member in SCORERS]
        + [str(line.votes), f"{round(line.stability * folds)}/{folds}", number(line.contribution, "+.2%")]
        + [say(f"reason_{line.reason}")]
        for line in table.itertuples()
    ]
    headers = ["feature", *SCORERS, "votes", "folds", "contribution", "outcome"]
    return Table([say(f"select_{header}") for header in headers], rows, {*range(len(SCORERS) + 1), len(headers) - 1})


def _contribution_bars(table: pd.DataFrame, say: Phrases) -> Figure:
    top = table.nlargest(_BARS, "contribution")
    names = top["feature"].map(escape)
    traces = [
        {"type": "bar", "orientation": "h", "name": say(key), "marker": {"color": colour}, "y": list(names[part])}
        | {"x": rounded(top["contribution"][part])}
        for part, key, colour in ((top["kept"], "select_in", BLUE), (~top["kept"], "select_out", GREY))
    ]
    order = {"type": "category", "categoryarray": list(names[::-1]), "automargin": True, "dtick": 1}
    return {"data": traces, "layout": {"xaxis": {"tickformat": "+.5~%"}, "yaxis": order, "hovermode": "closest"}}


def _stability(found: Screening, say: Phrases) -> list[Block]:
    ever = found.choices.set_axis(_names(found))[found.choices.any(axis=1).to_numpy()]
    rows = [[name, *(say("select_in") if kept else MISSING for kept in line)] for name, line in ever.iterrows()]
    return [
        Paragraph(say("select_stability"), "heading"),
        Paragraph(say("select_steady", always=ever.all(axis=1).sum(), ever=len(ever))),
        Table([say("select_feature"), *map(when, ever.columns)], rows, {0}),
        Paragraph(say("select_stability_note"), "quiet"),
    ]


def summary(found: Screening, say: Phrases) -> list[Block]:
    """Only the kept inputs, and so without their outcome. The files have them all."""
    run, kept = found.run, _grades(votes_table(found).query("kept"), found.choices.shape[1], say)
    return [
        reading.title(run.stocks, say),
        *_choice(found, say),
        Table(kept.headers[:-1], [row[:-1] for row in kept.rows], kept.wordy),
        Paragraph(say("select_legend"), "quiet"),
        *sections.scores(run.metrics, say),
        _helped(found, say),
        sections.verdict(run, say)[0],
        reading.one_line(run.stocks, say),
        *factors.one_line(run.stocks, say),
    ]


def write_selection(found: Screening, folder: Path) -> None:
    say, table, folds = Phrases(found.run.spec.lang), votes_table(found), found.choices.shape[1]
    cards: list[list[Block]] = [
        [_helped(found, say), *_choice(found, say)],
        [
            Paragraph(say("select_grades"), "heading"),
            _grades(table, folds, say),
            Paragraph(say("select_legend"), "quiet"),
            Paragraph(say("select_rule"), "quiet"),
        ],
        [Chart(say("select_chart"), [_contribution_bars(table, say)], 360, "contributions")],
        _stability(found, say) if folds > 1 else [],
    ]
    write_run(found.run, folder, {"votes.csv": csv_bytes(table)}, cards)
