"""How much of the bars each outside factor covers."""

import numpy as np
import pandas as pd

from closecall.data.bars import Bars
from closecall.data.factors.factor import Factor
from closecall.features.factors import list_columns


def tabulate_factors(stocks: list[Bars]) -> pd.DataFrame:
    """Return each factor's dates and lag, the share of the bars that have a value, and whether a last bar has."""
    factors = stocks[0].factors
    columns = [list_columns(factor) for factor in factors]
    names, starts = [name for own in columns for name in own], np.cumsum([0, *map(len, columns)])[:-1]
    covered, current = np.zeros(len(factors)), np.zeros(len(factors), bool)
    for bars in stocks if factors else ():
        filled = np.logical_or.reduceat(bars.frame[names].notna().to_numpy(), starts, axis=1)
        covered, current = covered + filled.sum(axis=0), current | filled[-1]
    rows = [
        (one.name, one.source, one.kind, len(one.symbols), len(one.values), *_find_span(one), one.dating, one.lag)
        for one in factors
    ]
    headers = ["factor", "source", "kind", "stocks", "values", "first", "last", "dated_by", "lag_days"]
    table = pd.DataFrame(rows, columns=headers)
    return table.assign(coverage=covered / sum(len(bars.frame) for bars in stocks), current=current)


def _find_span(factor: Factor) -> tuple[pd.Timestamp, pd.Timestamp]:
    dates = pd.DatetimeIndex(factor.period).normalize()
    return dates.min(), dates.max()
