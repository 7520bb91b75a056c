"""The way in for outside factors: files, folders and DataFrames become dated series."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from closecall.core.errors import DataError
from closecall.data.bars import Bars
from closecall.data.factors.factor import Factor, FactorSettings
from closecall.data.factors.header import FACTOR_HEADER, has_figures
from closecall.data.factors.names import NAMELESS, holds_prices
from closecall.data.factors.posts import TONE, Score, read_factor_table
from closecall.data.factors.series import choose_columns, make_bars_factor, make_table_factor, sort_factor
from closecall.data.factors.table import FactorTable
from closecall.data.grid import Grid
from closecall.data.load import load_bars
from closecall.data.parsing.symbols import parse_file_name
from closecall.data.readers.files import list_price_files, read_file
from closecall.data.readers.frames import read_frame

MOST_FACTORS = 500
# Given the texts, the scorer's name if there is one, and their source, it returns their tones.
ScoreWith = Callable[[pa.Array, str | None, str], np.ndarray]


@dataclass(frozen=True)
class _Column:
    """A column of a table, or an instrument's returns or one of its bars' own columns."""

    name: str
    stem: str
    origin: FactorTable | Bars
    column: int | str = "log_return"

    @property
    def source(self) -> str:
        return self.origin.source if isinstance(self.origin, Bars) else self.origin.grid.source


def load_factors(
    sources: Sequence[str | Path | pd.DataFrame], settings: Mapping[str, Mapping[str, Any]], score: ScoreWith
) -> list[Factor]:
    """Load every factor in the sources. `settings` are keyed by a factor's name or its file's, and the first wins."""

    def score_table(texts: pa.Array, grid: Grid) -> np.ndarray:
        given = FactorSettings.parse({**settings.get(_tidy(grid.stem), {}), **settings.get(TONE, {})}, "factor setting")
        return score(texts, given.scorer, grid.source)

    by_name: dict[str, list[_Column]] = defaultdict(list)
    for stem, source in _list_sources(sources):
        for found in _read(source, stem, score_table):
            by_name[found.name].append(found)
    named: dict[str, list[_Column]] = {}
    for name, same in by_name.items():
        parts = _split_by_stock(same) if len(same) > 1 else same
        for key, group in [(name, parts)] if parts else [(f"{each.stem}:{name}", [each]) for each in same]:
            if named.setdefault(key, group) is not group:
                raise DataError(
                    f"{group[0].source} gives a second factor named {key!r}. Rename the column or the file, or drop it."
                )
    if len(named) > MOST_FACTORS:
        raise DataError(
            f"--factors gives {len(named):,} factors, and the limit is {MOST_FACTORS}. Delete some columns."
        )
    return [_merge([_make_factor(name, found, settings) for found in group]) for name, group in named.items()]


def _list_sources(sources: Sequence[str | Path | pd.DataFrame]) -> Iterator[tuple[str, Path | pd.DataFrame]]:
    seen = set()
    for number, source in enumerate(sources, 1):
        if isinstance(source, pd.DataFrame):
            yield f"frame{number}", source
            continue
        for path in list_price_files(Path(source)) if os.path.isdir(source) else [Path(source)]:  # noqa: PTH112 (as in load)
            if (whole := os.path.realpath(path)) not in seen:
                seen.add(whole)
                yield "", path


def _tidy(name: str) -> str:
    return re.sub(r"[\s,，=]+", "_", name.strip().lstrip("'+-"))[:100]


def _read(source: Path | pd.DataFrame, stem: str, score: Score) -> Iterator[_Column]:
    if isinstance(source, pd.DataFrame):
        grids = [replace(read_frame(source, f"The factor DataFrame {stem}"), stem=stem)]
    else:
        grids = read_file(source, None, FACTOR_HEADER)
    stem = _tidy(grids[0].stem)
    if any(holds_prices(grid.headers) for grid in grids):
        for bars in load_bars(source):
            name = stem if bars.symbol == "series" else _tidy(bars.symbol)
            yield _Column(name, stem, bars)
            yield from (_Column(f"{name}:{_tidy(own)}", stem, bars, own) for own in bars.own_columns)
    # Beside a sheet of data, one without a row of figures is the notes.
    grids = [grid for grid in grids if has_figures(grid)] or grids[:1]
    tables = [read_factor_table(grid, score) for grid in grids if not holds_prices(grid.headers)]
    for table in tables:
        columns, whole = choose_columns(table), _tidy(table.grid.sheet) if len(tables) > 1 else stem
        for at in columns:
            header = _tidy(table.grid.headers[at])
            if NAMELESS.fullmatch(header):
                header = f"{whole}:{header or at + 1}" if len(columns) > 1 else whole
            yield _Column(header, whole, table, at)


def _split_by_stock(same: list[_Column]) -> list[_Column]:
    """Join columns of one name into one factor, if each file or sheet describes other stocks."""
    parts = []
    for found in same:
        if not isinstance(table := found.origin, FactorTable):
            return []
        in_name = [each.symbol for each in parse_file_name(found.stem)[-1:] if each.kind != "index"]
        # A word in capitals, such as CPI, is no proof of a US ticker.
        symbols = table.symbols or tuple(symbol for symbol in in_name if symbol[0].isdigit())
        if not symbols:
            return []
        parts.append(replace(found, origin=replace(table, symbols=symbols)))
    every = [symbol for part in parts if isinstance(part.origin, FactorTable) for symbol in part.origin.symbols]
    return parts if len(every) == len(set(every)) else []


def _make_factor(name: str, found: _Column, settings: Mapping[str, Mapping[str, Any]]) -> Factor:
    given = FactorSettings.parse({**settings.get(found.stem, {}), **settings.get(name, {})}, "factor setting")
    if isinstance(found.origin, FactorTable):
        factor = make_table_factor(found.origin, int(found.column), name, given)
    else:
        factor = make_bars_factor(found.origin, str(found.column), name, given)
    return replace(factor, stems=(found.stem,))


def _merge(parts: list[Factor]) -> Factor:
    if len(parts) == 1:
        return parts[0]
    if odd := next((part for part in parts if part.utc != parts[0].utc), None):
        raise DataError(
            f"Of {parts[0].source} and {odd.source}, only one states a time zone. Set factors.{odd.name}.zone."
        )
    starts = np.cumsum([0, *(len(part.symbols) for part in parts)])
    whole: dict[str, Any] = {
        **{key: np.concatenate([getattr(part, key) for part in parts]) for key in ("known", "period", "values")},
        "stems": tuple(stem for part in parts for stem in part.stems),
        "symbols": tuple(symbol for part in parts for symbol in part.symbols),
        "stock": np.concatenate([part.stock + start for part, start in zip(parts, starts, strict=False)]),
    }
    return sort_factor(replace(max(parts, key=lambda part: len(part.values)), **whole))
