"""How many shares an order may be for, and how soon they may be sold."""

import math
from dataclasses import dataclass

import numpy as np

from closecall.markets.exchanges import MAINLAND
from closecall.markets.instruments import Instrument, get_market

_MAINLAND_T_PLUS_ONE = np.datetime64("1995-01-01")


@dataclass(frozen=True)
class Lot:
    """A purchase is for `minimum` shares, or more in multiples of `step`."""

    minimum: int
    step: int

    def within(self, shares: float) -> int:
        """Return the largest order for no more than this many shares."""
        whole = math.floor(round(shares / self.step, 9)) * self.step
        return whole if whole >= self.minimum else 0


_MAINLAND_LOTS = {"star": Lot(200, 1), "beijing": Lot(100, 1), "bond": Lot(10, 10)}


def get_lot(instrument: Instrument) -> Lot | None:
    """Return None where it is not known, as in Hong Kong, where each company sets its own."""
    market = get_market(instrument)
    if market == "mainland":
        return _MAINLAND_LOTS.get(instrument.board or instrument.kind or "", Lot(100, 100))
    return Lot(1, 1) if market == "united_states" else None


def is_t_plus_one(instrument: Instrument, days: np.ndarray) -> np.ndarray:
    """Mark the days on which what is bought cannot be sold until the next: the mainland's T+1.

    Some funds are exempt, but their codes do not say which, so all are held to it.
    """
    return (days >= _MAINLAND_T_PLUS_ONE) & (instrument.exchange in MAINLAND and instrument.kind != "bond")
