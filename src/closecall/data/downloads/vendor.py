"""What every source of bars provides."""

from abc import ABC, abstractmethod
from datetime import date
from importlib import import_module
from importlib.util import find_spec
from typing import Any, ClassVar

import pandas as pd

from closecall.data.downloads.errors import DownloadError
from closecall.data.downloads.throttle import Throttle
from closecall.markets.instruments import Instrument

MAINLAND_OPENED = date(1990, 12, 1)
LOT = 100


def is_installed(library: str) -> bool:
    return find_spec(library) is not None


def load_client(library: str) -> Any:
    if not is_installed(library):
        raise DownloadError(f"{library} is not installed. Run: pip install {library}")
    try:
        return import_module(library)
    except Exception as error:  # Importing runs a third party's code, which may not suit this Python or pandas.
        raise DownloadError(f"{library} cannot be imported ({error}). Run: pip install -U {library}") from error


class Vendor(ABC):
    # As files and messages name it.
    name: ClassVar[str]
    # The client's module, which is also the extra that installs it and the word for it in --source.
    library: ClassVar[str]
    # Seconds between requests.
    pause: ClassVar[float]

    def __init__(self, timeout: float) -> None:
        self.timeout = timeout
        self.throttle = Throttle(self.pause)

    @property
    def client(self) -> Any:
        return load_client(self.library)

    @abstractmethod
    def serves(self, instrument: Instrument) -> bool:
        """Return whether the source has such instruments at all."""

    @abstractmethod
    def fetch_bars(self, instrument: Instrument, start: date, end: date) -> pd.DataFrame:
        """Return daily rows that cover at least these dates, both inclusive, in any order. Cells may still be text.

        The columns are `date`, the traded `open`, `high`, `low` and `close`, `volume` in shares, and if known `amount`
        in currency, `turnover_rate` in percent and `is_st`. Unless it is an index, there is also the ex-rights
        `pre_close`, or a `factor` such that `close * factor` is continuous.
        """

    def close(self) -> None:  # noqa: B027 (only a source that keeps a connection has anything to do)
        """End the run."""
