"""CSV files that Excel opens rightly."""

import re

import pandas as pd

# A spreadsheet would run text that starts like this as a formula.
_FORMULA = re.compile(r"^(?=\s*[=+\-@]|[\t\r])")


def as_cell(text: str) -> str:
    return _FORMULA.sub("'", text)


def csv_bytes(table: pd.DataFrame) -> bytes:
    """UTF-8 with the mark that Excel needs for Chinese, ISO dates, and text that stays text."""
    texts = [name for name in table if pd.api.types.is_string_dtype(table[name])]
    safe = {name: table[name].map({text: as_cell(text) for text in table[name].dropna().unique()}) for name in texts}
    text = table.assign(**safe).rename(columns=as_cell).to_csv(index=False, float_format="%.15g", lineterminator="\n")
    return text.encode("utf-8-sig", errors="replace")
