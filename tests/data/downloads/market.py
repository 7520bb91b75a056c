"""A made-up market with known true returns, which the stand-in vendors each report in their own way."""

from functools import cache
from zlib import crc32

import numpy as np
import pandas as pd

from closecall.data.load import load_bars

PRICES = ["open", "high", "low", "close"]
# Cash per share, and the shares that one share becomes.
EVENTS = {"2023-11-15": (0.8, 1), "2024-03-13": (0.5, 1.5), "2024-06-19": (0.3, 1), "2024-06-26": (0, 2)}


@cache
def _listing(code, since, events):
    days = pd.bdate_range(since, "2024-07-31", name="date").as_unit("us")
    random = np.random.default_rng(crc32(code.encode()))
    actions = pd.DataFrame(EVENTS if events else {}, index=["cash", "shares"]).T.rename(index=pd.Timestamp)
    table = actions.reindex(days).astype(float).fillna({"cash": 0, "shares": 1})
    rows, close = [], 60.0
    for cash, shares, move in zip(table["cash"], table["shares"], random.normal(0, 0.012, len(days)), strict=True):
        previous = round((close - cash) / shares, 2)
        close, opens = round(previous * (1 + move), 2), round(previous * (1 + move / 3), 2)
        rows.append((opens, round(max(opens, close) * 1.006, 2), round(min(opens, close) * 0.994, 2), close, previous))
    table[[*PRICES, "previous"]] = rows
    table["volume"] = random.integers(1000, 9000, len(days)) * 600
    table["amount"] = (table["volume"] * (table["high"] + table["low"]) / 2).round(2)
    table["factor"] = (table["close"].shift() / table["previous"]).fillna(1).cumprod()
    return table


class Market:
    def __init__(self):
        self.listed = {}
        self.now = pd.Timestamp("2024-06-14 22:00", tz="UTC")
        # How far a vendor's data goes, if not to today.
        self.until = {}

    def list(self, *codes, since="2023-10-09", events=True):
        self.listed |= {code: _listing(code, since, events) for code in codes}

    def move_to(self, day):
        """To the evening, when every exchange has closed."""
        self.now = pd.Timestamp(f"{day} 22:00", tz="UTC")

    def bars(self, code, vendor=None):
        table = self.listed.get(code, _listing("", "2024-07-31", False))
        return table.loc[: self.until.get(vendor, str(self.now.date()))]

    def check(self, source, code, *, start=None, end=None, tolerance=1e-6):
        """Assert that a download reads back as the traded prices and true returns, and return its bars."""
        (bars,) = load_bars(source)
        truth = self.bars(code).loc[start:end]
        assert list(bars.frame.index) == list(truth.index)
        np.testing.assert_allclose(bars.frame[[*PRICES, "volume"]], truth[[*PRICES, "volume"]], rtol=1e-9)
        returns = np.log(truth["close"] / truth["previous"])
        np.testing.assert_allclose(bars.frame["log_return"][1:], returns[1:], atol=tolerance, rtol=0)
        assert not bars.changes
        assert not bars.own_columns
        return bars
