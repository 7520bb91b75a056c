"""Yahoo Finance through yfinance: Hong Kong and the US, and the mainland as a last resort."""

from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from closecall.data.bars import PRICES
from closecall.data.downloads.errors import PassingError
from closecall.data.downloads.vendor import Vendor
from closecall.markets.exchanges import MAINLAND
from closecall.markets.instruments import Instrument

_COOLING = 15
# Yahoo's prices are 32-bit floats. They are good to four decimals below this, and above it only cents are quoted.
_DEAR = 500


class Yahoo(Vendor):
    name = "yahoo"
    library = "yfinance"
    pause = 1.0

    def serves(self, instrument: Instrument) -> bool:
        return instrument.exchange != "BJ" and instrument.kind != "bond"

    def fetch_bars(self, instrument: Instrument, start: date, end: date) -> pd.DataFrame:
        client = self.client
        history = self.throttle.call(lambda: self._fetch_history(client, _format_ticker(instrument), start))
        if history.empty:
            return history
        # Even unadjusted, Yahoo divides prices by every later split, and multiplies volumes by it.
        splits = history["Stock Splits"].where(history["Stock Splits"] > 0, 1.0)
        later = splits[::-1].cumprod()[::-1] / splits
        table = pd.DataFrame({price: history[price.title()] * later for price in PRICES})
        odd_unit = instrument.kind == "index" and instrument.exchange in MAINLAND
        return (
            table.round(4)
            .where(table < _DEAR, table.round(2))
            .assign(
                date=history.index.tz_localize(None),
                volume=np.nan if odd_unit else history["Volume"] / later,
                factor=history["Adj Close"] / table["close"],
            )
        )

    def _fetch_history(self, client: Any, ticker: str, start: date) -> pd.DataFrame:
        debug = client.config.debug
        hidden, debug.hide_exceptions = debug.hide_exceptions, False
        try:
            # Always up to today: the splits since the last wanted bar are needed too.
            return client.Ticker(ticker).history(start=str(start), auto_adjust=False, timeout=self.timeout)
        except client.exceptions.YFRateLimitError as error:
            raise PassingError("too many requests, or an address in mainland China", wait=_COOLING) from error
        except client.exceptions.YFTickerMissingError:
            return pd.DataFrame()
        finally:
            debug.hide_exceptions = hidden


def _format_ticker(instrument: Instrument) -> str:
    if instrument.exchange == "HK" and instrument.code.isdigit():
        return f"{int(instrument.code):04}.HK"
    return f"{instrument.code}.SS" if instrument.exchange == "SH" else instrument.symbol
