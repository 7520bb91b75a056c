"""Damaged factors, members and outside forecasts are refused, or read as before everywhere but at the damage."""

import re

import numpy as np
import pandas as pd
import pytest

from closecall.data.forecasts import read_forecasts
from closecall.data.universe import read_members
from closecall.features.factors import read_factors
from tests.data.helpers import written
from tests.support.fuzzing import fuzz, spliced

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
DAYS, MONTHS = pd.bdate_range("2021-01-04", periods=30), pd.date_range("2020-01-31", periods=30, freq="ME")
VALUES = np.random.default_rng(0).normal(50, 9, 30).round(2)
CODES = [f"{600000 + at % 3}.SH" for at in range(30)]
LATER = MONTHS + pd.Timedelta(days=12)


def factors(path):
    return {
        (factor.symbols[stock] if factor.symbols else "", *row)
        for factor in read_factors([path], {})[:1]
        for stock, *row in zip(factor.stock, factor.known, factor.period, factor.values, strict=True)
    }


def members(path):
    return set(read_members(path))


def forecasts(path):
    return set(read_forecasts(path, [])[0].sort_index(axis=1).itertuples(index=False))


TABLES = {
    "daily": (factors, {"date": DAYS, "rate": VALUES}),
    "months": (factors, {"月份": [f"{day.year}年{day.month}月份" for day in MONTHS], "cpi": VALUES}),
    "quarters": (factors, {"quarter": pd.period_range("2012Q1", periods=30, freq="Q"), "gdp": VALUES}),
    "filings": (factors, {"ts_code": CODES, "ann_date": LATER.strftime("%Y%m%d"), "end_date": MONTHS, "roe": VALUES}),
    "posts": (
        factors,
        {"time": DAYS[0] + pd.to_timedelta(VALUES.cumsum(), "min").round("s"), "title": "好", "score": VALUES},
    ),
    "spells": (members, {"symbol": CODES, "start": MONTHS, "end": LATER}),
    "forecasts": (
        forecasts,
        {"model": "mine", "symbol": CODES, "as_of": MONTHS, "target_date": LATER, "forecast": VALUES},
    ),
}


@pytest.mark.parametrize("name", TABLES)
def test_fuzz_a_row(tmp_path, name):
    read, columns = TABLES[name]
    content = pd.DataFrame(columns).to_csv(index=False, lineterminator="\n").encode()
    expected, (header, *rows) = read(written(tmp_path, content)), (line.span() for line in re.finditer(rb".+", content))
    assert len(expected) == len(rows)

    def in_a_row(rng):
        found = read(written(tmp_path, spliced(rng, content, *rng.choice([rows[0], rows[-1], *rng.sample(rows, 4)]))))
        assert len(expected - found) <= 1 and len(found - expected) <= 1, sorted(found - expected)[:2]

    assert fuzz(name, 40, in_a_row)
    fuzz(name, 10, lambda rng: read(written(tmp_path, spliced(rng, content, *header))))
