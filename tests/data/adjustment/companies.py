"""Made-up histories with known true returns, and the ways in which vendors export them."""

import numpy as np
import pandas as pd

from tests.data.helpers import PRICES, scaled, walk

TRUE = walk()
# A dividend of 2%, then three shares for two.
RAW = scaled(scaled(TRUE, 20, 0.98), 50, 2 / 3)
FACTOR = TRUE["close"] / RAW["close"]
RISING = scaled(walk(400, seed=3), 0, np.geomspace(1, 12, 400)[:, None])


def subtractive(dividends=55.0):
    """A rising stock with later dividends taken off its prices, as AKShare and Tongdaxin do."""
    return RISING.assign(**(RISING[PRICES] - dividends))


def trade(seed, days=1500, limit_days=0):
    """Traded bars with a dividend of 6% a year, two bonus issues, and a mean price anywhere inside each bar."""
    rng = np.random.default_rng(seed)
    true = (0.001 + 0.016 * rng.standard_t(5, days)).clip(-0.09, 0.09)
    at_limit = np.arange(days) % limit_days == 7 if limit_days else np.zeros(days, bool)
    true[at_limit] = 0.1 * (-1) ** np.arange(at_limit.sum())
    payout = np.where(np.arange(days) % 250 == 200, 0.06, 0)
    shares = np.where(np.isin(np.arange(days), [450, 950]), 1.5, 1)
    close = 40 * np.cumprod((1 + true) * (1 - payout) / shares)
    previous = close / (1 + true)
    opens = previous * (1 + rng.normal(0, 0.004, days))
    high = np.maximum(opens, close) * (1 + rng.exponential(0.006, days) * ~(at_limit & (true > 0)))
    low = np.minimum(opens, close) * (1 - rng.exponential(0.006, days) * ~(at_limit & (true < 0)))
    volume = rng.integers(9_000, 30_000, days).astype(float)
    amount = 100 * volume * ((high + low + close) / 3 + (high - low) * rng.normal(0, 0.1, days))
    columns = {"open": opens, "high": high, "low": low, "close": close, "volume": volume, "amount": amount}
    frame = pd.DataFrame(columns, pd.bdate_range("2012-01-02", periods=days, name="date"))
    return frame.assign(true=true, shares=shares, cash=previous * shares * payout / (1 - payout))


def export(history, *, forward):
    """Adjust by adding each dividend back, or by subtracting it from the earlier prices."""
    scale = history["shares"].cumprod()
    added = (history["cash"] * scale / history["shares"]).cumsum()
    prices = history[PRICES].mul(scale, axis=0).add(added, axis=0)
    if forward:
        prices = (prices - added.iloc[-1]) / scale.iloc[-1]
    return prices.round(2).join(history[["volume", "amount"]])


HISTORY, LIMITED = trade(0), trade(1, limit_days=30)
