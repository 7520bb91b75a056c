"""What the holdings are worth, and what they might lose. Each currency is a portfolio of its own."""

from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from closecall.commands.forecast.levels import PERIODS
from closecall.commands.forecast.positions import Fault, Position
from closecall.data.ticks import count_decimals
from closecall.evaluation import risk
from closecall.evaluation.touching import estimate_touch_chance
from closecall.forecasters.learner import HIGHS, LOWS
from closecall.markets.instruments import get_currency

_POSITION = ("symbol", "name", "currency", "shares", "price", "value", "cost", "profit", "q10", "q90", "risk_share")
_CHANCES = tuple(f"p_{side}_{horizon}" for side in ("stop", "target") for horizon in PERIODS)


@dataclass(frozen=True)
class Holdings:
    positions: pd.DataFrame
    # The model's ranges on the test's dates and the latest.
    portfolio: pd.DataFrame
    # The latest ranges for a day, a week and a month.
    outlook: pd.DataFrame
    # By currency, the totals and how the ranges fared one bar ahead.
    totals: pd.DataFrame
    faults: list[Fault]


def list_distances(row: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return how far a row of levels has its lows and its highs from the last close, from the median outward."""
    lows, highs = (np.log([getattr(row, name) / row.last_close for name in names]) for names in (LOWS, HIGHS))
    return -lows[::-1], highs


def find_reaches(first: Any, horizon: int) -> tuple[float, float]:
    """Return how far down and up the price limits let a stock go. `first` is its row of levels one bar ahead."""
    down, up = np.nan_to_num(
        np.log(np.array([first.limit_down, first.limit_up]) / first.last_close) * [-1, 1], nan=np.inf
    )
    # Later limits are rounded from closes that are not yet known.
    room = 1e-9 if horizon == 1 else 0.01
    return horizon * down + room, horizon * up + room


def _describe_position(position: Position, levels: pd.DataFrame) -> dict[str, Any]:
    bars, close = position.bars, position.bars.read("close")[0][-1]
    price = close if position.scale == 1 else round(close * position.scale, count_decimals(bars))
    found = {"symbol": bars.symbol, "name": bars.name, "currency": get_currency(bars.instrument), "price": price}
    found |= {name: getattr(position, name) for name in ("shares", "cost", "stop", "target")}
    found |= {"value": position.shares * price, "profit": position.shares * (price - position.cost)}
    rows = list(levels.itertuples())
    for row in (row for row in rows if row.horizon in PERIODS):
        away = np.log(price / position.stop), np.log(position.target / price)
        distances, reaches = list_distances(row), find_reaches(rows[0], row.horizon)
        for at, side in enumerate(("stop", "target")):
            found[f"p_{side}_{row.horizon}"] = estimate_touch_chance(away[at], distances[at], row.horizon, reaches[at])
    return found | {name: found["value"] * getattr(rows[0], name) / close for name in ("q10", "q90") if rows}


def _sum_up(positions: pd.DataFrame, portfolio: pd.DataFrame) -> pd.DataFrame:
    tested = portfolio[(portfolio["horizon"] == 1) & portfolio["actual"].notna()]
    marks = tested.assign(
        held=tested["actual"].between(tested["q10"], tested["q90"]), passed=tested["actual"] < tested["q05"]
    )
    record = marks.groupby("currency").agg(dates=("held", "size"), held=("held", "mean"), passed=("passed", "mean"))
    groups = positions.groupby("currency")
    totals = groups[["value", "profit"]].sum(min_count=1).assign(count=groups.size(), costed=groups["profit"].count())
    return totals.join(record).fillna({"dates": 0}).reset_index()


def assess_holdings(
    positions: list[Position], faults: list[Fault], forecasts: pd.DataFrame, levels: pd.DataFrame
) -> Holdings:
    """`forecasts` are the model's on the test's dates and the latest. Those and the `levels` are of current stocks."""
    symbols = [each.bars.symbol for each in positions]
    by_symbol = dict(iter(levels[levels["symbol"].isin(symbols)].groupby("symbol")))
    lines = [_describe_position(each, by_symbol.get(each.bars.symbol, levels[:0])) for each in positions]
    table = pd.DataFrame(lines, columns=[*_POSITION, "stop", "target", *_CHANCES]).astype({"risk_share": float})
    tables: tuple[list[pd.DataFrame], list[pd.DataFrame]] = [], []
    ordered = sorted(zip(table["currency"], table.index, strict=True))
    for currency, members in groupby(ordered, lambda pair: pair[0]):
        places = [place for _, place in members]
        stocks = [positions[place].bars for place in places]
        units = table["value"].to_numpy()[places] / [bars.read("close")[0][-1] for bars in stocks]
        for kept, source in zip(tables, (forecasts, levels), strict=True):
            if len(own := source[source["symbol"].isin([bars.symbol for bars in stocks])]):
                found = risk.measure_risk(own, stocks, units)
                kept.append(found.table.assign(currency=currency))
                table.loc[places, "risk_share"] = found.shares.to_numpy()
    portfolio, outlook = (
        pd.concat(each, ignore_index=True) if each else pd.DataFrame(columns=[*risk.COLUMNS, "currency"])
        for each in tables
    )
    unranged = [Fault("no_range", symbol) for symbol in symbols if symbol not in by_symbol]
    table["risk_share"] = table["risk_share"].where(table["symbol"].isin(by_symbol))
    return Holdings(table, portfolio, outlook, _sum_up(table, portfolio), faults + unranged)
