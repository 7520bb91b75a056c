"""The live record: how the forecasts in the journal turned out. It never shares a number with the backtest."""

import pandas as pd

from closecall.evaluation.list_metrics import score_list
from closecall.forecasters.registry import NAIVE
from closecall.jobs.result import Run
from closecall.report import list_verdict
from closecall.report.blocks import Block, Paragraph, when
from closecall.report.phrases import Phrases


def journal_lines(run: Run) -> pd.DataFrame:
    """This list's lines. Other lists may have been forecast into the same folder."""
    if not run.outlook:
        return run.predictions.iloc[:0]
    symbols = [*(bars.symbol for bars in run.stocks), *(file.symbol for file in run.outlook.skipped)]
    return run.outlook.journal[run.outlook.journal["symbol"].isin(symbols)]


def settled(run: Run) -> pd.DataFrame:
    return journal_lines(run).dropna(subset=["actual", "forecast", "last_close"])


def next_bar(table: pd.DataFrame, run: Run) -> pd.DataFrame:
    """The lines of the run's model, one bar ahead."""
    return table[(table["horizon"] == 1) & (table["model"] == run.spec.models[0])]


def live_record(run: Run, say: Phrases, *, in_full: bool) -> list[Block]:
    """Nothing without a journal. Only the page, `in_full`, says that an empty record is empty."""
    lines, heading = journal_lines(run), Paragraph(say("live_heading"), "heading")
    known = settled(run)
    if known.empty:
        return [heading, Paragraph(say("live_empty"), "quiet")] if in_full and len(lines) else []
    scores = score_list(known, is_growing=True)
    # The last close is issued beside every model, and would double the counts.
    own = lines[lines["model"] != NAIVE] if (lines["model"] != NAIVE).any() else lines
    counts = {"count": int(own["actual"].count()), "waiting": int(own["actual"].isna().sum())}
    span = {"first": when(known["as_of"].min()), "last": when(known["as_of"].max())}
    blocks: list[Block] = [heading, Paragraph(say("live_count", **counts, **span))]
    blocks.append(list_verdict.table(scores, say, run.spec.models[0]))
    if in_full:
        blocks += [Paragraph(say("list_legend") + say("space") + say("list_growing"), "quiet")]
        blocks += list_verdict.gain_chart(known, list(scores["model"].unique()), "live", say)
    return blocks
