"""The parts of a run's result."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from closecall.evaluation.list_metrics import fewest_dates
from closecall.evaluation.metrics import BETTER, WORSE
from closecall.forecasters.registry import NAIVE
from closecall.jobs.outlook import STALE
from closecall.jobs.result import Outlook, Run
from closecall.report import charts, factors, list_verdict, live, networks, notices, reading, trading
from closecall.report.blocks import Block, Chart, Paragraph, Table, number, price, when
from closecall.report.candles import candles
from closecall.report.phrases import Phrases
from closecall.report.record import mean_skills, record_charts
from closecall.report.tiles import key_numbers
from closecall.report.verdict import evidence, headline, verdict_cells
from closecall.report.watchlist import watchlist

_FEWEST_FRESH = 60
# A longer table of each stock's scores is for the page and metrics.csv.
_MOST_SCORES = 30


def _range(line: Any, low: str, high: str) -> str:
    return " - ".join(price(getattr(line, name), line.last_close) for name in (low, high))


def _next_closes(run: Run, outlook: Outlook, say: Phrases) -> list[Block]:
    """Of one stock."""
    table = outlook.table[outlook.table["model"] == run.spec.models[0]]
    rows = [
        [
            when(line.target_date) + "*" * bool(line.date_is_estimate),
            price(line.forecast, line.last_close),
            number(line.forecast / line.last_close - 1, "+.2%"),
            _range(line, "q10", "q90"),
            _range(line, "q025", "q975"),
            f"{line.p_up:.0%}",
        ]
        for line in table.itertuples()
    ]
    headers = [say(header) for header in ("date", "forecast", "change", "range80", "range95", "p_up")]
    estimated = [Paragraph(say("estimated"), "quiet")] * bool(table["date_is_estimate"].any())
    return [Table(headers, rows, {0}), *estimated]


def key_columns(scores: pd.DataFrame) -> dict[str, str]:
    """The columns that tell the lines apart, by header."""
    keys = {"stock": "symbol", "model": "model", "horizon": "horizon"}
    return {header: column for header, column in keys.items() if column == "model" or scores[column].nunique() > 1}


def _best_first(metrics: pd.DataFrame) -> pd.DataFrame:
    return metrics.sort_values(["symbol", "horizon", "skill"], ascending=[True, True, False])


def price_errors(metrics: pd.DataFrame, say: Phrases) -> list[Block]:
    """The measures that papers quote."""
    keys, ordered = key_columns(metrics), _best_first(metrics)
    rows = [
        [str(getattr(line, column)) for column in keys.values()]
        + [_significant(value) for value in (line.mse, line.rmse, line.mae)]
        + [number(line.mape, ".3%"), number(line.r2, ".4f")]
        for line in ordered.itertuples()
    ]
    table = Table([*map(say, keys), "MSE", "RMSE", "MAE", "MAPE", "R²"], rows, set(range(len(keys))))
    return [Paragraph(say("price_errors"), "heading"), table, Paragraph(say("price_errors_note"), "quiet")]


def _significant(value: float) -> str:
    return number(value, ",.1f" if value >= 1000 else "#.5g")


def scores(metrics: pd.DataFrame, say: Phrases) -> list[Block]:
    keys, ordered = key_columns(metrics), _best_first(metrics)
    rows = [
        [str(getattr(line, column)) for column in keys.values()]
        + [
            price(line.rmse or 1e-9),
            number(line.skill, "+.2%"),
            number(line.direction, ".0%"),
            number(line.coverage80, ".0%"),
        ]
        + verdict_cells(line, NAIVE, say)
        for line in ordered.itertuples()
    ]
    headers = [*map(say, keys), "RMSE", say("skill"), say("direction"), say("held"), "p", say("verdict")]
    return [Table(headers, rows, {*range(len(keys)), len(headers) - 1}), Paragraph(say("legend"), "quiet")]


@dataclass(frozen=True)
class _Standing:
    """The scores that speak for a run's models."""

    by_stock: pd.DataFrame
    # Empty for one stock, and for a model that was saved without it.
    whole: pd.DataFrame
    is_saved: bool = False


def _standing(run: Run) -> _Standing:
    own = _Standing(run.metrics, run.list_metrics)
    if not (run.outlook and run.spec.load):
        return own
    # Once a loaded model has a record of its own on these bars, that speaks before the one saved with it.
    is_fresh = run.metrics["n"].max() >= _FEWEST_FRESH
    if is_fresh and all(line.dates >= fewest_dates(line.horizon) for line in own.whole.itertuples()):
        return own
    return _Standing(run.outlook.record, run.outlook.list_record, is_saved=True)


def _verdict(run: Run, standing: _Standing, say: Phrases) -> list[Block]:
    record, whole, notes = standing.by_stock, standing.whole, []
    tested = record[record["model"] != NAIVE]
    if whole.empty:
        models = list(tested["model"].unique()) or [NAIVE]
        lead, grounds = headline(record, say), evidence(record, models[0] if len(models) == 1 else None, say)
    else:
        lead, grounds = list_verdict.headline(whole, say), list_verdict.evidence(whole, say)
        better, worse = (int((tested["verdict"] == each).sum()) for each in (BETTER, WORSE))
        notes += [say("list_by_stock", better=better, worse=worse, total=len(tested))] * bool(better or worse)
    if run.outlook and run.spec.load:
        symbols = record["symbol"].unique()
        stocks = symbols[0] if len(symbols) == 1 else say("stocks", count=len(symbols))
        notes.append(say("loaded", stocks=stocks) if standing.is_saved else say("loaded_fresh"))
        notes += [say("list_unsaved")] * (whole.empty and len(symbols) > 1)
    return [lead, Paragraph(say("space").join([grounds.text, *notes])), *factors.effect(run.factor_effects, say)]


def verdict(run: Run, say: Phrases) -> list[Block]:
    return _verdict(run, _standing(run), say)


def _list_scores(whole: pd.DataFrame, say: Phrases, known: str = "") -> list[Block]:
    return [list_verdict.table(whole, say, known), Paragraph(say("list_legend"), "quiet")]


def _forecast_summary(run: Run, outlook: Outlook, say: Phrases) -> list[Block]:
    judged = verdict(run, say)
    if len(run.stocks) > 1:
        blocks = [*judged, *watchlist(run, outlook, say)]
    else:
        blocks = [*_next_closes(run, outlook, say), *judged]
    # The warnings come last, which is what stays on the screen after a long list.
    blocks += live.live_record(run, say, in_full=False)
    return [*blocks, *notices.skipped_files(outlook.skipped, say), *notices.before_trusting(run, outlook, say)]


def _compare_summary(run: Run, say: Phrases) -> list[Block]:
    standing = _standing(run)
    judged, traded = _verdict(run, standing, say), trading.backtest_brief(run.backtest, say)
    if standing.whole.empty:
        return [*scores(run.metrics, say), *judged, *traded]
    each = scores(run.metrics, say) if len(run.metrics) <= _MOST_SCORES else [Paragraph(say("list_in_csv"), "quiet")]
    return [*judged, *_list_scores(standing.whole, say), *each, *traded]


def summary(run: Run, say: Phrases) -> list[Block]:
    """What a person can read in ten seconds."""
    main = _forecast_summary(run, run.outlook, say) if run.outlook else _compare_summary(run, say)
    return [
        reading.title(run.stocks, say),
        *main,
        reading.one_line(run.stocks, say),
        *factors.one_line(run.stocks, say),
    ]


def _latest(run: Run, say: Phrases) -> list[Block]:
    """The candles, with the forecasts if there are any."""
    if not (outlook := run.outlook):
        return [Chart(say("chart_candles"), [candles(bars, None, None, say) for bars in run.stocks], 340, "candles")]
    # A stale stock's fan would be over dates that have passed.
    table = outlook.table[(outlook.table["model"] == run.spec.models[0]) & (outlook.table["status"] != STALE)]
    ahead, issued = charts.by_symbol(table), charts.by_symbol(live.next_bar(live.settled(run), run))
    figures = [candles(bars, ahead.get(bars.symbol), issued.get(bars.symbol), say) for bars in run.stocks]
    chart = Chart(say("chart_fan"), figures, 340, "candles")
    shown = watchlist(run, outlook, say, chart) if len(run.stocks) > 1 else [chart, *_next_closes(run, outlook, say)]
    return shown + notices.skipped_files(outlook.skipped, say)


def _whole_record(run: Run, standing: _Standing, say: Phrases) -> list[Block]:
    if (whole := standing.whole).empty:
        return []
    heading, order = Paragraph(say("list_heading"), "heading"), list(mean_skills(run.metrics).index)
    chart = [] if standing.is_saved else list_verdict.gain_chart(run.predictions, order, "list", say)
    return [heading, *_list_scores(whole, say, run.spec.models[0] if run.outlook else ""), *chart]


def _each_stock(run: Run, standing: _Standing, say: Phrases) -> list[list[Block]]:
    """The charts of the test, and its tables."""
    if run.metrics.empty:
        return []
    if not run.outlook or len(run.stocks) == 1:
        tables = [Paragraph(say("scores"), "heading"), *scores(run.metrics, say), *price_errors(run.metrics, say)]
    elif standing.is_saved:
        # A few dates since the model was saved say nothing of each stock, and would pass for the live record.
        return []
    else:
        heading, own = Paragraph(say("list_each_stock"), "heading"), live.next_bar(run.metrics, run)
        tables = [heading, *scores(own, say), Paragraph(say("list_in_csv"), "quiet")]
    if _is_evening(run):
        return [tables, trading.backtest_brief(run.backtest, say)]
    versus, skill, coverage = record_charts(run, say)
    return [versus, skill + tables, coverage]


def _is_evening(run: Run) -> bool:
    """A saved model's page for a list is made every day, so it goes without each stock's charts of the test."""
    return bool(run.spec.load) and len(run.stocks) > 1


def page_sections(run: Run, say: Phrases) -> list[list[Block]]:
    """The report, which leads with the verdict."""
    standing, order = _standing(run), list(mean_skills(run.metrics).index)
    is_list = len(standing.whole) and len(run.stocks) > 1
    lead = _verdict(run, standing, say) + (
        list_verdict.tiles(standing.whole, say) if is_list else key_numbers(run, say)
    )
    return [
        lead + (notices.before_trusting(run, run.outlook, say) if run.outlook else []),
        _latest(run, say),
        live.live_record(run, say, in_full=True),
        _whole_record(run, standing, say),
        *_each_stock(run, standing, say),
        networks.loss_curves(run.history, say) + networks.weight_charts([run], say),
        [] if _is_evening(run) else trading.backtest_blocks(run.backtest, run.stocks, say, order),
        [Paragraph(say("data"), "heading"), *reading.in_full(run.stocks, say), *factors.in_full(run.stocks, say)],
    ]
