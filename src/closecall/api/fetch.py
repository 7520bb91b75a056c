"""`fetch`, and what it returns."""

import io
import os
import warnings
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import date

import pandas as pd

from closecall.api.options import Location, as_path
from closecall.api.results import Result
from closecall.core.errors import OutputError, SettingError
from closecall.core.files import lock_folder
from closecall.core.settings import split_list
from closecall.data.downloads.errors import DownloadError
from closecall.data.downloads.macro import SERIES, read_periods
from closecall.data.downloads.sources import Sources
from closecall.data.downloads.store import Folder, Memory, Saved, Store
from closecall.data.downloads.symbols import list_symbols
from closecall.jobs.fetch import Fetched, FetchSpec, run_fetch
from closecall.jobs.spec import Language, Spec
from closecall.report import fetching
from closecall.report.blocks import Block
from closecall.report.phrases import Phrases

_MOST_REASONS = 3


class DownloadWarning(UserWarning):
    """Some symbols failed, and the others were fetched."""


@dataclass(frozen=True, repr=False, eq=False)
class Download(Result):
    spec: FetchSpec
    fetched: Fetched
    store: Store

    @property
    def status(self) -> pd.DataFrame:
        """One row a symbol: what its file holds, or why it failed."""
        return fetching.status_table(self.fetched)

    @property
    def failed(self) -> dict[str, str]:
        return dict(self.fetched.failures)

    @property
    def bars(self) -> pd.DataFrame:
        """Every symbol's bars in one long table, which the other commands take as their data."""
        tables = [self._table(symbol) for symbol in self.fetched.updates if symbol not in SERIES]
        if not tables:
            return pd.DataFrame()
        return pd.concat(tables, ignore_index=True).astype({"date": "datetime64[us]"})

    @property
    def macro(self) -> dict[str, pd.DataFrame]:
        return {series: self._table(series) for series in self.fetched.updates if series in SERIES}

    def blocks(self) -> list[Block]:
        folder = self.store.path if isinstance(self.store, Folder) else None
        return fetching.summary(self.fetched, folder, Phrases(self.spec.lang))

    def save(self, folder: Location) -> None:
        """Write the files. Only closecall's own are replaced, and only if no row would be lost."""
        target = Folder(as_path(folder))
        files = {update.file: self._saved(symbol) for symbol, update in self.fetched.updates.items()}
        with lock_folder(target.path):
            for name, saved in files.items():
                if (there := target.read(name)) and read_periods(there.content) - read_periods(saved.content):
                    raise OutputError(
                        f"{target.path / name} has dates that this download lacks. To add to it, pass out= to fetch."
                    )
            for name, saved in files.items():
                target.write(name, saved)

    def _saved(self, symbol: str) -> Saved:
        if saved := self.store.read(self.fetched.updates[symbol].file):
            return saved
        raise OutputError(f"The file of {symbol} has been moved or deleted. Fetch it again.")

    def _table(self, symbol: str) -> pd.DataFrame:
        # NA is a ticker.
        return pd.read_csv(io.BytesIO(self._saved(symbol).content), keep_default_na=False, na_values=[""])


def fetch(
    *symbols: Location | Iterable[Location],
    start: str | date | None = None,
    end: str | date | None = None,
    source: str | Sequence[str] | None = None,
    timeout: float | None = None,
    lang: Language | None = None,
    out: Location | None = None,
) -> Download:
    """Download daily bars, or China's `cpi`, `gdp` and `lpr`. Give symbols, lists of them, or watchlist files.

    With `out`, that folder's files are brought up to date; without it, nothing is written. If only some symbols fail,
    there is a warning, and the result's `failed` says why.
    """
    options = {
        "symbols": list_symbols(_flat(symbols)),
        "start": start,
        "end": end,
        "source": split_list(source) if isinstance(source, str) else source,
        "timeout": timeout,
        "lang": lang,
    }
    Spec.parse({"start": start, "end": end}, "option")  # It knows that the dates must be in order.
    spec = FetchSpec.parse({key: value for key, value in options.items() if value is not None}, "option")
    sources = Sources(spec.source, spec.timeout)
    store = Memory() if out is None else Folder(as_path(out))
    with lock_folder(store.path) if isinstance(store, Folder) else nullcontext():
        fetched = run_fetch(spec, sources, store)
    if fetched.failures:
        reasons = fetching.by_reason(fetched.failures.items())
        message = "Could not fetch " + " ".join(reasons[:_MOST_REASONS]) + " ..." * (len(reasons) > _MOST_REASONS)
        if not fetched.updates:
            raise DownloadError(message)
        warnings.warn(message, DownloadWarning, stacklevel=2)
    return Download(spec, fetched, store)


def _flat(arguments: Iterable[object]) -> list[Location]:
    flat: list[Location] = []
    for argument in arguments:
        if isinstance(argument, str | os.PathLike):
            flat.append(argument)
        elif isinstance(argument, Iterable):
            flat += _flat(argument)
        else:
            raise SettingError(f"The symbol {argument!r} is not text. Put it in quotes, with any zeros in front.")
    return flat
