"""Reading a market one file at a time, since all its bars at once would take gigabytes."""

from collections.abc import Iterator

from closecall.commands.pretrain.spec import PretrainSpec
from closecall.core import progress
from closecall.core.errors import DataError
from closecall.data.bars import Bars
from closecall.data.discovery import format_source, list_parts
from closecall.data.load import load_panel
from closecall.data.skipped import Skipped, reject_all, skip_bars, skip_source


def stream_stocks(spec: PretrainSpec, skipped: list[Skipped]) -> Iterator[Bars]:
    """Yield each stock with daily bars once, and add the others to `skipped`."""
    parts, seen = list_parts(spec.data), set[str]()
    with progress.track("Reading files", len(parts)) as advance:
        for part in parts:
            try:
                panel = load_panel(part, start=spec.start, skip=True, columns=spec.columns)
            except DataError as error:
                skipped.append(skip_source(format_source(part), "unreadable", error))
            else:
                skipped += panel.skipped
                # Popping lets go of a long table's stocks one by one.
                for bars in (panel.stocks.pop(0) for _ in range(len(panel.stocks))):
                    if refusal := _find_refusal(bars, seen):
                        skipped.append(refusal)
                    else:
                        seen.add(bars.symbol)
                        yield bars
            advance()
    if not seen:
        raise reject_all(skipped)


def _find_refusal(bars: Bars, seen: set[str]) -> Skipped | None:
    if bars.frequency != "daily":
        reason = f"The network learns from daily bars, and {bars.symbol} has {bars.frequency} ones. Export daily bars."
        return skip_bars(bars, "frequency", reason)
    if bars.symbol in seen:
        reason = f"An earlier file also has {bars.symbol}. Keep all of a stock's bars in one file."
        return skip_bars(bars, "repeated", reason)
    return None
