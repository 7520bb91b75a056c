"""Which sources a run may ask, and in what order."""

from collections.abc import Sequence

from closecall.core.errors import SettingError, reject_name
from closecall.data.downloads.errors import DownloadError
from closecall.data.downloads.source import Source, how_to_install, is_installed
from closecall.data.downloads.vendors.akshare import Eastmoney, Sina
from closecall.data.downloads.vendors.baostock import Baostock
from closecall.data.downloads.vendors.tushare import TOKEN_VARIABLE, Tushare, token
from closecall.data.downloads.vendors.yahoo import Yahoo
from closecall.markets.exchanges import MAINLAND
from closecall.markets.instruments import Instrument

# Best first. Yahoo misses some of the mainland's ex-dates, and Eastmoney's have to be worked out.
_AT_HOME: tuple[type[Source], ...] = (Baostock, Sina, Eastmoney, Tushare, Yahoo)
_ABROAD: tuple[type[Source], ...] = (Yahoo, Eastmoney)
_CHOICES = tuple(dict.fromkeys(word for kind in _AT_HOME for word in (kind.library, kind.name)))


def best_sources(instrument: Instrument, down_to: str | None = None) -> list[str]:
    names = [kind.name for kind in (_AT_HOME if instrument.exchange in MAINLAND else _ABROAD)]
    return names[: names.index(down_to) + 1] if down_to else names


class Sources:
    """A run's sources. `chosen` are the user's words for them, in order; without any, all that can be used."""

    def __init__(self, chosen: Sequence[str], timeout: float) -> None:
        self._all = {kind.name: kind(timeout) for kind in _AT_HOME}
        self._chosen = list(dict.fromkeys(source for word in chosen for source in self._named(word)))

    def serving(self, instrument: Instrument) -> list[Source]:
        able = [self._all[name] for name in best_sources(instrument) if self._all[name].serves(instrument)]
        if not able:
            raise DownloadError("No source has such bars: only stocks, funds and indices. Leave it out.")
        if self._chosen:
            if usable := [source for source in self._chosen if source in able]:
                return usable
            names = " or ".join(source.name for source in able)
            raise DownloadError(f"The chosen source does not have such bars. Use --source {names}.")
        able = [source for source in able if token() or not isinstance(source, Tushare)]
        if usable := [source for source in able if is_installed(source.library)]:
            return usable
        commands = " or ".join(dict.fromkeys(how_to_install(source.library) for source in able))
        raise DownloadError(f"No client library for it is installed. Run: {commands}")

    def close(self) -> None:
        for source in self._all.values():
            source.close()

    def _named(self, word: str) -> list[Source]:
        found = [source for source in self._all.values() if word.lower() in (source.name, source.library)]
        if not found:
            raise reject_name("source", word, _CHOICES)
        library = found[0].library
        if not is_installed(library):
            raise SettingError(f"--source {word} needs {library}, which is missing. Run: {how_to_install(library)}")
        if isinstance(found[0], Tushare) and not token():
            raise SettingError(f"--source {word} needs your token. Put it in the variable {TOKEN_VARIABLE}.")
        return found
