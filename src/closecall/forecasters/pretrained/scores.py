"""The network's score for ranking. It is a hundredth the size of its whole readings, so a market's fit in memory."""

from collections.abc import Sequence
from functools import partial
from weakref import WeakKeyDictionary

import numpy as np

from closecall.core.blocks import map_stocks
from closecall.data.bars import Bars
from closecall.features.dataset import Dataset, Source
from closecall.forecasters.pretrained.history import read_history
from closecall.forecasters.pretrained.network import forward_score
from closecall.forecasters.pretrained.readings import read_inputs, split_rows
from closecall.forecasters.pretrained.vintages import Vintage, choose_vintages

# For each set of vintages, a stock's dates and scores from some bar to its last.
_MEMOS: WeakKeyDictionary[Source, dict[tuple[str, ...], tuple[np.ndarray, np.ndarray]]] = WeakKeyDictionary()


def _score_stock(vintages: Sequence[Vintage], since: np.datetime64, bars: Bars) -> tuple[np.ndarray, np.ndarray]:
    history = read_history(bars)
    inputs, rows = read_inputs(history, vintages), slice(history.dates.searchsorted(since), None)
    used = np.where(np.isfinite(inputs.volatility[rows]), choose_vintages(vintages, history.dates[rows]), -1)
    scores = np.full(len(used), np.nan, np.float32)
    for vintage, block in split_rows(used, vintages):
        scores[block] = forward_score(vintage.members, inputs.values[rows][block].astype(float))
    return history.dates[rows], scores


def read_scores(data: Dataset, rows: np.ndarray, vintages: Sequence[Vintage]) -> np.ndarray:
    """Return NaN where a stock has too few bars, or every vintage has seen the date. `rows` are ascending."""
    if not len(rows):
        return np.zeros(0)
    key, days = tuple(each.checksum for each in vintages), data.dates[rows].astype("datetime64[D]")
    stocks, starts = np.unique(data.stock[rows], return_index=True)
    sources = [data.sources[stock] for stock in stocks]
    kept = [_MEMOS.setdefault(source, {}).get(key) for source in sources]
    missing = [place for place, own in enumerate(kept) if own is None or own[0][0] > days[starts[place]]]
    found = map_stocks(
        partial(_score_stock, vintages, days.min()), [sources[place].bars for place in missing], "scores"
    )
    for place, own in zip(missing, found, strict=True):
        kept[place] = _MEMOS[sources[place]][key] = own
    pairs = zip(filter(None, kept), np.split(days, starts[1:]), strict=True)
    return np.concatenate([scores[dates.searchsorted(wanted)] for (dates, scores), wanted in pairs], dtype=float)
