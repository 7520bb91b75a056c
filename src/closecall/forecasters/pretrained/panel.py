"""The network on a dataset's rows. It reads no later bar and learns nothing, so all fits share one run of it."""

from collections.abc import Sequence
from threading import Lock
from weakref import WeakKeyDictionary

import numpy as np

from closecall.core.parallel import parallel_map
from closecall.features.dataset import Dataset, Source
from closecall.forecasters.pretrained.history import read_history
from closecall.forecasters.pretrained.readings import Readings, join_readings, read_stock
from closecall.forecasters.pretrained.vintages import Vintage


class _Memo:
    """A stock's readings from some bar to its last, for each set of vintages."""

    def __init__(self) -> None:
        self.lock = Lock()
        self.readings: dict[tuple[str, ...], Readings] = {}


_MEMOS: WeakKeyDictionary[Source, _Memo] = WeakKeyDictionary()


def _read_dates(source: Source, dates: np.ndarray, vintages: Sequence[Vintage]) -> Readings:
    memo, key = _MEMOS.setdefault(source, _Memo()), tuple(each.checksum for each in vintages)
    with memo.lock:
        if key not in memo.readings or memo.readings[key].dates[0] > dates.min():
            history = read_history(source.bars)
            memo.readings[key] = read_stock(history, slice(np.searchsorted(history.dates, dates.min()), None), vintages)
        kept = memo.readings[key]
    return kept.take(np.searchsorted(kept.dates, dates))


def read_rows(data: Dataset, rows: np.ndarray, vintages: Sequence[Vintage]) -> Readings:
    """`rows` must not be empty."""
    runs = np.split(rows, np.flatnonzero(np.diff(data.stock[rows])) + 1)

    def read_run(run: np.ndarray) -> Readings:
        return _read_dates(data.sources[data.stock[run[0]]], data.dates[run].astype("datetime64[D]"), vintages)

    return join_readings(parallel_map(read_run, runs))
