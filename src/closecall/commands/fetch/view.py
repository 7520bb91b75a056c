from closecall.commands.fetch.result import FetchResult, group_by_reason, name_symbols
from closecall.report.blocks import MISSING, Block, Paragraph, Table
from closecall.report.phrases import Phrases


def summarize(result: FetchResult, say: Phrases) -> list[Block]:
    headers, rows = ["fetch_symbol", "fetch_status", "fetch_rows", "fetch_added", "first", "last", "source"], []
    for row in result.status.itertuples():
        sources = say.enumerate(row.source.split(",")) or MISSING
        held = [MISSING] * 5 if row.error else [f"{row.rows:,}", f"{row.added:,}", row.first, row.last, sources]
        rows.append([row.symbol, say(f"fetch_{row.status}"), *held])
    blocks: list[Block] = [
        Paragraph(say("fetch_title", count=len(result.updates), total=len(rows)), "title"),
        Table([*map(say, headers)], rows, {0, 1, 6}),
        *(Paragraph(say.translate(line), "bad") for line in group_by_reason(result.failed.items())),
    ]
    if behind := [symbol for symbol, each in result.updates.items() if each.behind]:
        blocks.append(Paragraph(say("fetch_behind_note", symbols=name_symbols(behind)), "neutral"))
    passed = ((symbol, problem) for symbol, each in result.updates.items() for problem in each.problems)
    reasons = map(say.translate, group_by_reason(passed))
    blocks += [Paragraph(say("fetch_passed_over", reason=reason), "quiet") for reason in reasons]
    if result.spec.out:
        blocks.append(Paragraph(say("fetch_folder", folder=result.spec.out), "quiet"))
    return blocks
