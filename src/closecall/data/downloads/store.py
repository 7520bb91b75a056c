"""Where downloads are kept. In a folder, a hidden record of each file tells closecall's from the user's.

The manifest of `core.files` will not do: the files that it lists are results, which are never read as prices.
"""

import hashlib
import json
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

from closecall.core.errors import OutputError
from closecall.core.files import write_atomically, writing_to

FORMAT = 1
RECORDS = ".fetched"


@dataclass(frozen=True)
class Saved:
    content: bytes
    # The earliest date that was asked for, which for a later listing is before the first bar.
    start: date | None = None

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.content).hexdigest()


@dataclass(frozen=True)
class Memory:
    files: dict[str, Saved] = field(default_factory=dict)

    def read(self, name: str) -> Saved | None:
        return self.files.get(name)

    def write(self, name: str, saved: Saved) -> None:
        self.files[name] = saved


@dataclass(frozen=True)
class Folder:
    """Written only while it is `locked`."""

    path: Path

    def read(self, name: str) -> Saved | None:
        """Return None if there is no such file. One that is not exactly as closecall left it is refused."""
        file = self.path / name
        with writing_to(file):
            if not file.exists():
                return None
            found = Saved(file.read_bytes())
            versions = self._read_versions(name)
        if found.digest not in versions:
            why = "has been changed since closecall wrote it" if versions else "exists and closecall did not write it"
            raise OutputError(f"{file} {why}, so it will not be replaced. Move it, or choose another --out.")
        return Saved(found.content, versions[found.digest])

    def write(self, name: str, saved: Saved) -> None:
        # The record goes in first and knows both versions, so that a run killed in between still owns its file.
        versions = {each.digest: each.start for each in (self.read(name), saved) if each}
        record, file = self._locate_record(name), self.path / name
        with writing_to(file):
            for path in (record, file):
                path.parent.mkdir(parents=True, exist_ok=True)
        text = json.dumps({"format": FORMAT, "versions": versions}, default=str)
        write_atomically({record: text.encode(), file: saved.content}, is_locked=True)

    def _locate_record(self, name: str) -> Path:
        return self.path / RECORDS / f"{name}.json"

    def _read_versions(self, name: str) -> dict[str, date | None]:
        try:
            record = json.loads(self._locate_record(name).read_bytes())
            if record["format"] != FORMAT:
                raise OutputError(
                    f"{self.path / name} was fetched in format {record['format']!r}, and this closecall reads "
                    f"{FORMAT}. Upgrade closecall."
                )
            return {digest: start and date.fromisoformat(start) for digest, start in record["versions"].items()}
        except (FileNotFoundError, ValueError, LookupError, TypeError, AttributeError):
            return {}


Store = Memory | Folder
