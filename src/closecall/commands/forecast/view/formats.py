"""How an evening's prices and periods are written."""

from dataclasses import dataclass
from functools import cached_property
from statistics import mode
from typing import Any

import pandas as pd

from closecall.commands.forecast.levels import PERIODS
from closecall.commands.forecast.result import ForecastResult
from closecall.commands.forecast.table import CURRENT
from closecall.data.ticks import count_decimals
from closecall.report.blocks import MISSING, Colour, format_moment, format_number
from closecall.report.charts.candles import choose_colours
from closecall.report.phrases import Phrases


def _group_rows(table: pd.DataFrame) -> dict[str, list[Any]]:
    groups: dict[str, list[Any]] = {}
    for row in table.itertuples(index=False):
        groups.setdefault(row.symbol, []).append(row)
    return groups


def format_change(price: float, close: float, form: str = "+.1%") -> str:
    return format_number(price / close - 1, form)


def format_date(row: Any) -> str:
    return format_moment(row.target_date) + ("*" if row.date_is_estimate else "")


@dataclass(frozen=True)
class Sheet:
    """A result's rows by symbol, since slicing a table for each of many stocks is slow."""

    result: ForecastResult
    say: Phrases

    @cached_property
    def days(self) -> dict[str, list[Any]]:
        """The model's forecasts of the current stocks."""
        table = self.result.forecast
        return _group_rows(table[(table["model"] == self.result.plan.models[0]) & (table["status"] == CURRENT)])

    @cached_property
    def levels(self) -> dict[str, list[Any]]:
        return _group_rows(self.result.levels)

    @cached_property
    def reasons(self) -> dict[str, list[Any]]:
        return _group_rows(self.result.reasons)

    @cached_property
    def previous(self) -> dict[str, list[Any]]:
        return _group_rows(self.result.previous.reset_index())

    @cached_property
    def standing(self) -> dict[str, list[Any]]:
        return _group_rows(self.result.standing.reset_index())

    @cached_property
    def outcomes(self) -> dict[str, list[Any]]:
        return _group_rows(self.result.outcomes.reset_index())

    @cached_property
    def positions(self) -> dict[str, list[Any]]:
        return {} if self.result.positions is None else _group_rows(self.result.positions)

    @cached_property
    def decimals(self) -> dict[str, int]:
        return {bars.symbol: count_decimals(bars) for bars in self.result.stocks}

    @cached_property
    def colours(self) -> tuple[Colour, Colour]:
        """Of a rise and of a fall. Red must not mean up in one row and down in the next."""
        return mode(map(choose_colours, self.result.stocks))

    def choose_colour(self, change: str) -> Colour:
        """Go by the figure as it is printed, so that a zero has none."""
        return self.colours[0] if change.startswith("+") else self.colours[1] if change[:1] == "-" != change else ""

    def format_price(self, symbol: str, value: float, grouping: str = ",") -> str:
        return MISSING if value != value else f"{value:{grouping}.{self.decimals[symbol]}f}"

    def name_period(self, horizon: int) -> str:
        if self.result.stocks[0].frequency != "daily":
            return self.say("list_bar", step=horizon)
        return self.say(f"period_{PERIODS[horizon]}") if horizon in PERIODS else self.say("list_day", step=horizon)
