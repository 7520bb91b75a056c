"""Tables in JSON, as pandas, Tushare and Alpha Vantage write them."""

import json
import re
from typing import Any

import pandas as pd

from closecall.core.errors import DataError
from closecall.data.grid import Grid
from closecall.data.parsing.columns import collect_roles
from closecall.data.parsing.headers import find_header
from closecall.data.readers.frames import read_frame

# JSON takes many times its size as Python's objects.
_MOST_CHARACTERS = 200 << 20


def is_json(text: str) -> bool:
    return bool(re.match(r'\s*(\{\s*["}]|\[\s*[\[{\]])', text[:1000]))


def _check_rows(rows: Any) -> Any:
    """In a row that lacks a value, nothing tells which."""
    if len({len(row) if isinstance(row, list) else None for row in rows}) > 1:
        raise ValueError("its rows differ in length")
    return rows


def _tabulate(found: Any) -> pd.DataFrame:
    if isinstance(found, list):
        header = find_header([[str(cell) for cell in row] for row in _check_rows(found)[:1] if isinstance(row, list)])
        return pd.DataFrame(found[header.height :], columns=header.names) if header else pd.DataFrame(found)
    if "fields" in found and "items" in found:
        return pd.DataFrame(_check_rows(found["items"]), columns=found["fields"])
    if "columns" in found and "data" in found:
        return pd.DataFrame(_check_rows(found["data"]), found.get("index"), found["columns"])
    if "data" in found:
        return _tabulate(found["data"])
    if series := next((rows for key, rows in found.items() if "Time Series" in key), None):
        symbol = next((value for key, value in found.get("Meta Data", {}).items() if key.endswith("Symbol")), None)
        return _tabulate(series).assign(**({"symbol": symbol} if symbol else {}))
    # Either the outer keys name the columns, or the inner ones do.
    inner = next(iter(found.values()))
    is_by_row = isinstance(inner, dict) and len(collect_roles(list(inner)[:100])) > len(
        collect_roles(list(found)[:100])
    )
    return pd.DataFrame.from_dict(found, orient="index" if is_by_row else "columns")


def read_json(text: str, source: str) -> Grid:
    if len(text) > _MOST_CHARACTERS:
        raise DataError(f"{source} is over the limit of {_MOST_CHARACTERS >> 20} MB for JSON. Save it as CSV.")
    try:
        is_by_line = re.match(r"\s*\{[^\n]*\}\r?\n\{", text)
        frame = _tabulate([json.loads(line) for line in text.splitlines() if line] if is_by_line else json.loads(text))
    except (AttributeError, RecursionError, StopIteration, TypeError, ValueError) as error:
        raise DataError(f"{source} is not a table in JSON; it begins {text[:120]!r}. Export it again.") from error
    return read_frame(frame, source)
