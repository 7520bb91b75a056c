"""Download each symbol in turn. One that fails is noted, and the rest go on."""

import warnings
from contextlib import closing, nullcontext
from pathlib import Path

from closecall.commands.common.function import command
from closecall.commands.common.result import PartialResultWarning
from closecall.commands.fetch.result import FetchResult, group_by_reason
from closecall.commands.fetch.spec import FetchSpec
from closecall.core import progress
from closecall.core.errors import CloseCallError
from closecall.core.files import lock_folder
from closecall.data.downloads import macro
from closecall.data.downloads.errors import DownloadError
from closecall.data.downloads.sources import Sources
from closecall.data.downloads.store import Folder, Memory, Store
from closecall.data.downloads.symbols import list_symbols, parse_target
from closecall.data.downloads.throttle import Throttle
from closecall.data.downloads.update import Update, update_bars
from closecall.markets.instruments import is_name

_MOST_REASONS = 3


@command(FetchSpec)
def fetch(spec: FetchSpec) -> FetchResult:
    """Returns:
        A FetchResult, whose `bars` table the other commands take as their data. If only some symbols fail there is
        a warning, and its `failed` says why.

    Example:
        >>> import closecall
        >>> closecall.fetch("600519.SH", start="2024-01-01").status["symbol"].tolist()
        ['600519.SH']
    """
    words, sources = list_symbols(spec.symbols), Sources(spec.source, spec.timeout)
    store = Folder(Path(spec.out)) if spec.out else Memory()
    with lock_folder(Path(spec.out)) if spec.out else nullcontext(), closing(sources):
        updates, failed = _download(spec, words, sources, store)
    if failed:
        reasons = group_by_reason(failed.items())
        message = " ".join(["Could not fetch", *reasons[:_MOST_REASONS], "..." if reasons[_MOST_REASONS:] else ""])
        if not updates:
            raise DownloadError(message.strip())
        warnings.warn(message.strip(), PartialResultWarning, stacklevel=3)
    return FetchResult(spec, updates, failed, store)


def _download(
    spec: FetchSpec, words: list[str], sources: Sources, store: Store
) -> tuple[dict[str, Update], dict[str, str]]:
    updates, failed, economy = dict[str, Update](), dict[str, str](), Throttle(macro.PAUSE)
    with progress.track("fetch", len(words)) as advance:
        for word in words:
            name = word
            try:
                target, title = sources.find_name(word) if is_name(word) else (parse_target(word), "")
                name = target if isinstance(target, str) else target.symbol
                if name in updates or name in failed:
                    continue
                if isinstance(target, str):
                    updates[name] = macro.update_series(target, economy, spec.timeout, store)
                else:
                    updates[name] = update_bars(target, sources.serving(target), store, spec.start, spec.end, title)
            except CloseCallError as error:
                failed[name] = str(error)
            finally:
                advance()
    return updates, failed
