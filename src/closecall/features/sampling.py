"""Which stocks of a long list a model is fitted on. Beyond a few hundred, more teach it next to nothing."""

import hashlib

import numpy as np

from closecall.data.bars import Bars

# A fit's memory grows with its rows times the horizon, and each row costs as much as three more steps.
_MOST_CELLS, _ROW_CELLS = 1_600_000, 3
_FEWEST_ROWS = 20_000
# A short history counts as this long, since it grows until the last fit.
_LEAST_BARS = 750


def draw_stocks(stocks: list[Bars], until: np.datetime64, horizon: int, seed: int) -> list[Bars]:
    """Return the stocks that fit in memory, drawn by their symbols. No bar after `until` bears on the draw."""
    lots = [hashlib.sha256(f"{seed} {bars.symbol}".encode(errors="replace")).digest() for bars in stocks]
    order = sorted(range(len(stocks)), key=lots.__getitem__)
    rows = np.array([stocks[place].frame.index.to_numpy().searchsorted(until, side="right") for place in order])
    rows = np.where(rows > 0, rows.clip(min=_LEAST_BARS), 0)
    # The stock that passes the limit is the last one taken.
    is_drawn = rows.cumsum() - rows < max(_MOST_CELLS // (horizon + _ROW_CELLS), _FEWEST_ROWS)
    return [stocks[place] for place in np.sort(np.array(order)[is_drawn])]
