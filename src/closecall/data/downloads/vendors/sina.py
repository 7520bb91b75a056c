"""Sina through AKShare: stocks of the mainland, Hong Kong and the US, and funds. It always sends the whole history."""

import ast
from collections.abc import Callable
from datetime import date
from functools import cache, partial
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd

from closecall.data.downloads.errors import DownloadError
from closecall.data.downloads.throttle import call_with_timeout
from closecall.data.downloads.vendor import Vendor
from closecall.data.downloads.vendors.akshare import B_SHARES, format_symbol
from closecall.markets.exchanges import MAINLAND
from closecall.markets.instruments import Instrument

# No fund may move this far in a day.
_SPLIT = 0.25
Request = Callable[[], pd.DataFrame]


@cache
def _start_engine() -> Any:
    """The replies are unpacked by V8, which crashes later if a thread that has since ended was the one to start it."""
    return import_module("py_mini_racer").MiniRacer()


def _disarm(function: Any) -> Any:
    """AKShare passes Sina's replies to `eval`. In its module, that name now reads only literals."""
    function.__globals__["eval"] = ast.literal_eval
    return function


def _read_steps(events: pd.DataFrame, column: str, dates: pd.Series) -> np.ndarray:
    steps = pd.to_numeric(events.groupby(pd.to_datetime(events["date"]))[column].first())
    return np.asarray(steps.reindex(pd.to_datetime(dates), method="ffill"), float)


def _derive_previous_closes(close: pd.Series, scale: np.ndarray | int, cash: np.ndarray) -> pd.Series:
    """Sina's adjusted price is the close times a scale, plus some cash."""
    return ((close * scale + cash).shift() - cash) / scale


class Sina(Vendor):
    name = "sina"
    library = "akshare"
    pause = 2.0

    def serves(self, instrument: Instrument) -> bool:
        if instrument.exchange not in MAINLAND:
            return instrument.kind != "index"
        return instrument.kind == "fund" or (instrument.board is not None and not instrument.code.startswith(B_SHARES))

    def _ask(self, *requests: Request) -> list[pd.DataFrame]:
        _start_engine()
        return self.throttle.call(lambda: [call_with_timeout(self.timeout, each) for each in requests])

    def fetch_bars(self, instrument: Instrument, start: date, end: date) -> pd.DataFrame:
        if instrument.kind == "fund":
            return self._fetch_fund(format_symbol(instrument), start, end)
        if instrument.exchange not in MAINLAND:
            return self._fetch_abroad(instrument)
        # Given a start, AKShare can invent a bar there: it copies the last one to each day on which the number of
        # shares changed, and only then drops the repeats.
        daily = partial(_disarm(self.client.stock_zh_a_daily), format_symbol(instrument))
        table, events = self._ask(daily, partial(daily, adjust="hfq-factor"))
        return table.assign(
            turnover_rate=table["turnover"] * 100, factor=_read_steps(events, "hfq_factor", table["date"])
        )

    def _fetch_abroad(self, instrument: Instrument) -> pd.DataFrame:
        is_us = instrument.exchange == "US"
        daily = partial(_disarm(self.client.stock_us_daily if is_us else self.client.stock_hk_daily), instrument.code)
        table, events = self._ask(daily, partial(daily, adjust="qfq-factor" if is_us else "hfq-factor"))
        names = ("qfq_factor", "adjust") if is_us else ("hfq_factor", "cash")
        scale, cash = (_read_steps(events, name, table["date"]) for name in names)
        return table.assign(pre_close=_derive_previous_closes(table["close"], scale, cash))

    def _fetch_fund(self, symbol: str, start: date, end: date) -> pd.DataFrame:
        functions = self.client.fund_etf_hist_sina, _disarm(self.client.fund_etf_dividend_sina)
        table, events = self._ask(*(partial(function, symbol) for function in functions))
        paid = _read_steps(events.rename(columns={"日期": "date"}), "累计分红", table["date"]) if len(events) else 0
        table["pre_close"] = _derive_previous_closes(table["close"], 1, np.nan_to_num(paid))
        if (abs(table["close"] / table["pre_close"] - 1)[table["date"].between(start, end)] > _SPLIT).any():
            raise DownloadError("it has a split, which this source does not adjust")
        return table
