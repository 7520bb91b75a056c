import io
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd

from closecall.commands.common.forms import Location, to_path
from closecall.commands.common.result import Result
from closecall.core.errors import OutputError
from closecall.core.files import lock_folder
from closecall.data.downloads.macro import SERIES, read_periods
from closecall.data.downloads.store import Folder, Saved, Store
from closecall.data.downloads.update import Update

_MOST_NAMED = 5


def name_symbols(symbols: list[str]) -> str:
    named, more = ", ".join(symbols[:_MOST_NAMED]), len(symbols) - _MOST_NAMED
    return f"{named} (+{more})" if more > 0 else named


def group_by_reason(pairs: Iterable[tuple[str, str]]) -> list[str]:
    """Return one line for each reason, with the symbols that it applies to."""
    groups = defaultdict(list)
    for symbol, reason in pairs:
        groups[reason].append(symbol)
    return [f"{name_symbols(symbols)}: {reason}" for reason, symbols in groups.items()]


def _judge(update: Update) -> str:
    return "behind" if update.behind else "updated" if update.added else "current"


@dataclass(frozen=True, repr=False, eq=False)
class FetchResult(Result):
    """What a download brought, and what it did not.

    Attributes:
        failed: By symbol, why it could not be fetched.
    """

    updates: dict[str, Update]
    failed: dict[str, str]
    store: Store

    @property
    def status(self) -> pd.DataFrame:
        """One row a symbol: what its file holds, or why it failed."""
        rows = [
            [symbol, _judge(each), each.rows, each.added, each.first, each.last, ",".join(each.sources), each.file, ""]
            for symbol, each in self.updates.items()
        ]
        rows += [[symbol, "failed", 0, 0, "", "", "", "", why] for symbol, why in self.failed.items()]
        columns = ["symbol", "status", "rows", "added", "first", "last", "source", "file", "error"]
        return pd.DataFrame(rows, columns=columns)

    @property
    def bars(self) -> pd.DataFrame:
        """Every symbol's bars in one long table, which the other commands take as their data."""
        tables = [self._read_table(symbol) for symbol in self.updates if symbol not in SERIES]
        return pd.concat(tables, ignore_index=True).astype({"date": "datetime64[us]"}) if tables else pd.DataFrame()

    @property
    def macro(self) -> dict[str, pd.DataFrame]:
        """The economic series, by name."""
        return {series: self._read_table(series) for series in self.updates if series in SERIES}

    @property
    def failure(self) -> str:
        if not self.failed:
            return ""
        return (
            f"{len(self.failed)} of {len(self.failed) + len(self.updates)} failed, for the reasons above. "
            "The rest are saved, and the same command goes on from there."
        )

    def save(self, folder: Location) -> None:
        """Write the files. Only closecall's own are replaced, and only if no row would be lost."""
        target = Folder(to_path(folder))
        files = {update.file: self._read(symbol) for symbol, update in self.updates.items()}
        with lock_folder(target.path):
            for name, saved in files.items():
                if (there := target.read(name)) and read_periods(there.content) - read_periods(saved.content):
                    raise OutputError(
                        f"{target.path / name} has dates that this download lacks. To add to it, pass out= to fetch."
                    )
            for name, saved in files.items():
                target.write(name, saved)

    def _read(self, symbol: str) -> Saved:
        if saved := self.store.read(self.updates[symbol].file):
            return saved
        raise OutputError(f"The file of {symbol} has been moved or deleted. Fetch it again.")

    def _read_table(self, symbol: str) -> pd.DataFrame:
        # NA is a ticker.
        return pd.read_csv(io.BytesIO(self._read(symbol).content), keep_default_na=False, na_values=[""])
