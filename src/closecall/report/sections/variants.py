"""Variants side by side: mean ± deviation, and the paired test."""

import math
from typing import Any

import pandas as pd

from closecall.report.blocks import MISSING, Block, Paragraph, Table, format_number
from closecall.report.phrases import Phrases
from closecall.report.sections.scores import choose_keys, format_verdict


def _choose_formats(table: pd.DataFrame) -> dict[str, str]:
    """Keep one number of decimals down each column: four digits for the smallest error."""
    smallest = table["mae"].where(table["mae"] > 0).min()
    errors = f",.{max(3 - math.floor(math.log10(smallest)), 0) if smallest > 0 else 2}f"
    return {"rmse": errors, "mae": errors, "skill": ".2%", "direction": ".1%"}


def _format_spread(row: Any, name: str, form: str) -> str:
    deviation = format_number(getattr(row, f"{name}_sd"), form)
    mean = format_number(getattr(row, name), form)
    return mean if deviation == MISSING else f"{mean} ± {deviation}"


def describe_variants(table: pd.DataFrame, say: Phrases) -> list[Block]:
    if table.empty:
        return []
    keys, forms = choose_keys(table), _choose_formats(table)
    rows = [
        [*(str(getattr(row, column)) for column in keys.values()), str(row.runs)]
        + [_format_spread(row, name, form) for name, form in forms.items()]
        + format_verdict(row, row.baseline, say)
        for row in table.sort_values(["symbol", "horizon"], kind="stable").itertuples()
    ]
    headers = [
        *map(say, keys),
        say("variants_runs"),
        "RMSE",
        "MAE",
        say("skill"),
        say("direction"),
        "p",
        say("verdict"),
    ]
    baseline = table["baseline"].iloc[0]
    return [
        Paragraph(say("variants_heading", baseline=baseline), "heading"),
        Table(headers, rows, {*range(len(keys)), len(headers) - 1}),
        Paragraph(say("variants_legend", baseline=baseline), "quiet"),
    ]


def tabulate_ablation(table: pd.DataFrame, say: Phrases) -> list[Block]:
    if table.empty:
        return []
    keys, errors = choose_keys(table), _choose_formats(table)["mae"]
    columns = {
        "mse": ("MSE", ",.1f" if table["mse"].min() >= 1000 else "#.4g"),
        "rmse": ("RMSE", errors),
        "mae": ("MAE", errors),
        "mape": ("MAPE", ".3%"),
        "r2": ("R²", ".4f"),
        "direction": (say("direction"), ".1%"),
        "ic": ("IC", ".3f"),
        "pinball": (say("variants_pinball"), ".5f"),
        "skill": (say("skill"), "+.2%"),
    }
    rows = [
        [str(getattr(row, column)) for column in keys.values()]
        + [format_number(getattr(row, name), form) for name, (_, form) in columns.items()]
        + format_verdict(row, row.baseline, say)[:1]
        for row in table.sort_values(["symbol", "horizon"], kind="stable").itertuples()
    ]
    headers = [*map(say, keys), *(title for title, _ in columns.values()), "p"]
    return [
        Paragraph(say("variants_ablation"), "heading"),
        Table(headers, rows, set(range(len(keys)))),
        Paragraph(say("variants_ablation_note"), "quiet"),
    ]
