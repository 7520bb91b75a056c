"""Taking a stock off the list, and putting anything back."""

from pathlib import Path

from closecall.workspace import trash, watchlist
from closecall.workspace.catalogue import Entry, read_entries
from closecall.workspace.folder import Workspace


def remove_file(space: Workspace, path: Path) -> trash.Entry:
    """No update may bring it back, so its symbol leaves the watchlist, and a linked folder's copy is passed over."""
    entry = read_entries(space).get(path.relative_to(space.home).as_posix(), Entry())
    with space.edit_preferences() as preferences:
        label = " ".join(next(iter(entry.stocks.items()))).strip() if len(entry.stocks) == 1 else path.name
        lines = watchlist.remove_symbols(space, {*entry.stocks, path.stem}) if path.parent == space.bars else []
        preferences.ignored.append(path.name)
        preferences.taken.pop(path.name, None)
        return trash.discard(space, label, [path], lines=lines)


def remove_symbol(space: Workspace, symbol: str) -> trash.Entry:
    return trash.discard(space, symbol, [], lines=watchlist.remove_symbols(space, [symbol]))


def undo(space: Workspace, name: str) -> trash.Entry:
    with space.edit_preferences() as preferences:
        entry = trash.restore(space, name)
        watchlist.add_lines(space, entry.lines)
        preferences.ignored = [
            each for each in preferences.ignored if each not in {Path(path).name for path in entry.paths}
        ]
    return entry
