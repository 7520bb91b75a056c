"""Many stocks' forecasts, one row a stock."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from closecall.commands.common.notice_view import MOST_NAMED
from closecall.commands.forecast.levels import PERIODS
from closecall.commands.forecast.result import RECENT
from closecall.commands.forecast.view.formats import Sheet, format_change, format_date
from closecall.commands.forecast.view.next_closes import describe_sources, make_probe, tabulate_days, tabulate_periods
from closecall.commands.forecast.view.reasons import describe_reasons
from closecall.commands.forecast.view.track_record import state_record
from closecall.data.bars import Bars
from closecall.report.blocks import (
    MISSING,
    Block,
    Cell,
    Chart,
    Column,
    Paragraph,
    Row,
    StockList,
    format_moment,
)
from closecall.report.charts.candles import get_latest_prices
from closecall.report.charts.traces import Columns, split_by_symbol

# The terminal gets rows for so many stocks, and all its tables for the second many.
_MOST_PRINTED, _MOST_IN_FULL = 500, 60
# In a longer list, only holdings get all their details, or the page would be too large to open.
_MOST_DETAILED = 500
# A column, and what makes its cell for a stock.
Field = tuple[Column, Callable[[Bars], Cell]]


def _make_share(marks: np.ndarray, drawn: tuple[float, ...] = ()) -> Cell:
    marks = marks[~np.isnan(marks)]
    return Cell(f"{marks.sum():.0f}/{len(marks)}", float(marks.mean()), "", drawn) if len(marks) else Cell(MISSING)


@dataclass(frozen=True)
class Watchlist(Sheet):
    @cached_property
    def _recent(self) -> dict[str, Columns]:
        return split_by_symbol(self.result.recent[1])

    @cached_property
    def _groups(self) -> dict[int, str]:
        """By horizon, the title over its columns."""
        titles = {}
        for horizon, rows in self.result.levels.groupby("horizon"):
            date = f": {format_date(next(rows.itertuples()))[5:]}" if rows["target_date"].nunique() == 1 else ""
            titles[horizon] = self.name_period(horizon) + date
        return titles

    @cached_property
    def _widest(self) -> dict[int, float]:
        """One scale for a column's bars, which one wild stock must not set."""
        levels = self.result.levels
        reach = levels[["q10", "q90"]].div(levels["last_close"], axis=0).sub(1).abs().max(axis=1)
        return dict((1.3 * reach.groupby(levels["horizon"]).quantile(0.9)).clip(lower=1e-6))

    def _make_close(self, bars: Bars) -> Cell:
        return Cell(self.format_price(bars.symbol, close := bars.read("close")[0][-1]), close)

    def _make_trend(self, bars: Bars) -> Cell:
        closes = get_latest_prices(bars)["close"]
        text, levels = format_change(closes[-1], closes[0], "+.0%"), (closes - closes.min()) / (np.ptp(closes) or 1)
        return Cell(text, float(closes[-1] / closes[0] - 1), self.choose_colour(text), tuple(levels.tolist()))

    def _make_rank(self, bars: Bars) -> Cell:
        if not (rows := self.standing.get(bars.symbol)) or not rows[0].rank > 0:
            return Cell(MISSING)
        side = "list_beats" if (share := rows[0].percentile) >= 0.5 else "list_trails"
        note = self.say(side, share=max(min(share, 1 - share), 0.01)) if share >= 0 else ""
        return Cell(f"{rows[0].rank:.0f}", -rows[0].rank, note=note)

    def _make_held(self, bars: Bars) -> Cell:
        if not (own := self._recent.get(bars.symbol)):
            return Cell(MISSING)
        sides = (own["actual"] > own["q90"]).astype(int) - (own["actual"] < own["q10"])
        return _make_share(own["coverage80"], tuple(sides.tolist()))

    def _make_hits(self, bars: Bars) -> Cell:
        return _make_share(own["direction"]) if (own := self._recent.get(bars.symbol)) else Cell(MISSING)

    def _make_change(self, row: Any) -> Cell:
        text = format_change(row.forecast, row.last_close, "+.2%")
        return Cell(text, row.forecast / row.last_close - 1 if row.forecast > 0 else None, self.choose_colour(text))

    def _make_range(self, row: Any) -> Cell:
        moves = [np.nan_to_num(each / row.last_close - 1) for each in (row.q10, row.forecast, row.q90)]
        drawn = tuple(round(min(max(each / self._widest[row.horizon], -1), 1), 3) for each in moves)
        text = "-".join(self.format_price(row.symbol, end, "") for end in (row.q10, row.q90))
        note = " ".join(format_change(end, row.last_close) for end in (row.q10, row.q90))
        return Cell(text, moves[2] - moves[0], self._make_change(row).colour, drawn, note)

    def _at(self, horizon: int, make: Callable[[Any], Cell], bars: Bars) -> Cell:
        return next((make(row) for row in self.levels[bars.symbol] if row.horizon == horizon), Cell(MISSING))

    def _list_ahead(self, horizon: int) -> list[Field]:
        say, group = self.say, self._groups[horizon]
        makers: list[tuple[Column, Callable[[Any], Cell]]] = [
            (Column("change", say("change"), group), self._make_change),
            (Column("range", say("range80"), group), self._make_range),
        ]
        if horizon == 1:
            makers.append((Column("p_up", say("list_p_up"), group), lambda row: Cell(f"{row.p_up:.0%}", row.p_up)))
        return [(column, partial(self._at, horizon, make)) for column, make in makers]

    def _list_fields(self, horizons: Sequence[int]) -> list[Field]:
        say, source = self.say, self.result.recent[0]
        fields: list[Field] = [(Column("close", say("close")), self._make_close)]
        fields.append((Column("trend", say("list_trend"), is_page_only=True), self._make_trend))
        if self.result.standing["rank"].notna().any():
            fields.append((Column("rank", say("list_rank")), self._make_rank))
        fields += [field for horizon in horizons for field in self._list_ahead(horizon)]
        if source:
            fields.append((Column("held", say("list_held"), say(f"list_{source}")), self._make_held))
            fields.append((Column("hits", say("direction"), say(f"list_{source}"), True), self._make_hits))
        return fields

    def _list_later_fields(self, horizons: Sequence[int]) -> list[Field]:
        """For the terminal, where a cell has one line."""
        fields: list[Field] = []
        for horizon in horizons:
            column, make = self._list_ahead(horizon)[1]
            percent = partial(self._at, horizon, lambda row: Cell(self._make_range(row).note))
            fields += [(column, make), (replace(column, title=self.say("in_percent")), percent)]
        return fields

    def _list_stop_fields(self) -> list[Field]:
        def make(name: str, row: Any) -> Cell:
            return Cell(self.format_price(row.symbol, getattr(row, name), ""))

        sides = {"low_q10": "stops_low", "high_q90": "stops_high"}
        wanted = [(horizon, self.name_period(horizon), sides) for horizon in self._groups if horizon in PERIODS]
        wanted.append((1, self.say("stops_limits"), {name: f"stops_{name}" for name in ("limit_down", "limit_up")}))
        return [
            (Column("number", self.say(title), group), partial(self._at, horizon, partial(make, name)))
            for horizon, group, titles in wanted
            for name, title in titles.items()
            if self.result.levels[name].notna().any()
        ]

    def _describe_stock(self, symbol: str) -> list[Block]:
        if len(self.result.stocks) > _MOST_DETAILED and symbol not in self.positions:
            return tabulate_periods(self, symbol) + describe_reasons(self, symbol)[:2]
        levels = make_probe(self, symbol) + tabulate_periods(self, symbol)
        return (
            levels
            + describe_reasons(self, symbol)
            + state_record(self, symbol)
            + tabulate_days(self, self.days[symbol])
        )

    def _make_list(self, places: Sequence[int], fields: list[Field], chart: Chart | None = None) -> StockList:
        rows, is_mixed = [], self.result.levels.groupby("horizon")["target_date"].nunique().max() > 1
        forecast = set(self.result.forecast.dropna(subset="forecast")["symbol"])
        for place in places:
            if (bars := self.result.stocks[place]).symbol in self.days:
                mark = "*" if is_mixed and any(row.date_is_estimate for row in self.levels[bars.symbol]) else ""
                details = self._describe_stock(bars.symbol) if chart else []
                rows.append(Row(place, bars.symbol, bars.name, [make(bars) for _, make in fields], "", mark, details))
            elif fields[0][0].kind == "close":
                note = self.say(
                    "list_stale" if bars.symbol in forecast else "list_none", date=format_moment(bars.frame.index[-1])
                )
                rows.append(Row(place, bars.symbol, bars.name, [self._make_close(bars)], note))
        if chart:
            shown = set(places)
            chart = replace(
                chart, figures=[own if place in shown else {"data": []} for place, own in enumerate(chart.figures)]
            )
        columns = [Column("stock", self.say("stock")), *(column for column, _ in fields)]
        return StockList(columns, sorted(rows, key=lambda row: (bool(row.note), row.symbol)), chart)

    def _describe_dates(self) -> list[str]:
        """Say which stocks have which dates, when their markets differ."""
        groups: dict[tuple[Any, ...], list[str]] = {}
        for symbol, rows in self.levels.items():
            groups.setdefault((rows[0].as_of, *(row.target_date for row in rows)), []).append(symbol)
        say, written = self.say, [([*map(format_moment, moments)], symbols) for moments, symbols in groups.items()]
        return [
            say("list_dates_of", stocks=say.enumerate(symbols, MOST_NAMED), as_of=as_of, dates=say.enumerate(dates))
            for (as_of, *dates), symbols in written
            if len(groups) > 1
        ]

    def describe_columns(self, *, is_page: bool) -> list[Block]:
        say, source = self.say, self.result.recent[0]
        notes = [say(f"list_{source}_note", count=RECENT)] if source else []
        if is_page:
            notes += [
                *([say("list_rank_note")] if self.result.standing["rank"].notna().any() else []),
                say("list_pictures"),
            ]
        estimated = say("estimated") if self.result.levels["date_is_estimate"].any() else ""
        texts = [say.join(notes), say.join(describe_sources(self)), *self._describe_dates(), estimated]
        return [Paragraph(text, "quiet") for text in texts if text]

    def describe_ends(self) -> list[Block]:
        ranks, names = (
            self.result.standing.dropna(subset="rank").sort_values("rank"),
            {bars.symbol: bars.name for bars in self.result.stocks},
        )
        if not (count := min(len(ranks) // 2, 3)):
            return []
        labels = {
            bars.symbol: self._make_rank(bars).note
            for bars in self.result.stocks
            if bars.symbol in (*ranks.index[:count], *ranks.index[-count:])
        }
        best, worst = (
            self.say.enumerate(
                self.say("cause_with", cause=names[each] or each, fact=labels[each])
                if labels[each]
                else names[each] or each
                for each in own
            )
            for own in (ranks.index[:count], ranks.index[::-1][:count])
        )
        return [Paragraph(self.say("ends", best=best, worst=worst))]

    def list_for_page(self, places: Sequence[int], chart: Chart) -> list[Block]:
        return [self._make_list(places, self._list_fields(list(self._groups)), chart)] if places else []

    def list_for_terminal(self, places: Sequence[int]) -> list[Block]:
        """Three narrow tables take the place of the page's wide one and its details."""
        if not places:
            return []
        first, later = [*self._groups][:1], [*self._groups][1:]
        blocks: list[Block] = [self._make_list(places[:_MOST_PRINTED], self._list_fields(first))]
        if len(places) > _MOST_PRINTED:
            blocks.append(Paragraph(self.say("list_first_rows", count=len(places) - _MOST_PRINTED), "quiet"))
        others = [self._list_later_fields(later[start : start + 2]) for start in range(0, len(later), 2)]
        others = [fields for fields in (*others, self._list_stop_fields()) if fields]
        if others and len(places) > _MOST_IN_FULL:
            return [*blocks, Paragraph(self.say("stops_elsewhere"), "quiet")]
        return blocks + [found for fields in others if (found := self._make_list(places, fields)).rows]
