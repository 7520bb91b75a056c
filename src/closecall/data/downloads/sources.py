"""Which sources a run may ask, and in what order."""

from collections.abc import Sequence

from closecall.core.errors import SettingError, reject_name
from closecall.data.downloads.errors import DownloadError
from closecall.data.downloads.vendor import Vendor, is_installed
from closecall.data.downloads.vendors.akshare import Eastmoney
from closecall.data.downloads.vendors.baostock import Baostock
from closecall.data.downloads.vendors.sina import Sina
from closecall.data.downloads.vendors.tushare import TOKEN_VARIABLE, Tushare, get_token
from closecall.data.downloads.vendors.yahoo import Yahoo
from closecall.markets.exchanges import MAINLAND
from closecall.markets.instruments import Instrument, parse_instruments

# Best first. Yahoo misses some of the mainland's ex-dates, and Eastmoney's have to be worked out.
_AT_HOME: tuple[type[Vendor], ...] = (Baostock, Sina, Eastmoney, Tushare, Yahoo)
_FUNDS: tuple[type[Vendor], ...] = (Eastmoney, Sina, Tushare, Yahoo)
_ABROAD: tuple[type[Vendor], ...] = (Yahoo, Eastmoney, Sina)
_CHOICES = tuple(dict.fromkeys(word for kind in _AT_HOME for word in (kind.library, kind.name)))


def rank_sources(instrument: Instrument, down_to: str | None = None) -> list[str]:
    kinds = _ABROAD if instrument.exchange not in MAINLAND else _FUNDS if instrument.kind == "fund" else _AT_HOME
    names = [kind.name for kind in kinds]
    return names[: names.index(down_to) + 1] if down_to else names


class Sources:
    """A run's sources. `chosen` are the user's words for them, in order; without any, all that can be used."""

    def __init__(self, chosen: Sequence[str], timeout: float) -> None:
        self._all = {kind.name: kind(timeout) for kind in _AT_HOME}
        self._chosen = list(dict.fromkeys(source for word in chosen for source in self._find_named(word)))

    def serving(self, instrument: Instrument) -> list[Vendor]:
        able = [self._all[name] for name in rank_sources(instrument) if self._all[name].serves(instrument)]
        if not able:
            raise DownloadError("No source has such bars: only stocks, funds and indices. Leave it out.")
        if self._chosen:
            if usable := [source for source in self._chosen if source in able]:
                return usable
            names = " or ".join(source.name for source in able)
            raise DownloadError(f"The chosen source does not have such bars. Use --source {names}.")
        # Its client sends the token unencrypted, so it is asked only when it is named.
        able = [source for source in able if not isinstance(source, Tushare)]
        if usable := [source for source in able if is_installed(source.library)]:
            return usable
        commands = " or ".join(dict.fromkeys(f"pip install {source.library}" for source in able))
        raise DownloadError(f"No client library for it is installed. Run: {commands}")

    def find_name(self, text: str) -> tuple[Instrument, str]:
        """Return the one stock or index that has this name, or else whose name contains it, with its whole name."""
        source = self._all[Baostock.name]
        assert isinstance(source, Baostock)
        if not is_installed(source.library) or (self._chosen and source not in self._chosen):
            raise DownloadError(
                f"{text!r} is not a symbol, and only baostock looks up names. Write its code, as 600519.SH."
            )
        names = {
            found[0]: name for code, name in source.search_names(text).items() if (found := parse_instruments(code))
        }
        names = {instrument: name for instrument, name in names.items() if name == text} or names
        if not names:
            raise DownloadError(f"No stock is named {text!r}. Write its code, as 600519.SH.")
        if len(names) > 1:
            choices = ", ".join(f"{instrument.symbol} {name}" for instrument, name in list(names.items())[:8])
            raise DownloadError(f"{text!r} could be {choices}. Write one.")
        return next(iter(names.items()))

    def close(self) -> None:
        for source in self._all.values():
            source.close()

    def _find_named(self, word: str) -> list[Vendor]:
        found = [source for source in self._all.values() if word.lower() in (source.name, source.library)]
        if not found:
            raise reject_name("source", word, _CHOICES)
        library = found[0].library
        if not is_installed(library):
            raise SettingError(f"--source {word} needs {library}, which is missing. Run: pip install {library}")
        if isinstance(found[0], Tushare) and not get_token():
            raise SettingError(f"--source {word} needs your token. Put it in the variable {TOKEN_VARIABLE}.")
        return found
