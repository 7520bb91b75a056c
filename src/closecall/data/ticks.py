"""How finely an instrument is quoted."""

import math

import numpy as np

from closecall.data.bars import Bars
from closecall.markets.exchanges import MAINLAND
from closecall.markets.limits import get_tick

_RECENT, _FINEST = 60, 6


def count_decimals(bars: Bars) -> int:
    """Go by the market's rule where there is one, and else by the latest closes, unless those are not rounded."""
    if bars.instrument.exchange in MAINLAND and bars.instrument.kind:
        return round(-math.log10(get_tick(bars.instrument)))
    closes = bars.read("close")[0][-_RECENT:]
    usual = 2 if closes[-1] >= 5 else 3 if closes[-1] >= 0.5 else 3 - math.floor(math.log10(closes[-1]))
    # Single precision, in which Yahoo keeps prices, leaves seven digits.
    fitting = (places for places in range(2, _FINEST + 1) if np.allclose(closes.round(places), closes, 2e-7, 0))
    places = next(fitting, usual)
    return places if closes[-1] * 10**places < 10**6 else usual
