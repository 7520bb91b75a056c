"""Variants side by side: mean ± deviation, and the paired test."""

import math
from typing import Any

import pandas as pd

from closecall.core.spreadsheet import csv_bytes
from closecall.jobs.variants import Experiment
from closecall.report.blocks import MISSING, Block, Paragraph, Table, number
from closecall.report.phrases import Phrases
from closecall.report.sections import key_columns, verdict_cells

VARIANT_FILES = ("variants.csv", "runs.csv")


def _forms(table: pd.DataFrame) -> dict[str, str]:
    """One number of decimals down each column: four digits for the smallest error."""
    smallest = table["mae"].where(table["mae"] > 0).min()
    errors = f",.{max(3 - math.floor(math.log10(smallest)), 0) if smallest > 0 else 2}f"
    return {"rmse": errors, "mae": errors, "skill": ".2%", "direction": ".1%"}


def _spread(line: Any, name: str, form: str) -> str:
    deviation = number(getattr(line, f"{name}_sd"), form)
    return number(getattr(line, name), form) + f" ± {deviation}" * (deviation != MISSING)


def blocks(run: Experiment, say: Phrases) -> list[Block]:
    notes: list[Block] = [] if run.spec.predictions is None else [Paragraph(say("variants_outside"), "quiet")]
    if (table := run.variants).empty:
        return notes
    keys, forms = key_columns(table), _forms(table)
    rows = [
        [*(str(getattr(line, column)) for column in keys.values()), str(line.runs)]
        + [_spread(line, name, form) for name, form in forms.items()]
        + verdict_cells(line, line.baseline, say)
        for line in table.sort_values(["symbol", "horizon"], kind="stable").itertuples()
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
        *notes,
    ]


def files(run: Experiment) -> dict[str, bytes]:
    return {} if run.variants.empty else dict(zip(VARIANT_FILES, map(csv_bytes, (run.variants, run.runs)), strict=True))
