"""The parts of a run's result."""

from typing import Any

import pandas as pd

from closecall.evaluation.metrics import WORSE
from closecall.forecasters.registry import NAIVE
from closecall.jobs.outlook import STALE
from closecall.jobs.result import Outlook, Run
from closecall.report import charts, factors, networks, reading, trading
from closecall.report.blocks import MISSING, Block, Chart, Paragraph, Table, label, number, price, when
from closecall.report.phrases import Phrases
from closecall.report.record import mean_skills, record_charts
from closecall.report.tiles import key_numbers
from closecall.report.verdict import evidence, headline

_FEWEST_FRESH = 60


def _range(line: Any, low: str, high: str) -> str:
    return " - ".join(price(getattr(line, name), line.last_close) for name in (low, high))


def next_closes(run: Run, outlook: Outlook, say: Phrases) -> list[Block]:
    table, many = outlook.table[outlook.table["model"] == run.spec.models[0]], len(run.stocks) > 1
    labels = {bars.symbol: label(bars) for bars in run.stocks}
    if many:
        table = table[table["horizon"].isin([1, run.spec.horizon])]
    rows = [
        [labels[line.symbol] + f" ({say('stale')})" * (line.status == STALE)] * many
        + [
            when(line.target_date) + "*" * line.date_is_estimate,
            price(line.forecast, line.last_close),
            number(line.forecast / line.last_close - 1, "+.2%"),
            _range(line, "q10", "q90"),
        ]
        + [_range(line, "q025", "q975")] * (not many)
        + [f"{line.p_up:.0%}"]
        for line in table.itertuples()
    ]
    headers = ["stock"] * many + ["date", "forecast", "change", "range80"] + ["range95"] * (not many) + ["p_up"]
    blocks: list[Block] = [Table([say(header) for header in headers], rows, {0})]
    if table["date_is_estimate"].any():
        blocks.append(Paragraph(say("estimated"), "quiet"))
    if short := sorted(set(labels) - set(table["symbol"])):
        blocks.append(Paragraph(say("too_short", stocks=say("comma").join(short)), "quiet"))
    return blocks


def key_columns(scores: pd.DataFrame) -> dict[str, str]:
    """The columns that tell the lines apart, by header."""
    keys = {"stock": "symbol", "model": "model", "horizon": "horizon"}
    return {header: column for header, column in keys.items() if column == "model" or scores[column].nunique() > 1}


def verdict_cells(line: Any, baseline: str, say: Phrases) -> list[str]:
    """The p-value that a line's verdict rests on, and the verdict."""
    if line.model == baseline:
        return [MISSING, say("baseline")]
    return [f"{line.p_worse if line.verdict == WORSE else line.p_value:.3f}", say(line.verdict)]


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


def verdict(run: Run, say: Phrases) -> list[Block]:
    # Once a loaded model has a record of its own on these bars, that speaks before the one saved with it.
    is_fresh = not (run.outlook and run.spec.load) or run.metrics["n"].max() >= _FEWEST_FRESH
    record = run.metrics if is_fresh or not run.outlook else run.outlook.record
    tested = [name for name in record["model"].unique() if name != NAIVE] or [NAIVE]
    blocks: list[Block] = [headline(record, say), evidence(record, tested[0] if len(tested) == 1 else None, say)]
    if run.outlook and run.spec.load:
        symbols, seen = record["symbol"].unique(), when(pd.Timestamp(run.outlook.model.forecasters[0].seen_until))
        stocks = symbols[0] if len(symbols) == 1 else say("stocks", count=len(symbols))
        blocks.append(
            Paragraph(say("loaded_fresh", seen=seen) if is_fresh else say("loaded", stocks=stocks, seen=seen))
        )
    return blocks + factors.effect(run.factor_effects, say)


def summary(run: Run, say: Phrases) -> list[Block]:
    """What a person can read in ten seconds."""
    main = next_closes(run, run.outlook, say) if run.outlook else scores(run.metrics, say)
    traded = [] if run.outlook else trading.backtest_brief(run.backtest, say)
    read = [reading.one_line(run.stocks, say), *factors.one_line(run.stocks, say)]
    return [reading.title(run.stocks, say), *main, *verdict(run, say), *traded, *read]


def page_sections(run: Run, say: Phrases) -> list[list[Block]]:
    """The report, which leads with the verdict."""
    table = run.outlook.table if run.outlook else run.predictions.iloc[:0]
    ahead = dict(iter(table[table["model"] == run.spec.models[0]].groupby("symbol")))
    candles = [charts.candles(bars, ahead.get(bars.symbol), say) for bars in run.stocks]
    latest: list[Block] = [Chart(say("chart_fan" if run.outlook else "chart_candles"), candles, 340, "candles")]
    record: list[list[Block]] = []
    if len(run.metrics):
        versus, skill, coverage = record_charts(run, say)
        skill += [Paragraph(say("scores"), "heading"), *scores(run.metrics, say), *price_errors(run.metrics, say)]
        record = [versus, skill, coverage]
    return [
        verdict(run, say) + key_numbers(run, say),
        latest + (next_closes(run, run.outlook, say) if run.outlook else []),
        *record,
        networks.loss_curves(run.history, say) + networks.weight_charts([run], say),
        trading.backtest_blocks(run.backtest, run.stocks, say, list(mean_skills(run.metrics).index)),
        [Paragraph(say("data"), "heading"), *reading.in_full(run.stocks, say), *factors.in_full(run.stocks, say)],
    ]
