"""Tushare Pro: mainland stocks, funds and indices, for holders of a token."""

import os
import re
from datetime import date, timedelta
from functools import partial
from typing import Any

import pandas as pd

from closecall.data.downloads.errors import BlockedError, DownloadError, PassingError
from closecall.data.downloads.throttle import shorten
from closecall.data.downloads.vendor import LOT, MAINLAND_OPENED, Vendor
from closecall.markets.exchanges import MAINLAND
from closecall.markets.instruments import Instrument

TOKEN_VARIABLE = "TUSHARE_TOKEN"
_CALLS = {"stock": "daily", None: "daily", "index": "index_daily", "fund": "fund_daily"}
# A reply past the cap is cut without a word, and the caps vary. These days hold under 2,000 bars.
_PAGE_DAYS = 2790
_MINUTE = 61


class _QuotaError(DownloadError):
    """An hour's or a day's calls are used up. Each kind of instrument has a quota of its own."""


def get_token() -> str:
    return os.environ.get(TOKEN_VARIABLE, "").strip()


class Tushare(Vendor):
    name = library = "tushare"
    pause = 1.25  # A free account may have only 50 calls a minute.

    def __init__(self, timeout: float) -> None:
        super().__init__(timeout)
        self._spent: dict[str, str] = {}

    def serves(self, instrument: Instrument) -> bool:
        return instrument.exchange in MAINLAND and instrument.kind in _CALLS

    def fetch_bars(self, instrument: Instrument, start: date, end: date) -> pd.DataFrame:
        api = self.client.pro_api(get_token(), timeout=self.timeout)
        firsts = pd.date_range(max(start, MAINLAND_OPENED), end, freq=f"{_PAGE_DAYS}D").date
        spans = [(first, min(end, first + timedelta(_PAGE_DAYS - 1))) for first in firsts]
        if spent := self._spent.get(call := _CALLS[instrument.kind]):
            raise DownloadError(f"not asked again after: {spent}")
        try:
            pages = [self.throttle.call(partial(_fetch_page, api, instrument, *span)) for span in spans]
        except _QuotaError as error:
            self._spent[call] = str(error)
            raise
        filled = [at for at, page in enumerate(pages) if len(page)]
        if not filled:
            return pd.DataFrame()
        if filled[-1] - filled[0] >= len(filled):
            raise DownloadError("the reply was cut: years are missing from its middle")
        table = pd.concat([pages[at] for at in filled], ignore_index=True)
        return table.assign(
            date=table["trade_date"],
            volume=pd.to_numeric(table["vol"]) * LOT,
            amount=pd.to_numeric(table["amount"]) * 1000,
        )


def _fetch_page(api: Any, instrument: Instrument, start: date, end: date) -> pd.DataFrame:
    try:
        table = api.query(
            _CALLS[instrument.kind], ts_code=instrument.symbol, start_date=f"{start:%Y%m%d}", end_date=f"{end:%Y%m%d}"
        )
    except Exception as error:
        if type(error) is not Exception:  # The plain class carries the server's own message.
            raise
        message = str(error).replace(get_token(), "***")
    else:
        if table.columns.empty:  # A true "no rows" keeps its columns.
            raise PassingError("the server answered with an HTTP error")
        return table
    # Raised out here, so that no traceback shows the original, which may repeat the token.
    raise _classify_refusal(message)


def _classify_refusal(message: str) -> DownloadError:
    if re.search("每(天|小时)最多|次/(天|日|小时)", message):
        return _QuotaError(shorten(message))
    if "每分钟最多" in message or "频率超限" in message:
        return PassingError(shorten(message), wait=_MINUTE)
    if "token" in message.lower():
        return BlockedError(f"{shorten(message)} (check {TOKEN_VARIABLE})")
    return DownloadError(shorten(message))
