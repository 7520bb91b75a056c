"""Months, quarters and years as statisticians label them: 2022年10月份, 2023Q1, 2023年第1-3季度, Jan-20."""

import re
import unicodedata

import numpy as np
import pyarrow as pa

from closecall.data.grid import factorize_texts
from closecall.data.parsing.dates import MONTHS

_YEAR = r"(?:fy)?(?P<year>(?:19|20)\d\d)"
_MONTH_NAME = rf"(?P<name>{'|'.join(MONTHS)})[a-z]*"
# Each label's length in months. `n` counts such periods within the year.
_LABELS = [
    (months, re.compile(pattern))
    for months, pattern in (
        (1, rf"{_YEAR}(?:[-/m_]|-m|年(?:1-)?)(?P<n>\d\d?)月?份?"),
        (1, rf"{_YEAR}\.?(?P<n>\d\d)"),
        (1, rf"(?P<n>\d\d?)[-/.]{_YEAR}"),
        (1, rf"{_MONTH_NAME}[-/.,']?(?P<year>\d\d|\d{{4}})"),
        (1, rf"{_YEAR}[-/.]?{_MONTH_NAME}"),
        (3, rf"{_YEAR}[-/._:年]?q(?P<n>[1-4])"),
        (3, rf"q(?P<n>[1-4])[-/.]?{_YEAR}"),
        (3, r"(?P<n>[1-4])q(?P<year>\d\d|\d{4})"),
        (3, rf"{_YEAR}年?[第前]?(?:1[-~至])?(?P<n>[1-4])季[度报]?"),
        (6, rf"{_YEAR}-?[hs](?P<n>[12])"),
        (12, rf"{_YEAR}(?:年|年度|年?年报)?"),
    )
]
_WORDS = {
    "上半年": "h1",
    "下半年": "h2",
    "半年报": "h1",
    "中报": "h1",
    "年h": "h",
    "一": "1",
    "二": "2",
    "三": "3",
    "四": "4",
}


def parse_label(cell: str) -> tuple[int, int]:
    """Return the last month of a period, counted from January 1970, and its length in months: 0 for no label."""
    text = re.sub(r"""[\s'"=]|\.0$""", "", unicodedata.normalize("NFKC", cell[:40]).lower())
    for word, short in _WORDS.items():
        text = text.replace(word, short)
    for months, pattern in _LABELS:
        if match := pattern.fullmatch(text):
            parts = match.groupdict()
            year, count = int(parts["year"]), int(parts.get("n", 1))
            if "name" in parts:
                count = MONTHS.index(parts["name"]) + 1
            if 1 <= count * months <= 12:
                since_1970 = year - 1970 if year > 100 else (year - 70) % 100
                return since_1970 * 12 + count * months - 1, months
    return 0, 0


def parse_labels(column: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    spellings, positions = factorize_texts(column)
    cells = spellings.to_pylist()
    if not any(parse_label(cell)[1] for cell in cells[:60] + cells[-20:]):
        return np.zeros(len(column), int), np.zeros(len(column), int)
    if any(re.fullmatch(r"\d{4}\.0[1-9]", cell) for cell in cells):
        # Among 2020.09 and 2020.11, a spreadsheet has shortened October to 2020.1.
        cells = [re.sub(r"^(\d{4}\.1)$", r"\g<1>0", cell) for cell in cells]
    last, length = np.array([parse_label(cell) for cell in cells]).T
    months = last[length == 1]
    if len(set(months // 12)) > 2 and set(months % 12) == {0, 1, 2, 3}:
        # Years of four "months" each are years of quarters.
        last, length = np.where(length == 1, last + last % 12 * 2 + 2, last), np.where(length == 1, 3, length)
    return last[positions], length[positions]
