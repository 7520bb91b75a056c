"""Finding a study's stocks among the user's files."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from closecall.commands.common.study import Case, OwnCase, Study
from closecall.core.errors import DataError
from closecall.data.bars import Bars
from closecall.data.load import load_bars
from closecall.data.parsing.symbols import parse_file_name
from closecall.data.readers.files import list_price_files


def _suggest_fetch(cases: Sequence[Case], data: Path) -> str:
    folder = data.parent if os.path.isfile(data) else data  # noqa: PTH113 (Path.is_file can raise)
    symbols, place = " ".join(case.symbol for case in cases), f'"{folder}"' if " " in str(folder) else folder
    start, end = min(case.start for case in cases), max(case.end for case in cases)
    return f"closecall fetch {symbols} --start {start} --end {end} --out {place}"


def _find_files(data: Path, symbol: str) -> list[Path]:
    """Return those named after the stock. One that has no more than the symbol for its name is the one meant."""
    if os.path.isfile(data):  # noqa: PTH113
        return [data]
    named = []
    with suppress(DataError):
        named = [
            path for path in list_price_files(data) if symbol in (each.symbol for each in parse_file_name(path.stem))
        ]
    return [path for path in named if path.stem.upper() == symbol] or named


def _load_case(data: Path, case: Case) -> list[tuple[Path, Bars]]:
    held = []
    for path in _find_files(data, case.symbol):
        try:
            stocks = load_bars(path, start=case.start, end=case.end)
        except DataError as error:
            problem = str(error).removesuffix(" Change --start or --end.")
            raise DataError(f"{problem} To download the study's bars: {_suggest_fetch([case], data)}") from error
        held += [(path, bars) for bars in stocks if bars.symbol == case.symbol]
    if len(held) > 1:
        raise DataError(
            f"{held[0][0]} and {held[1][0]} both hold {case.symbol}. "
            f"Name the one to use {case.symbol} with its extension, or move the other away."
        )
    return held


def find_bars(data: Path, cases: Sequence[Case]) -> list[tuple[Path, Bars]]:
    """Return each case's file, and its bars within the study's dates."""
    found = [_load_case(data, case) for case in cases]
    if missing := [case for case, held in zip(cases, found, strict=True) if not held]:
        raise DataError(
            f"{data} has no bars of {', '.join(case.symbol for case in missing)}. Give --data a folder with a file "
            f"named after each stock, or download them: {_suggest_fetch(missing, data)}"
        )
    return [held[0] for held in found]


def read_lone_stock(data: Path) -> Bars | None:
    stocks = load_bars(data) if os.path.isfile(data) else []  # noqa: PTH113
    return stocks[0] if len(stocks) == 1 else None


def narrow_study(study: Study, bars: Bars) -> Study:
    """Return the study of one stock. Its figures stay only if it is the study's own, with half of the study's dates."""
    first, last = (moment.date() for moment in bars.frame.index[[0, -1]])
    changes: dict[str, Any] = {}
    for case in study.cases:
        if case.symbol == bars.symbol and 2 * (min(last, case.end) - max(first, case.start)) >= case.end - case.start:
            break
    else:
        case = OwnCase(symbol=bars.symbol, start=first, end=last, variants=study.cases[0].variants)
        changes = {"best": {}, "deviations": {}, "notes": {}}
    searches = {name: search.model_copy(update={"symbols": ()}) for name, search in study.searches.items()}
    return study.model_copy(update=changes | {"cases": (case,), "searches": searches})
