"""Simulated A-shares with every column."""

from dataclasses import replace

import numpy as np
import pandas as pd

from closecall.data.load import load_bars

PRICES = ["open", "high", "low", "close"]


def make_table(days=400, seed=0, start="2020-01-01", *, echo=0.0, common=0.0, volatility=0.02, limit=0.1):
    """Each stock's own return repeats `echo` of the one before, and `common` is added to it."""
    rng = np.random.default_rng(seed)
    own = volatility * rng.standard_normal(days)
    for day in range(1, days):
        own[day] += echo * own[day - 1]
    close = 20 * np.cumprod(1 + np.expm1(own + common).clip(-limit, limit))
    before = np.append(20, close[:-1])
    opening = before * (close / before) ** rng.uniform(0, 0.6, days)
    high = np.minimum(np.maximum(opening, close) * (1 + rng.exponential(0.006, days)), before * (1 + limit))
    low = np.maximum(np.minimum(opening, close) * (1 - rng.exponential(0.006, days)), before * (1 - limit))
    volume = 100 * np.round(rng.lognormal(10, 0.4, days))
    columns = {"open": opening, "high": high, "low": low, "close": close, "volume": volume}
    columns |= {"amount": volume * rng.uniform(low, high), "turnover": volume / 2e6, "is_st": 0.0}
    return pd.DataFrame(columns, pd.bdate_range(start, periods=days, name="date"))


def load(table, symbol="600000.SH"):
    return load_bars(table, symbol=symbol)[0]


def cut(bars, rows):
    return replace(bars, frame=bars.frame.iloc[rows])
