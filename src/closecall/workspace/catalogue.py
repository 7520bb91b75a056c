"""What was read from each of a workspace's files, kept so that a page need not read them again."""

from pydantic import BaseModel, RootModel

from closecall.workspace.folder import Workspace, read_json, write_file


class Option(BaseModel):
    """One answer to a file's open question."""

    # A symbol, or the place of the close among the columns.
    answer: str | int
    label: str
    last_value: float | None = None


class Entry(BaseModel):
    # By symbol, its name.
    stocks: dict[str, str] = {}
    # By language, what was read, dropped and repaired.
    summary: dict[str, str] = {}
    # In English, why the file or some of its stocks cannot be used.
    reasons: list[str] = []
    options: list[Option] = []
    # The headers that a choice of the close is remembered by.
    headers: str = ""


_Entries = RootModel[dict[str, Entry]]


def read_entries(space: Workspace) -> dict[str, Entry]:
    """They are keyed by each file's path from the workspace's folder."""
    found = read_json(space.private / "files.json", _Entries)
    return found.root if found else {}


def update_entries(space: Workspace, entries: dict[str, Entry]) -> None:
    with space.lock():
        kept = {key: entry for key, entry in (read_entries(space) | entries).items() if (space.home / key).exists()}
        write_file(space.private / "files.json", _Entries(kept))


def list_symbols(space: Workspace) -> dict[str, str]:
    """Return the names of the stocks that have bars, by symbol."""
    entries = (
        entry for key, entry in read_entries(space).items() if key.startswith("bars/") and (space.home / key).exists()
    )
    return {symbol: name for entry in entries for symbol, name in entry.stocks.items()}
