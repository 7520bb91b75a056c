"""What to know before trusting a forecast: how old the bars and the model are."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from closecall.data.bars import Bars
from closecall.forecasters.archive import SavedModel
from closecall.markets.exchanges import HOURS, Exchange

_DATED = ("symbol", "as_of", "target_date", "date_is_estimate")
_RETRAIN_AFTER = pd.Timedelta(days=90)


@dataclass(frozen=True)
class OldBars:
    """Stocks whose next bar has already closed, by the clock."""

    # It is empty if it speaks for a whole list.
    symbols: list[str]
    last: pd.Timestamp
    days: int
    # No calendar covers that bar, so the market may have been shut.
    is_estimate: bool


@dataclass(frozen=True)
class ModelAge:
    seen_until: pd.Timestamp
    bars_since: int
    # Bars that begin after the model's last cannot show all that has passed.
    is_lower_bound: bool
    is_old: bool
    # The stocks that were not in its test.
    untested: list[str]


def read_clock() -> pd.Timestamp:
    return pd.Timestamp.now("UTC")


def _find_market_dates(exchange: Exchange | None) -> tuple[pd.Timestamp, pd.Timestamp]:
    """Return the market's date, and its latest whose closing time has passed. An unknown market may be anywhere."""
    if not exchange:
        today = read_clock().tz_localize(None).normalize()
        return today, today - pd.Timedelta(days=1)
    hours = HOURS[exchange]
    there = read_clock().tz_convert(hours.zone).tz_localize(None)
    return there.normalize(), (there - hours.close).normalize()


def find_old_bars(table: pd.DataFrame, stocks: list[Bars]) -> list[OldBars]:
    """`table` has the current stocks, each with its next bar first."""
    exchanges = {bars.symbol: bars.instrument.exchange for bars in stocks}
    clocks = {exchange: _find_market_dates(exchange) for exchange in set(exchanges.values())}
    behind: dict[tuple[pd.Timestamp, int, bool], list[str]] = {}
    for row in table.drop_duplicates("symbol")[list(_DATED)].to_dict("records"):
        today, closed = clocks[exchanges[row["symbol"]]]
        if row["target_date"].normalize() <= closed:
            key = row["as_of"], (today - row["as_of"].normalize()).days, bool(row["date_is_estimate"])
            behind.setdefault(key, []).append(row["symbol"])
    return [OldBars(symbols, *key) for key, symbols in behind.items()]


def measure_age(model: SavedModel, stocks: list[Bars]) -> ModelAge:
    seen, dates = model.forecasters[0].seen_until, [bars.frame.index.to_numpy() for bars in stocks]
    tested = {row["symbol"] for row in model.record} if model.command == "forecast" else None
    return ModelAge(
        pd.Timestamp(seen),
        max(len(own) - int(np.searchsorted(own, seen, side="right")) for own in dates),
        min(own[0] for own in dates) > seen,
        max(own[-1] for own in dates) - seen > _RETRAIN_AFTER,
        [bars.symbol for bars in stocks if tested is not None and bars.symbol not in tested],
    )
