"""Where everything lies in a workspace. All but `.app` are the ordinary files that the commands use."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeVar

from filelock import FileLock
from pydantic import BaseModel, ValidationError
from tenacity import retry, retry_if_exception_type, stop_after_delay, wait_fixed

from closecall.core.errors import OutputError
from closecall.core.files import write_atomically, writing_to
from closecall.core.text import Language

M = TypeVar("M", bound=BaseModel)


class Preferences(BaseModel):
    format: Literal[1] = 1
    # Without one, the browser's is used.
    language: Language | None = None
    is_automatic: bool = False
    # The sessions that the last update by the clock was for.
    updated_for: str = ""
    # A folder of another program's, and by name the time and size of each file when it was last taken from there.
    linked: str = ""
    taken: dict[str, tuple[int, int]] = {}
    ignored: list[str] = []
    # What the user has answered: a symbol by a file's name, and the close's place by a file's headers.
    symbols: dict[str, str] = {}
    closes: dict[str, int] = {}


def read_json(path: Path, kind: type[M]) -> M | None:
    with suppress(OSError, ValidationError):
        return kind.model_validate_json(path.read_bytes())
    return None


# Windows cannot replace a file in the moment in which a page reads it.
@retry(retry=retry_if_exception_type(OutputError), stop=stop_after_delay(1), wait=wait_fixed(0.05), reraise=True)
def write_file(path: Path, content: bytes | BaseModel) -> None:
    with writing_to(path):
        path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically({path: content if isinstance(content, bytes) else content.model_dump_json(indent=1).encode()})


@dataclass(frozen=True)
class Workspace:
    home: Path

    bars = property(lambda self: self.home / "bars")
    # New files wait here until they are known to be sound.
    inbox = property(lambda self: self.home / "inbox")
    # Tables for the lab: factors, other tools' forecasts and search spaces.
    extras = property(lambda self: self.home / "extras")
    watchlist = property(lambda self: self.home / "watchlist.txt")
    holdings = property(lambda self: self.home / "holdings.csv")
    model = property(lambda self: self.home / "model.zip")
    trash = property(lambda self: self.home / "trash")
    private = property(lambda self: self.home / ".app")

    def create(self) -> None:
        with writing_to(self.home):
            self.home.mkdir(0o700, parents=True, exist_ok=True)
            self.private.mkdir(0o700, exist_ok=True)

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Keep other tabs and runs from changing the lists, the inbox and the trash meanwhile."""
        with writing_to(self.home), FileLock(self.private / "workspace.lock", is_singleton=True):
            yield

    def read_preferences(self) -> Preferences:
        return read_json(self.private / "preferences.json", Preferences) or Preferences()

    @contextmanager
    def edit_preferences(self) -> Iterator[Preferences]:
        with self.lock():
            yield (preferences := self.read_preferences())
            write_file(self.private / "preferences.json", preferences)

    def locate_view(self, name: str, language: str) -> Path:
        return self.private / "views" / f"{name}.{language}.html"


def list_files(folder: Path) -> list[Path]:
    with suppress(OSError), os.scandir(folder) as entries:
        return sorted(Path(each) for each in entries if each.is_file() and not each.name.startswith("."))
    return []
