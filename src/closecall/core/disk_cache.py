"""A cache on disk. Whatever happens to it only costs time."""

import hashlib
import os
import uuid
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_cache_path

from closecall.core.errors import OutputError
from closecall.core.files import write_atomically


@dataclass(frozen=True)
class DiskCache:
    """Each entry is one file with a checksum, moved in whole. So runs share a cache with no lock to go stale."""

    folder: Path
    # Only files that end in this are ever deleted.
    suffix: str
    max_bytes: int

    def get(self, key: str) -> bytes | None:
        """Return None for an entry that is missing or damaged. `put` then replaces it."""
        path = self.folder / (key + self.suffix)
        with suppress(OSError):
            checksum, _, value = path.read_bytes().partition(b"\n")
            if checksum == _compute_checksum(key, value):
                with suppress(OSError):
                    os.utime(path)
                return value
        return None

    def put(self, key: str, value: bytes) -> None:
        content = _compute_checksum(key, value) + b"\n" + value
        if len(content) > self.max_bytes:
            return
        with suppress(OSError, OutputError):
            make_cache_folder(self.folder)
            write_atomically({self.folder / (key + self.suffix): content})
            evict_least_used(self.folder, self.suffix, self.max_bytes)


def locate_cache() -> Path:
    return Path(os.environ.get("CLOSECALL_CACHE") or user_cache_path("closecall")).absolute()


def make_cache_folder(folder: Path) -> None:
    if folder.is_file():
        folder.rename(f"{folder}.{uuid.uuid4().hex[:8]}.damaged")
    folder.mkdir(parents=True, exist_ok=True)


def evict_least_used(folder: Path, suffix: str, room: int) -> None:
    entries = []
    for path in folder.glob(f"*{suffix}"):
        with suppress(OSError):  # Another run may have dropped it.
            status = path.stat()
            entries.append((max(status.st_atime_ns, status.st_mtime_ns), status.st_size, path))
    for _, size, path in sorted(entries, reverse=True):
        if (room := room - size) < 0:
            with suppress(OSError):
                path.unlink()


def _compute_checksum(key: str, value: bytes) -> bytes:
    return hashlib.sha256(key.encode() + value).hexdigest().encode()
