"""Tables of each stock's scores."""

from typing import Any

import pandas as pd

from closecall.evaluation.metrics import choose_p
from closecall.forecasters.registry import NAIVE
from closecall.report.blocks import MISSING, Block, Paragraph, Table, format_number, format_p, format_price
from closecall.report.phrases import Phrases


def choose_keys(scores: pd.DataFrame) -> dict[str, str]:
    """Return the columns that tell the rows apart, by header."""
    keys = {"stock": "symbol", "model": "model", "horizon": "horizon"}
    return {header: column for header, column in keys.items() if column == "model" or scores[column].nunique() > 1}


def format_verdict(row: Any, baseline: str, say: Phrases) -> list[str]:
    """Return the p-value that a row's verdict rests on, and the verdict."""
    if row.model == baseline:
        return [MISSING, say("baseline")]
    return [format_p(choose_p(row)).removeprefix("= ").replace(" ", ""), say(row.verdict)]


def _sort_best_first(metrics: pd.DataFrame) -> pd.DataFrame:
    return metrics.sort_values(["symbol", "horizon", "skill"], ascending=[True, True, False])


def tabulate_scores(metrics: pd.DataFrame, say: Phrases) -> list[Block]:
    keys = choose_keys(metrics)
    rows = [
        [str(getattr(row, column)) for column in keys.values()]
        + [format_price(row.rmse or 1e-9), format_number(row.skill, "+.2%")]
        + [format_number(share, ".0%") for share in (row.direction, row.coverage80)]
        + format_verdict(row, NAIVE, say)
        for row in _sort_best_first(metrics).itertuples()
    ]
    headers = [*map(say, keys), "RMSE", say("skill"), say("direction"), say("held"), "p", say("verdict")]
    return [Table(headers, rows, {*range(len(keys)), len(headers) - 1}), Paragraph(say("legend"), "quiet")]


def tabulate_price_errors(metrics: pd.DataFrame, say: Phrases) -> list[Block]:
    """Show the measures that papers quote."""
    keys = choose_keys(metrics)
    rows = [
        [str(getattr(row, column)) for column in keys.values()]
        + [format_number(value, ",.1f" if value >= 1000 else "#.5g") for value in (row.mse, row.rmse, row.mae)]
        + [format_number(row.mape, ".3%"), format_number(row.r2, ".4f")]
        for row in _sort_best_first(metrics).itertuples()
    ]
    table = Table([*map(say, keys), "MSE", "RMSE", "MAE", "MAPE", "R²"], rows, set(range(len(keys))))
    return [Paragraph(say("price_errors"), "heading"), table, Paragraph(say("price_errors_note"), "quiet")]
