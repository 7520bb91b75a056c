"""Many stocks' forecasts, one row a stock."""

from dataclasses import dataclass
from statistics import mode

import numpy as np
import pandas as pd

from closecall.commands.common.notice_view import MOST_NAMED
from closecall.commands.forecast.result import RECENT, ForecastResult
from closecall.commands.forecast.table import CURRENT
from closecall.data.bars import Bars
from closecall.report.blocks import (
    MISSING,
    Block,
    Cell,
    Chart,
    Colour,
    Column,
    Paragraph,
    Row,
    StockList,
    format_moment,
    format_number,
    format_price,
)
from closecall.report.charts.candles import choose_colours, get_latest_prices
from closecall.report.charts.traces import Columns, split_by_symbol
from closecall.report.phrases import Phrases

_MOST_PRINTED = 500
# Of a rise, and of a fall.
_Colours = tuple[Colour, Colour]


def _format_end(value: float, like: float) -> str:
    """Keep four digits: the ends of a range are not known to more."""
    return f"{value:.{0 if like >= 1000 else 1}f}" if like >= 100 else format_price(value, 5 if like >= 1 else like)


def _choose_colour(colours: _Colours, change: str) -> Colour:
    """Go by the figure as it is printed, so that a zero has none."""
    rise, fall = colours
    return rise if change.startswith("+") else fall if change.startswith("-") else ""


def _make_trend(bars: Bars, colours: _Colours) -> Cell:
    closes = get_latest_prices(bars)["close"]
    change, levels = closes[-1] / closes[0] - 1, (closes - closes.min()) / (np.ptp(closes) or 1)
    text = format_number(change, "+.0%")
    return Cell(text, float(change), _choose_colour(colours, text), tuple(levels.tolist()))


def _make_forecast_cells(own: Columns, step: int, widest: float, colours: _Colours) -> list[Cell]:
    close, p_up = own["last_close"][step], own["p_up"][step]
    low, change, high = (float(own[name][step] / close - 1) for name in ("q10", "forecast", "q90"))
    text = format_number(change, "+.2%")
    ends = "-".join(_format_end(own[name][step], close) for name in ("q10", "q90"))
    drawn = tuple(round(min(max(each / widest, -1), 1), 3) for each in (low, change, high))
    colour = _choose_colour(colours, text)
    return [
        Cell(text, change, colour),
        Cell(ends, high - low, colour, drawn),
        Cell(format_number(p_up, ".0%"), float(p_up)),
    ]


def _make_share(marks: np.ndarray, drawn: tuple[float, ...] = ()) -> Cell:
    marks = marks[~np.isnan(marks)]
    return Cell(f"{marks.sum():.0f}/{len(marks)}", float(marks.mean()), "", drawn) if len(marks) else Cell(MISSING)


def _make_recent_cells(own: Columns | None) -> list[Cell]:
    if not own:
        return [Cell(MISSING)] * 2
    sides = (own["actual"] > own["q90"]).astype(int) - (own["actual"] < own["q10"])
    return [_make_share(own["coverage80"], tuple(sides.tolist())), _make_share(own["direction"])]


@dataclass(frozen=True)
class _Watchlist:
    result: ForecastResult
    say: Phrases
    # The model's rows at the horizons shown, for the stocks that are current.
    table: pd.DataFrame

    def _name_group(self, horizon: int, rows: pd.DataFrame) -> str:
        step = self.say("list_day" if self.result.stocks[0].frequency == "daily" else "list_bar", step=horizon)
        if rows["target_date"].nunique() > 1:
            return step
        mark = "*" if rows["date_is_estimate"].any() else ""
        return f"{step}: {format_moment(rows['target_date'].iloc[0])[5:]}{mark}"

    def list_columns(self, source: str) -> list[Column]:
        say = self.say
        found = [Column("stock", say("stock")), Column("close", say("close"))]
        found.append(Column("trend", say("list_trend"), is_page_only=True))
        for horizon, rows in self.table.groupby("horizon"):
            group = self._name_group(horizon, rows)
            found += [Column("change", say("change"), group), Column("range", say("range80"), group)]
            found.append(Column("p_up", say("list_p_up"), group, horizon > 1))
        if source:
            group = say(f"list_{source}")
            found += [Column("held", say("list_held"), group), Column("hits", say("direction"), group, True)]
        return found

    def list_rows(self, source: str, recent: dict[str, Columns]) -> list[Row]:
        ahead, forecast, rows = (
            split_by_symbol(self.table),
            set(self.result.forecast.dropna(subset="forecast")["symbol"]),
            [],
        )
        reach = self.table[["q10", "q90"]].div(self.table["last_close"], axis=0).sub(1).abs().max(axis=1)
        # One scale for a column's bars, which one wild stock must not set.
        widest = (1.3 * reach.groupby(self.table["horizon"]).quantile(0.9)).clip(lower=1e-6).tolist()
        is_mixed = self.table.groupby("horizon")["target_date"].nunique().max() > 1
        # Red must not mean up in one row and down in the next.
        colours = mode(map(choose_colours, self.result.stocks))
        for place, bars in enumerate(self.result.stocks):
            close, note, mark = float(bars.frame["close"].to_numpy()[-1]), "", ""
            cells = [Cell(format_price(close), close)]
            if own := ahead.get(bars.symbol):
                cells.append(_make_trend(bars, colours))
                for step, limit in enumerate(widest):
                    cells += _make_forecast_cells(own, step, limit, colours)
                cells += _make_recent_cells(recent.get(bars.symbol)) if source else []
                mark = "*" if is_mixed and own["date_is_estimate"].any() else ""
            else:
                note = self.say(
                    "list_stale" if bars.symbol in forecast else "list_none", date=format_moment(bars.frame.index[-1])
                )
            rows.append(Row(place, bars.symbol, bars.name, cells, note, mark))
        return sorted(rows, key=lambda row: (bool(row.note), row.symbol))

    def describe_dates(self) -> list[str]:
        """Say which stocks have which dates, when their markets differ."""
        groups: dict[tuple[str, ...], list[str]] = {}
        for symbol, own in split_by_symbol(self.table).items():
            moments = (own["as_of"][0], *own["target_date"])
            groups.setdefault(tuple(format_moment(pd.Timestamp(moment)) for moment in moments), []).append(symbol)
        say = self.say
        return [
            say("list_dates_of", stocks=say.enumerate(symbols, MOST_NAMED), as_of=as_of, dates=say.enumerate(dates))
            for (as_of, *dates), symbols in groups.items()
            if len(groups) > 1
        ]


def tabulate_watchlist(result: ForecastResult, say: Phrases, chart: Chart | None = None) -> list[Block]:
    """With a `chart` of each stock, it is for the page."""
    table, (source, recent) = result.forecast, result.recent
    table = table[(table["model"] == result.plan.models[0]) & (table["status"] == CURRENT)]
    table = table[table["horizon"].isin([1, result.plan.horizon])].astype({"horizon": int, "date_is_estimate": bool})
    stocks, notes = _Watchlist(result, say, table), [say(f"list_{source}_note", count=RECENT)] if source else []
    if chart:
        notes.append(say("list_pictures"))
    texts = [say.join(notes), *stocks.describe_dates(), say("estimated") if table["date_is_estimate"].any() else ""]
    rows = stocks.list_rows(source, split_by_symbol(recent))
    if not chart and len(rows) > _MOST_PRINTED:
        texts, rows = [say("list_first_rows", count=len(rows) - _MOST_PRINTED), *texts], rows[:_MOST_PRINTED]
    block = StockList(stocks.list_columns(source), rows, chart)
    return [block, *(Paragraph(text, "quiet") for text in texts if text)]
