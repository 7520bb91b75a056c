"""Numbers as people and vendors write them: 1,234.5, 1.234,5, $12, 3%, 1.2M, 3万."""

from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from closecall.data.grid import Grid, is_text, to_mask

DecimalMark = Literal[".", ","]
NOT_A_NUMBER = "is not a number. Correct the cell, or leave it empty."

_MISSING = r"(?i)^(|[-–—.?/]+|null|none|nan|nat|n\.?a\.?|<na>|#?n/a|#[a-z/0]+[!?]|\\n|停牌)$"
_DECORATION = r"""^=|[\s\pZ"'’$¥€£%元股手]|(?i:hk|us|cn)[$¥]|(?i:hkd|usd|cny|rmb|eur)|港元|美元"""
_EXPONENTS = {"万亿": 12, "萬億": 12, "千万": 7, "百万": 6, "亿": 8, "億": 8, "万": 4, "萬": 4, "千": 3}
_EXPONENTS |= {"K": 3, "k": 3, "M": 6, "m": 6, "B": 9, "b": 9, "T": 12}
# Groups of two are India's.
_NUMBER = r"^[-+]?((\d+|[1-9]\d{0,2}(GROUP\d{2,3})*GROUP\d{3})(MARK\d*)?|MARK\d+)([eE][-+]?\d+)?$"
# A mark that cannot be one that groups thousands.
_SURELY_DECIMAL = r"MARK(\d{1,2}|\d{4,})(\D*$|[eE])|(^|[^\d.,])(0|\d{4,})MARK\d|GROUP\d{3}(MARK|GROUP)\d"


def cast_numbers(column: pa.Array) -> np.ndarray | None:
    """Return a column of ordinary numbers, or None if it needs more work."""
    try:
        if is_text(column):
            # A failed cast costs time for every bad cell, so a few cells go first.
            column.slice(0, 8).cast(pa.float64())
        elif pa.types.is_float32(column.type):
            column = column.cast(pa.string())  # 10.1, and not 10.100000381.
        return column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return None


def detect_decimal_mark(grid: Grid, prices: list[int], others: list[int]) -> DecimalMark:
    """Return the file's decimal mark, from the prices or, failing them, from its other numbers."""
    # The text's bytes are searched first, which is far quicker than searching cell by cell.
    texts = [at for at in prices if is_text(grid.columns[at]) and b"," in bytes(grid.columns[at].buffers()[2] or b"")]
    commas = {at: found for at in texts if (found := to_mask(pc.match_substring(grid.columns[at], ","))).any()}
    if not commas:
        if grid.separator == ";":
            _check_points(grid, prices[0])
        return "."
    for at in texts + [at for at in others if is_text(grid.columns[at])]:
        point, comma = (to_mask(_match(grid.columns[at], _SURELY_DECIMAL, mark)).sum() for mark in ".,")
        if point or comma:
            return "." if point >= comma else ","
    if grid.separator == ",":
        return "."
    at, found = next(iter(commas.items()))
    raise grid.cell_error(
        at, found.argmax(), "could have a decimal comma or a thousands comma. Save the prices with a decimal point."
    )


def _check_points(grid: Grid, at: int) -> None:
    """Where semicolons are used, points group thousands, and 1.001 beside 999 may well be a thousand and one."""
    grouped, hundreds = (
        to_mask(pc.match_substring_regex(grid.columns[at], pattern)) for pattern in (r"^[1-9]\.\d{3}$", r"^[1-9]\d\d$")
    )
    if hundreds.any():
        grid.refuse(at, grouped, "could have a decimal point or a thousands point. Save it without thousands marks.")


def parse_numbers(column: pa.Array, mark: DecimalMark) -> tuple[np.ndarray, np.ndarray]:
    """Return the values, NaN where there is none, and which cells hold something that is not a number."""
    if not is_text(column) or mark == ".":
        values = cast_numbers(column)
        if values is not None:
            return values, np.zeros(len(column), bool)
        if not is_text(column):
            return np.full(len(column), np.nan), to_mask(column.is_valid())
        if (values := cast_numbers(pc.ascii_trim(column, " $%"))) is not None:
            return values, np.zeros(len(column), bool)
    text, valid = column, _match(column, _NUMBER, mark)
    missing = to_mask(column.is_null())
    odd = ~to_mask(valid) & ~missing
    if odd.any():
        tidied = _tidy(column.filter(odd))
        text = pc.replace_with_mask(column, pa.array(odd), tidied)
        valid = pc.replace_with_mask(valid, pa.array(odd), _match(tidied, _NUMBER, mark))
        missing[odd] = to_mask(pc.match_substring_regex(tidied, _MISSING))
    text = pc.replace_substring(pc.if_else(valid, text, None), "," if mark == "." else ".", "")
    if mark == ",":
        text = pc.replace_substring(text, ",", ".")
    return text.cast(pa.float64()).to_numpy(zero_copy_only=False), ~to_mask(valid) & ~missing


def _match(column: pa.Array, pattern: str, mark: str) -> pa.Array:
    group = "," if mark == "." else "."
    return pc.match_substring_regex(column, pattern.replace("MARK", f"[{mark}]").replace("GROUP", f"[{group}]"))


def _tidy(column: pa.Array) -> pa.Array:
    if not pc.all(pc.string_is_ascii(column)).as_py():
        column = pc.replace_substring(pc.utf8_normalize(column, "NFKC"), "−", "-")
    column = pc.replace_substring_regex(column, _DECORATION, "")
    for suffix, exponent in _EXPONENTS.items():
        if pc.any(pc.ends_with(column, suffix)).as_py():
            column = pc.replace_substring_regex(column, rf"(\d){suffix}$", rf"\1e{exponent}")
    if pc.any(pc.match_substring_regex(column, r"(?i)^\(|-$|^(true|false|是|否)$")).as_py():
        # Accountants' negatives, and yes or no.
        for pattern, replacement in (
            (r"^\((\d.*)\)$|^(\d.*)-$", r"-\1\2"),
            ("(?i)^(true|是)$", "1"),
            ("(?i)^(false|否)$", "0"),
        ):
            column = pc.replace_substring_regex(column, pattern, replacement)
    return column
