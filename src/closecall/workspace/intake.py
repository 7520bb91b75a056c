"""Taking new files in: sound bars join the list, holdings replace the old ones, and the rest wait with a reason."""

import filecmp
import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import get_args

from closecall.core.blocks import map_stocks
from closecall.core.errors import AmbiguousSymbolError, DataError
from closecall.core.parallel import use_workers
from closecall.core.text import Language
from closecall.data.bars import Bars
from closecall.data.load import load_panel
from closecall.data.relabel import list_possible_closes, relabel_close
from closecall.data.skipped import Skipped
from closecall.report.phrases import Phrases
from closecall.report.sections.reading import summarize_bars
from closecall.workspace import holdings, trash
from closecall.workspace.catalogue import Entry, Option, read_entries, update_entries
from closecall.workspace.folder import Workspace, list_files, write_file
from closecall.workspace.uploads import name_free


def _describe(stocks: list[Bars], skipped: Iterable[Skipped]) -> Entry:
    summary = {language: summarize_bars(stocks, Phrases(language)).text for language in get_args(Language) if stocks}
    return Entry(
        stocks={bars.symbol: bars.name for bars in stocks}, summary=summary, reasons=[each.reason for each in skipped]
    )


def record_reading(space: Workspace, stocks: Sequence[Bars], skipped: Sequence[Skipped]) -> None:
    """Note what a run has made of each file of the list."""
    files = {path.name: (list[Bars](), list[Skipped]()) for path in list_files(space.bars)}

    def find(source: str) -> tuple[list[Bars], list[Skipped]]:
        # A workbook's sheet is named after its file.
        name = Path(source).name
        return files.get(name) or next((own for file, own in files.items() if name.startswith(file)), ([], []))

    for bars in stocks:
        find(bars.source)[0].append(bars)
    for each in skipped:
        find(each.source)[1].append(each)
    update_entries(space, {f"bars/{name}": _describe(*own) for name, own in files.items() if any(own)})


def _examine(path: Path) -> Entry:
    try:
        panel = load_panel(path, skip=True)
        return _describe(panel.stocks, panel.skipped)
    except DataError as error:
        reasons = [str(error).replace(str(path), path.name)]
        if isinstance(error, AmbiguousSymbolError):
            return Entry(reasons=reasons, options=[Option(answer=each, label=each) for each in error.choices])
    headers, choices = list_possible_closes(path)
    options = [Option(answer=each.place, label=each.header, last_value=each.last_value) for each in choices]
    return Entry(reasons=reasons, options=options, headers=headers)


def _apply_answer(space: Workspace, path: Path, answer: str | int) -> Path:
    """A file's name can say its symbol. For the close, a copy with other headers takes the file's place."""
    with space.lock():
        if isinstance(answer, str):
            return path.rename(name_free(path.with_name(answer + re.sub(r".*?((\.\w+)(\.gz)?)$", r"\1", path.name))))
        content, saved = relabel_close(path, answer), path.stat().st_mtime
        trash.discard(space, path.name, [path])
        write_file(copy := name_free(path.with_name(re.sub(r"\.\w+(\.gz)?$", ".csv", path.name))), content)
        os.utime(copy, (saved, saved))
    return copy


def _take_holdings(space: Workspace, path: Path) -> bool:
    with suppress(DataError):
        if rows := holdings.read_rows(path):
            holdings.save_rows(space, rows, is_kept=True)
            trash.discard(space, path.name, [path], is_replaced=True)
            return True
    return False


def _accept(space: Workspace, path: Path, entry: Entry, known: dict[str, Entry]) -> Path:
    """A new export replaces the old one of its name, unless that is of other stocks: some programs use one name."""
    with space.lock():
        space.bars.mkdir(exist_ok=True)

        def is_taken(other: Path) -> bool:
            old = known.get(f"bars/{other.name}")
            return other.exists() and bool(old and old.stocks and not set(old.stocks) <= set(entry.stocks))

        target = name_free(space.bars / path.name, is_taken)
        if target.exists() and not filecmp.cmp(path, target, shallow=False):
            trash.discard(space, target.name, [target], is_replaced=True, is_copy=True)
        return path.replace(target)


def _take_file(space: Workspace, path: Path, entry: Entry, known: dict[str, Entry]) -> dict[str, Entry]:
    answers, name = space.read_preferences(), path.name
    if not entry.stocks and _take_holdings(space, path):
        return {}
    # A file may need both answers.
    for _ in range(2):
        answer = (
            answers.closes.get(entry.headers)
            if entry.headers
            else answers.symbols.get(name, answers.symbols.get(path.name))
        )
        if answer is not None and answer in [option.answer for option in entry.options]:
            entry = _examine(path := _apply_answer(space, path, answer))
    path = _accept(space, path, entry, known) if entry.stocks else path
    return {path.relative_to(space.home).as_posix(): entry}


def take_in(space: Workspace) -> None:
    waiting, known = list_files(space.inbox), read_entries(space)
    with use_workers():
        entries = list(map_stocks(_examine, waiting, "files", is_local=True))
    try:
        for path, entry in zip(waiting, entries, strict=True):
            # The user may delete one meanwhile.
            with suppress(FileNotFoundError):
                known |= _take_file(space, path, entry, known)
    finally:
        update_entries(space, known)
