"""How many shares really changed hands in each bar."""

import numpy as np

from closecall.data.adjustment.vwap import compute_vwap
from closecall.data.bars import Bars
from closecall.markets.exchanges import MAINLAND

_SESSIONS = {"weekly": 5, "monthly": 21}
# Tushare and Tencent name a volume in lots so. Chinese headers mean lots too, and other English ones shares.
_LOT_HEADERS = ("vol", "amount")


def estimate_shares_traded(bars: Bars, price: np.ndarray) -> np.ndarray:
    """Return each bar's volume in shares, or one day's of a longer bar. It is infinite where it is not known.

    `price` is what a share cost, which shows the volume's unit wherever there is an amount.
    """
    volume, high, low, amount = bars.read("volume", "high", "low", "amount")
    header = bars.headers.get("volume", "").lower()
    is_in_lots = bars.instrument.exchange in MAINLAND and (not header.isascii() or header in _LOT_HEADERS)
    power = np.rint(np.log10(compute_vwap({"amount": amount, "volume": volume}) / price))
    # An amount in thousands or in 万, under a header that does not say so, puts lots at these powers.
    power = np.where(np.isnan(power), 2 if is_in_lots else 0, np.where(np.isin(power, (-1, -2)), 2, power.clip(min=0)))
    # A bar whose price moved without volume has lost its volume.
    is_known = (volume > 0) | ((volume == 0) & ~(high > low) & np.maximum.accumulate(volume > 0))
    shares = volume * 10**power / _SESSIONS.get(bars.frequency, 1)
    return np.where(is_known & (bars.instrument.kind != "index"), shares, np.inf)
