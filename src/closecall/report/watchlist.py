"""Many stocks' forecasts, one row a stock."""

from dataclasses import dataclass
from statistics import mode

import numpy as np
import pandas as pd

from closecall.data.bars import Bars
from closecall.evaluation.list_metrics import outcomes
from closecall.jobs.outlook import CURRENT
from closecall.jobs.result import Outlook, Run
from closecall.report import live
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
    number,
    price,
    when,
)
from closecall.report.candles import latest, rise_and_fall
from closecall.report.charts import Columns, by_symbol
from closecall.report.notices import some
from closecall.report.phrases import Phrases

RECENT = 10
# Of a rise, and of a fall.
_Colours = tuple[Colour, Colour]


def _short_price(value: float, like: float) -> str:
    """Four digits: the ends of a range are not known to more."""
    return f"{value:.{0 if like >= 1000 else 1}f}" if like >= 100 else price(value, 5 if like >= 1 else like)


def _colour(colours: _Colours, change: str) -> Colour:
    """By the figure as it is printed, so that a zero has none."""
    rise, fall = colours
    return rise if change.startswith("+") else fall if change.startswith("-") else ""


def _trend(bars: Bars, colours: _Colours) -> Cell:
    closes = latest(bars)["close"]
    change, levels = closes[-1] / closes[0] - 1, (closes - closes.min()) / (np.ptp(closes) or 1)
    text = number(change, "+.0%")
    return Cell(text, float(change), _colour(colours, text), tuple(levels.tolist()))


def _forecast_cells(own: Columns, step: int, widest: float, colours: _Colours) -> list[Cell]:
    close, p_up = own["last_close"][step], own["p_up"][step]
    low, change, high = (float(own[name][step] / close - 1) for name in ("q10", "forecast", "q90"))
    text = number(change, "+.2%")
    ends = "-".join(_short_price(own[name][step], close) for name in ("q10", "q90"))
    drawn = tuple(round(min(max(each / widest, -1), 1), 3) for each in (low, change, high))
    colour = _colour(colours, text)
    return [Cell(text, change, colour), Cell(ends, high - low, colour, drawn), Cell(number(p_up, ".0%"), float(p_up))]


def _share(marks: np.ndarray, drawn: tuple[float, ...] = ()) -> Cell:
    marks = marks[~np.isnan(marks)]
    return Cell(f"{marks.sum():.0f}/{len(marks)}", float(marks.mean()), "", drawn) if len(marks) else Cell(MISSING)


def _recent_cells(own: Columns | None) -> list[Cell]:
    if not own:
        return [Cell(MISSING)] * 2
    sides = (own["actual"] > own["q90"]).astype(int) - (own["actual"] < own["q10"])
    return [_share(own["coverage80"], tuple(sides.tolist())), _share(own["direction"])]


def _recent(run: Run) -> tuple[str, dict[str, Columns]]:
    """Each stock's latest outcomes, and their source: the journal once it has any, and until then the backtest."""
    for source, table in (("live", live.settled(run)), ("test", run.predictions)):
        if len(own := live.next_bar(table, run)):
            own = own.sort_values("as_of", kind="stable").groupby("symbol").tail(RECENT).reset_index(drop=True)
            return source, by_symbol(own.join(outcomes(own)))
    return "", {}


@dataclass(frozen=True)
class _List:
    run: Run
    outlook: Outlook
    say: Phrases
    # The model's lines at the horizons shown, for the stocks that are current.
    table: pd.DataFrame

    def _group(self, horizon: int, lines: pd.DataFrame) -> str:
        step = self.say("list_day" if self.run.stocks[0].frequency == "daily" else "list_bar", step=horizon)
        dates = when(lines["target_date"].iloc[0]) * (lines["target_date"].nunique() == 1)
        return (f"{step}: {dates[5:]}" if dates else step) + "*" * bool(dates and lines["date_is_estimate"].any())

    def columns(self, source: str) -> list[Column]:
        say = self.say
        found = [Column("stock", say("stock")), Column("close", say("close"))]
        found.append(Column("trend", say("list_trend"), is_page_only=True))
        for horizon, lines in self.table.groupby("horizon"):
            group = self._group(horizon, lines)
            found += [Column("change", say("change"), group), Column("range", say("range80"), group)]
            found.append(Column("p_up", say("list_p_up"), group, horizon > 1))
        if source:
            group = say(f"list_{source}")
            found += [Column("held", say("list_held"), group), Column("hits", say("direction"), group, True)]
        return found

    def rows(self, source: str, recent: dict[str, Columns]) -> list[Row]:
        ahead, forecast, rows = by_symbol(self.table), set(self.outlook.table.dropna(subset="forecast")["symbol"]), []
        reach = self.table[["q10", "q90"]].div(self.table["last_close"], axis=0).sub(1).abs().max(axis=1)
        # One scale for a column's bars, which one wild stock must not set.
        widest = (1.3 * reach.groupby(self.table["horizon"]).quantile(0.9)).clip(lower=1e-6).tolist()
        is_mixed = self.table.groupby("horizon")["target_date"].nunique().max() > 1
        # Red must not mean up in one row and down in the next.
        colours = mode(map(rise_and_fall, self.run.stocks))
        for place, bars in enumerate(self.run.stocks):
            close, note, mark = float(bars.frame["close"].to_numpy()[-1]), "", ""
            cells = [Cell(price(close), close)]
            if own := ahead.get(bars.symbol):
                cells.append(_trend(bars, colours))
                for step, limit in enumerate(widest):
                    cells += _forecast_cells(own, step, limit, colours)
                cells += _recent_cells(recent.get(bars.symbol)) if source else []
                mark = "*" * bool(is_mixed and own["date_is_estimate"].any())
            else:
                note = self.say(
                    "list_stale" if bars.symbol in forecast else "list_none", date=when(bars.frame.index[-1])
                )
            rows.append(Row(place, bars.symbol, bars.name, cells, note, mark))
        return sorted(rows, key=lambda row: (bool(row.note), row.symbol))

    def dates(self) -> list[str]:
        """Which stocks have which dates, when their markets differ."""
        groups: dict[tuple[str, ...], list[str]] = {}
        for symbol, own in by_symbol(self.table).items():
            moments = (own["as_of"][0], *own["target_date"])
            groups.setdefault(tuple(when(pd.Timestamp(moment)) for moment in moments), []).append(symbol)
        say = self.say
        return [
            say("list_dates_of", stocks=some(symbols, say), as_of=as_of, dates=say("comma").join(dates))
            for (as_of, *dates), symbols in groups.items()
            if len(groups) > 1
        ]


def watchlist(run: Run, outlook: Outlook, say: Phrases, chart: Chart | None = None) -> list[Block]:
    """With a `chart` of each stock, it is for the page."""
    table = outlook.table[(outlook.table["model"] == run.spec.models[0]) & (outlook.table["status"] == CURRENT)]
    table = table[table["horizon"].isin([1, run.spec.horizon])].astype({"horizon": int, "date_is_estimate": bool})
    stocks, (source, recent) = _List(run, outlook, say, table), _recent(run)
    notes = [say(f"list_{source}_note", count=RECENT)] if source else []
    notes += [say("list_pictures")] * bool(chart)
    texts = [say("space").join(notes), *stocks.dates(), say("estimated") * bool(table["date_is_estimate"].any())]
    block = StockList(stocks.columns(source), stocks.rows(source, recent), chart)
    return [block, *(Paragraph(text, "quiet") for text in texts if text)]
