"""Download each symbol in turn. One that fails is noted, and the rest go on."""

from contextlib import closing
from dataclasses import dataclass

from pydantic import Field

from closecall.core import progress
from closecall.core.errors import CloseCallError
from closecall.core.settings import Settings
from closecall.data.downloads import macro
from closecall.data.downloads.sources import Sources
from closecall.data.downloads.store import Store
from closecall.data.downloads.symbols import parse_target
from closecall.data.downloads.throttle import Throttle
from closecall.data.downloads.update import Update, update_bars
from closecall.jobs.spec import Day, Language


class FetchSpec(Settings):
    symbols: tuple[str, ...]
    start: Day | None = None
    end: Day | None = None
    source: tuple[str, ...] = ()
    timeout: float = Field(60, gt=0, le=3600)
    lang: Language = "en"


@dataclass(frozen=True)
class Fetched:
    """By symbol, in the order asked: what its file now holds, or why it failed."""

    updates: dict[str, Update]
    failures: dict[str, str]


def run_fetch(spec: FetchSpec, sources: Sources, store: Store) -> Fetched:
    fetched, economy = Fetched({}, {}), Throttle(macro.PAUSE)
    with closing(sources), progress.track("fetch", len(spec.symbols)) as advance:
        for word in spec.symbols:
            name = word
            try:
                target = parse_target(word)
                name = target if isinstance(target, str) else target.symbol
                if name in fetched.updates or name in fetched.failures:
                    continue
                if isinstance(target, str):
                    fetched.updates[name] = macro.update_series(target, economy, spec.timeout, store)
                else:
                    fetched.updates[name] = update_bars(target, sources.serving(target), store, spec.start, spec.end)
            except CloseCallError as error:
                fetched.failures[name] = str(error)
            finally:
                advance()
    return fetched
