import numpy as np
import pandas as pd

from closecall.core.spreadsheet import to_csv


def test_a_table_is_written_as_pandas_would_write_it():
    table = pd.DataFrame(
        {
            "text": ["茅台", 'a,"b"\nc', None, ""],
            "float": [0.1 + 0.2, 100.0, np.nan, -np.inf],
            "far": [123456789012.0, 1.5e-9, 0.0, -2e20],
            "whole": pd.array([1, None, -3, 4], "Int64"),
            "flag": [True, False, True, True],
            "day": pd.to_datetime(["2024-01-02", None, "2024-01-03", "2024-01-02"]),
            "moment": pd.to_datetime(["2024-01-02 00:00", "2024-01-02 09:35", None, None]),
        }
    )
    for part in (table, table[1:], table[:0]):
        assert to_csv(part) == part.to_csv(index=False, float_format="%.15g", lineterminator="\n").encode("utf-8-sig")


def test_numbers_keep_15_digits():
    rng = np.random.default_rng(0)
    values = rng.normal(size=5000) * 10.0 ** rng.integers(-12, 18, 5000)
    cells = to_csv(pd.DataFrame({"x": values})).decode().splitlines()[1:]
    np.testing.assert_allclose(np.array(cells, float), values, rtol=1e-14)
    assert max(len(cell.partition("e")[0].replace(".", "").strip("-0")) for cell in cells) == 15


def test_text_that_would_run_as_a_formula_stays_text():
    table = pd.DataFrame({"=name": ["=1+1", -2, "-x,y"]})
    assert to_csv(table).decode("utf-8-sig") == "'=name\n'=1+1\n-2\n\"'-x,y\"\n"
