"""One stock's bars as plain arrays. No other module here knows how bars and price limits are stored."""

from collections.abc import Collection
from dataclasses import dataclass, fields, replace

import numpy as np

from closecall.core.errors import DataError
from closecall.data.adjustment.share_factor import compute_share_factor
from closecall.data.bars import STANDARD_COLUMNS, Bars
from closecall.markets.instruments import Instrument, get_market, is_b_share, is_hong_kong_fund
from closecall.markets.limits import get_price_limits

__all__ = ["Bars", "History", "read_history"]


@dataclass(frozen=True)
class History:
    """Each array has one value a bar, oldest first, and NaN where the file has none. No price level is kept."""

    market: str
    is_a_share: bool
    dates: np.ndarray
    returns: np.ndarray
    # The logarithm of each price over the same bar's close.
    open: np.ndarray
    high: np.ndarray
    low: np.ndarray
    # The same for amount over volume, plus whatever the file's units and adjustment add.
    vwap: np.ndarray
    # Logarithms. The volume is continuous across splits.
    volume: np.ndarray
    amount: np.ndarray
    turnover: np.ndarray
    is_st: np.ndarray
    # The board's daily limit, and the narrower one under special treatment where there is such.
    limit: np.ndarray
    st_limit: np.ndarray

    def __len__(self) -> int:
        return len(self.dates)

    def __getitem__(self, bars: slice) -> "History":
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        arrays: dict = {name: value[bars] for name, value in values.items() if isinstance(value, np.ndarray)}
        return replace(self, **arrays)

    def until(self, date: np.datetime64) -> "History":
        return self[: np.searchsorted(self.dates, date, side="right")]


def is_stock_of(instrument: Instrument, markets: Collection[str]) -> bool:
    """Whether it is an ordinary stock of one of these markets, as far as its symbol tells."""
    market = get_market(instrument)
    is_odd = (
        instrument.board is None or is_b_share(instrument) if market == "mainland" else is_hong_kong_fund(instrument)
    )
    return market in markets and not is_odd


def read_history(bars: Bars) -> History:
    if bars.frequency != "daily":
        raise DataError(
            f"{bars.symbol} has {bars.frequency} bars, but the pretrained network reads daily ones. Give daily bars."
        )
    dates = bars.frame.index.to_numpy().astype("datetime64[D]")
    columns = dict(zip(STANDARD_COLUMNS, bars.read(*STANDARD_COLUMNS), strict=True))
    missing = np.full(len(dates), np.nan)
    is_a_share = bars.instrument.board is not None

    def log(name: str) -> np.ndarray:
        return np.log(np.where(columns[name] > 0, columns[name], np.nan))

    limit = st_limit = amount = turnover = missing
    # Only A-shares have amounts and turnovers to learn from, and their levels mean something else elsewhere.
    if is_a_share:
        limit = get_price_limits(bars.instrument, dates)
        st_limit = get_price_limits(bars.instrument, dates, np.ones(len(dates)))
        amount, turnover = log("amount"), log("turnover")
    close, shares = log("close"), log("volume") - np.log(compute_share_factor(columns["factor"]))
    return History(
        market=get_market(bars.instrument),
        is_a_share=is_a_share,
        dates=dates,
        returns=columns["log_return"],
        open=log("open") - close,
        high=log("high") - close,
        low=log("low") - close,
        vwap=amount - shares - close - log("factor"),
        volume=shares,
        amount=amount,
        turnover=turnover,
        is_st=columns["is_st"],
        limit=limit,
        st_limit=np.where(st_limit < limit, st_limit, np.nan),
    )
