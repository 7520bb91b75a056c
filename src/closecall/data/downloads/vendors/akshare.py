"""Eastmoney through AKShare, which has no timeout that can be relied on."""

from collections.abc import Callable
from datetime import date
from functools import partial

import pandas as pd

from closecall.data.bars import PRICES
from closecall.data.downloads.errors import DownloadError
from closecall.data.downloads.subtractive import derive_previous_closes
from closecall.data.downloads.throttle import call_with_timeout
from closecall.data.downloads.vendor import LOT, Vendor
from closecall.markets.exchanges import MAINLAND
from closecall.markets.instruments import Instrument

# AKShare sends Shanghai's B-shares to Eastmoney's Shenzhen list, and cuts their third decimal off Sina's prices.
B_SHARES = ("900", "200")
_COLUMNS = {
    "日期": "date",
    "开盘": "open",
    "最高": "high",
    "最低": "low",
    "收盘": "close",
    "成交量": "volume",
    "成交额": "amount",
    "换手率": "turnover_rate",
}
# Nasdaq, NYSE and AMEX. A ticker does not say which.
_US_LISTS = (105, 106, 107)


def format_symbol(instrument: Instrument) -> str:
    return f"{instrument.exchange}{instrument.code}".lower()


class Eastmoney(Vendor):
    name = "eastmoney"
    library = "akshare"
    pause = 3.0

    def serves(self, instrument: Instrument) -> bool:
        if instrument.exchange not in MAINLAND:
            return instrument.kind != "index"
        return instrument.kind in ("stock", "fund", "index") and not instrument.code.startswith(B_SHARES)

    def fetch_bars(self, instrument: Instrument, start: date, end: date) -> pd.DataFrame:
        dates = {"start_date": f"{start:%Y%m%d}", "end_date": f"{end:%Y%m%d}"}
        for function, symbol in self._list_requests(instrument):
            request = partial(function, symbol, **dates)
            if len(table := self._fetch_table(request)):
                break
        else:
            return table
        if instrument.kind != "index":
            # The raw table's own change is from the raw close before, even on an ex-date.
            adjusted = self._fetch_table(partial(request, adjust="hfq"))
            if adjusted.empty or not adjusted["date"].equals(table["date"]):
                raise DownloadError("the reply was cut: its adjusted and traded prices have different dates")
            table["pre_close"] = derive_previous_closes(table[list(PRICES)], adjusted[list(PRICES)])
        return table.assign(volume=table["volume"] * (LOT if instrument.exchange in MAINLAND else 1))

    def _list_requests(self, instrument: Instrument) -> list[tuple[Callable[..., pd.DataFrame], str]]:
        client, code = self.client, instrument.code
        if instrument.exchange == "US":
            return [(client.stock_us_hist, f"{number}.{code.replace('-', '_')}") for number in _US_LISTS]
        if instrument.exchange == "HK":
            return [(client.stock_hk_hist, code)]
        if instrument.kind == "index":
            return [(client.stock_zh_index_daily_em, format_symbol(instrument))]
        return [(client.fund_etf_hist_em if instrument.kind == "fund" else client.stock_zh_a_hist, code)]

    def _fetch_table(self, request: Callable[[], pd.DataFrame]) -> pd.DataFrame:
        def ask() -> pd.DataFrame:
            try:
                return call_with_timeout(self.timeout, request)
            except TypeError:  # Some of the functions trip over the null that stands for an unknown code.
                return pd.DataFrame()

        return self.throttle.call(ask).rename(columns=_COLUMNS)
