"""What a download brought, and what it did not."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from closecall.data.downloads.update import Update
from closecall.jobs.fetch import Fetched
from closecall.report.blocks import MISSING, Block, Paragraph, Table
from closecall.report.phrases import Phrases

_MOST_NAMED = 5


def _status(update: Update) -> str:
    return "behind" if update.behind else "updated" if update.added else "current"


def status_table(fetched: Fetched) -> pd.DataFrame:
    rows = [
        [symbol, _status(each), each.rows, each.added, each.first, each.last, ",".join(each.sources), each.file, ""]
        for symbol, each in fetched.updates.items()
    ]
    rows += [[symbol, "failed", 0, 0, "", "", "", "", why] for symbol, why in fetched.failures.items()]
    columns = ["symbol", "status", "rows", "added", "first", "last", "source", "file", "error"]
    return pd.DataFrame(rows, columns=columns)


def _named(symbols: list[str]) -> str:
    more = len(symbols) - _MOST_NAMED
    return ", ".join(symbols[:_MOST_NAMED]) + f" (+{more})" * (more > 0)


def by_reason(pairs: Iterable[tuple[str, str]]) -> list[str]:
    """One line for each reason, with the symbols that it applies to."""
    groups = defaultdict(list)
    for symbol, reason in pairs:
        groups[reason].append(symbol)
    return [f"{_named(symbols)}: {reason}" for reason, symbols in groups.items()]


def summary(fetched: Fetched, folder: Path | None, say: Phrases) -> list[Block]:
    updates, failures = fetched.updates, fetched.failures
    headers = ["fetch_symbol", "fetch_status", "fetch_rows", "fetch_added", "first", "last", "source"]
    rows = [
        [
            symbol,
            say(f"fetch_{_status(each)}"),
            f"{each.rows:,}",
            f"{each.added:,}",
            each.first,
            each.last,
            say("comma").join(each.sources) or MISSING,
        ]
        for symbol, each in updates.items()
    ]
    rows += [[symbol, say("fetch_failed"), *[MISSING] * 5] for symbol in failures]
    blocks: list[Block] = [
        Paragraph(say("fetch_title", count=len(updates), total=len(rows)), "title"),
        Table([say(header) for header in headers], rows, {0, 1, 6}),
    ]
    blocks += [Paragraph(line, "bad") for line in by_reason(failures.items())]
    if behind := [symbol for symbol, each in updates.items() if each.behind]:
        blocks.append(Paragraph(say("fetch_behind_note", symbols=_named(behind)), "neutral"))
    passed = ((symbol, problem) for symbol, each in updates.items() for problem in each.problems)
    blocks += [Paragraph(say("fetch_passed_over", reason=line), "quiet") for line in by_reason(passed)]
    if folder:
        blocks.append(Paragraph(say("fetch_folder", folder=folder), "quiet"))
    return blocks
