"""`watchlist.txt`: the symbols that an update downloads."""

from collections.abc import Collection, Iterable
from contextlib import suppress

from closecall.core.errors import SettingError
from closecall.data.downloads.symbols import parse_target
from closecall.data.readers.text import decode
from closecall.workspace.folder import Workspace, write_file


def read_words(space: Workspace) -> list[str]:
    return [word for line in _read_lines(space) for word in line.partition("#")[0].split()[:1]]


def spell(word: str) -> str:
    """Return a word's symbol in full, or else the word."""
    with suppress(SettingError):
        return target if isinstance(target := parse_target(word), str) else target.symbol
    return word


def _read_lines(space: Workspace) -> list[str]:
    if not space.watchlist.exists():
        return []
    if (text := decode(space.watchlist.read_bytes())) is None:
        raise SettingError(
            f"The watchlist {space.watchlist} is not plain text. Save it as text, with one symbol on each line."
        )
    return text.splitlines()


def _write_lines(space: Workspace, lines: Iterable[str]) -> None:
    write_file(space.watchlist, "".join(f"{line}\n" for line in lines).encode())


def add_lines(space: Workspace, lines: Iterable[str]) -> None:
    with space.lock():
        known = {spell(word) for word in read_words(space)}
        new = {spell(line.split()[0]): line for line in lines if line.split()}
        if added := [line for symbol, line in new.items() if symbol not in known]:
            _write_lines(space, [*_read_lines(space), *added])


def remove_symbols(space: Workspace, symbols: Collection[str]) -> list[str]:
    """Return the lines that are taken out. The others stay as they were typed."""
    with space.lock():
        lines = _read_lines(space)
        if gone := [line for line in lines if line.split() and spell(line.split()[0]) in symbols]:
            _write_lines(space, (line for line in lines if line not in gone))
    return gone
