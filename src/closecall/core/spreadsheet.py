"""CSV files that Excel opens rightly."""

import codecs
import io
import re
from collections.abc import Callable, Iterable, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

# A spreadsheet would run text that starts like this as a formula.
_FORMULA = re.compile(r"^(?=\s*[=+\-@]|[\t\r])")
# All that a spreadsheet keeps, and few enough that 0.1 + 0.2 shows as 0.3.
_DIGITS = 15
_POWERS = np.array([float(10**power) for power in range(23)])
_TEXT = pa.large_string()
# Lines spelled at a time. Their cells take several times the room of the file.
_PART = 20_000


def escape_formula(text: str) -> str:
    return _FORMULA.sub("'", text)


def quote(text: str) -> str:
    text = text.encode(errors="replace").decode()
    return '"{}"'.format(text.replace('"', '""')) if re.search(r'[",\r\n]', text) else text


def _escape(text: str) -> str:
    return quote(escape_formula(text))


def to_csv(table: pd.DataFrame) -> bytes:
    """UTF-8 with the mark that Excel needs for Chinese, ISO dates, and text that stays text."""
    parts = (table.iloc[start : start + _PART] for start in range(0, len(table), _PART))
    return join_cells(
        [_escape(name) for name in table], ([format_cells(column) for _, column in part.items()] for part in parts)
    )


def format_cells(column: pd.Series, spell: Callable[[str], str] = _escape) -> pa.Array:
    """A column as the text of its cells. Whatever is not a float repeats, so each value is spelled once."""
    if pd.api.types.is_float_dtype(column):
        return _format_numbers(column.to_numpy(float, na_value=np.nan))
    positions, values = pd.factorize(column)
    texts = (
        values.astype(str)
        if values.dtype.kind in "Mm"
        else [spell(v) if isinstance(v, str) else str(v) for v in values]
    )
    return pa.array(list(texts), _TEXT).take(pa.array(positions, mask=positions < 0))


def join_cells(headers: Sequence[str], parts: Iterable[Sequence[pa.Array]]) -> bytes:
    """A file, from the columns of cells of each of its parts."""
    # Joining a list would hold the file twice.
    file = io.BytesIO()
    file.write(codecs.BOM_UTF8 + ",".join(headers).encode() + b"\n")
    file.writelines(_join_rows(columns) for columns in parts if columns and len(columns[0]))
    return file.getvalue()


def _join_rows(columns: Sequence[pa.Array]) -> bytes:
    comma, newline, nothing = (pa.scalar(text, _TEXT) for text in (",", "\n", ""))
    last = pc.binary_join_element_wise(columns[-1], newline, nothing, null_handling="replace")
    lines = pc.binary_join_element_wise(*columns[:-1], last, comma, null_handling="replace")
    return lines.buffers()[2][: pc.sum(pc.binary_length(lines)).as_py()].to_pybytes()


def _format_numbers(values: np.ndarray) -> pa.Array:
    """Arrow writes the shortest text for a float, so each is first rounded to the nearest short one."""
    size = np.abs(values)
    # Outside these, Arrow would write a whole number with an exponent, or the power of ten would not be exact.
    usual = (size >= 1e-6) & (size < 1e9)
    scale = _POWERS[_DIGITS - 1 - np.floor(np.log10(np.where(usual, size, 1))).astype(int)]
    cells = pa.array(np.rint(np.where(usual, values, 0) * scale) / scale, mask=np.isnan(values)).cast(_TEXT)
    if (others := ~usual & (size > 0)).any():
        spelled = pa.array([f"{value:.{_DIGITS}g}" for value in values[others].tolist()], _TEXT)
        cells = pc.replace_with_mask(cells, pa.array(others), spelled)
    return cells
