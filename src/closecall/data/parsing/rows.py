"""What a table's rows are: whose, and which of them are only notes or totals."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from closecall.data.grid import Grid, factorize_texts, to_mask
from closecall.data.parsing.numbers import parse_numbers

NOT_A_DATE = "is not a date. Write it as YYYY-MM-DD, or delete the row."
_TOTAL = re.compile(r"([Tt]otals?|[Aa]verage|[Mm]ean|Sum|合[计計]|[总總][计計]|平均值?)[:：]?")


def find_totals(grid: Grid) -> np.ndarray:
    """Return the rows at the foot that are labelled as totals. A sum or a mean of dates can itself look like a date."""
    totals = np.zeros(len(grid.rows), bool)
    foot = grid.columns[0][-5:].to_pylist()
    totals[len(totals) - len(foot) :] = [bool(_TOTAL.fullmatch(str(cell).strip())) for cell in foot]
    return totals


def are_figures(cells: pa.Array) -> np.ndarray:
    return np.asarray(np.isfinite(parse_numbers(cells, ".")[0]) | np.isfinite(parse_numbers(cells, ",")[0]))


def are_meant_as_dates(cells: pa.Array) -> np.ndarray:
    """A damaged date has digits, or Excel's ####. A note's label has neither."""
    return to_mask(pc.match_substring_regex(cells.cast(pa.string()), r"[\d#]"))


def group_by_symbol(grid: Grid, at: int) -> dict[str, np.ndarray]:
    spellings, positions = factorize_texts(grid.columns[at])
    codes = [re.sub(r"""^(\s|'|=?")+|[\s"]+$|(?<=\d)\.0$""", "", code) for code in spellings.to_pylist()]
    named = sorted(set(codes) - {""})
    if len(named) <= 1:
        return {"".join(named): np.arange(len(grid.rows))}
    numbers = {code: number for number, code in enumerate(named)}
    groups = np.array([numbers.get(code, -1) for code in codes])[positions]
    grid.refuse(at, groups < 0, "gives no symbol, in a table of several. Fill it in.")
    return dict(zip(named, np.split(np.argsort(groups, kind="stable"), np.bincount(groups).cumsum()[:-1]), strict=True))
