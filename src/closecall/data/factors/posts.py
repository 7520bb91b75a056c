"""Tables of posts and headlines: their text, their labels, and which of them are reposts."""

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from closecall.data.factors.labels import parse_labels
from closecall.data.factors.names import ATTENTION, SCORE, find_role
from closecall.data.factors.series import holds_posts
from closecall.data.factors.table import FactorTable, read_table
from closecall.data.grid import Grid, is_text, to_mask

TONE = "tone"
# Given the texts and their table, it returns their tones.
Score = Callable[[pa.Array, Grid], np.ndarray]
_LABEL = re.compile(r"label|标签|標籤|标注|倾向|极性|正负面", re.IGNORECASE)
_TITLE = re.compile(r"title|headline|标题|標題", re.IGNORECASE)
_MARKS = r"(?i)^\W*(转发|转载|转帖|转贴|轉發|转|re|fw|rt)\s*[:：\]】)）]|[^\p{L}\p{N}+-]"
# The same words after longer than this are someone's new opinion.
_REPOST_LIFE = np.timedelta64(3, "D")


def _holds_words(cells: pa.Array) -> bool:
    sample = cells.drop_null()[:200]
    return is_text(cells) and 2 * to_mask(pc.match_substring_regex(sample, r"\p{L}{2}")).sum() > len(sample)


def find_text_columns(grid: Grid) -> list[int]:
    """Return the title before the body."""
    named = (at for at, header in enumerate(grid.headers) if find_role(header) == "text")
    return sorted(
        (at for at in named if _holds_words(grid.columns[at])), key=lambda at: not _TITLE.search(grid.headers[at])
    )


def read_texts(grid: Grid, places: list[int]) -> pa.Array:
    """A row without a title has its body read."""
    columns = (grid.columns[at].cast(pa.string()) for at in places)
    return pc.coalesce(*(pc.if_else(pc.equal(cells, ""), None, cells) for cells in columns), pa.scalar(""))


def read_labels(grid: Grid) -> tuple[int, np.ndarray] | None:
    """Return the column of labels and their tones. Numbers count only under a header that says so."""
    for at, (header, cells) in enumerate(zip(grid.headers, grid.columns, strict=True)):
        if len(sample := cells.drop_null()[:200]) and np.isfinite(parse_labels(sample)[0]).mean() > 0.9:
            tones, wrong = parse_labels(cells)
            if is_text(cells) and to_mask(pc.match_substring_regex(sample, r"\p{L}")).mean() > 0.5:
                grid.refuse(at, wrong, "is no label. Write 积极, 中性 or 消极, or leave it empty.")
            elif wrong.any() or not (_LABEL.search(header) or SCORE.search(header)):
                continue
            return at, tones
    return None


def mark_reposts(texts: pa.Array, moments: np.ndarray, stocks: np.ndarray) -> np.ndarray:
    """The first of the same words on one stock counts, so no later post changes an earlier one."""
    plain = pc.replace_substring_regex(pc.utf8_lower(texts), _MARKS, "")
    words = plain.dictionary_encode().indices.to_numpy()
    order = np.lexsort((moments, words, stocks))
    is_same = (np.diff(words[order]) == 0) & (np.diff(stocks[order]) == 0) & (np.diff(moments[order]) <= _REPOST_LIFE)
    return pd.Series(np.append(False, is_same), order).sort_index().to_numpy() & to_mask(pc.not_equal(plain, ""))


def add_tones(grid: Grid, tones: np.ndarray) -> Grid:
    return replace(grid, headers=[*grid.headers, TONE], columns=[*grid.columns, pa.array(tones, from_pandas=True)])


def _score_table(grid: Grid, places: list[int], score: Score) -> FactorTable:
    """A series may have a column of remarks, and posts may have a score under any name."""
    table, at = read_table(add_tones(grid, np.zeros(len(grid.rows)))), len(grid.headers)
    figures = {
        own: values for own, values in table.columns.items() if own != at and not ATTENTION.search(grid.headers[own])
    }
    scores = {
        own: values for own, values in figures.items() if SCORE.search(grid.headers[own]) or np.nanmax(abs(values)) <= 1
    }
    if figures and not holds_posts(replace(table, columns=figures)):
        return read_table(grid)
    if scores:
        return replace(table, columns=scores, is_posts=True)
    return replace(table, columns={at: score(read_texts(table.grid, places), grid)}, is_posts=True)


def read_factor_table(grid: Grid, score: Score) -> FactorTable:
    """Read any table of factors. Posts without a score are scored, and reposts are left out."""
    if (labels := read_labels(grid)) and (_holds_words(grid.columns[labels[0]]) or find_text_columns(grid)):
        at, header = labels[0], grid.headers[labels[0]]
        grid = add_tones(grid.select([own for own in range(len(grid.headers)) if own != at]), labels[1])
        grid = replace(grid, headers=[*grid.headers[:-1], header if SCORE.search(header) else TONE])
    if not (places := find_text_columns(grid)):
        return read_table(grid)
    if not (table := _score_table(grid, places, score)).is_posts:
        return table
    is_repost = mark_reposts(read_texts(table.grid, places), table.dates[0].stamps.wall, table.stock)
    return table.take(np.flatnonzero(~is_repost))
