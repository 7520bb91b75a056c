"""Replacing one run's files by the next run's, so that nothing is lost and nothing old passes for new.

The top of the folder holds the latest run. A run that it displaces moves to `earlier/COMMAND`, and a file that the
user has changed moves to `edited`, where nothing is ever replaced.
"""

import zlib
from collections.abc import Collection, Mapping
from contextlib import suppress
from datetime import datetime
from itertools import count
from pathlib import Path

from pydantic import BaseModel, ValidationError

from closecall.core.files import (
    FileInUseError,
    check_folder,
    list_written,
    name_temporary,
    write_atomically,
    write_folder,
    writing_to,
)

EARLIER, EDITED = "earlier", "edited"
_RECORD = ".closecall-run"


class RunRecord(BaseModel, defer_build=True):
    """What closecall last wrote in a folder."""

    command: str = "previous"
    # By name. A file that could not be replaced has two.
    checksums: dict[str, list[str]] = {}
    # Where the latest run put the files that were in its way, by what they were called.
    moved: dict[str, str] = {}

    def join(self, other: "RunRecord") -> "RunRecord":
        """Take the other's files for closecall's own too."""
        both = {name: sorted({*self.checksums.get(name, ()), *own}) for name, own in other.checksums.items()}
        return self.model_copy(update={"checksums": self.checksums | both})


def read_record(folder: Path) -> RunRecord:
    """Without a record, every file counts as changed by the user, and so is kept."""
    return _read(folder / _RECORD).join(_read(name_temporary(folder / _RECORD, is_locked=True)))


def _read(path: Path) -> RunRecord:
    with suppress(OSError, ValidationError):
        if (record := RunRecord.model_validate_json(path.read_bytes())).command.isalpha():
            return record
    return RunRecord()


def replace_results(folder: Path, command: str | None, contents: Mapping[str, bytes], lasting: Collection[str]) -> None:
    """Write a run's files in a locked folder.

    The `lasting` files belong to no one run, and stay where they are. Without a `command`, so do all the others.
    """
    check_folder(folder, contents)
    record, moved, held = read_record(folder), dict[str, str](), list[str]()
    last_run = [name for name in _list_present(folder, list_written(folder)) if name not in {*lasting, _RECORD}]

    def move(name: str, target: Path) -> None:
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            (folder / name).rename(target)
            moved[name] = target.relative_to(folder).as_posix()
        except PermissionError:
            held.append(name)

    with writing_to(folder):
        # A lone config is not worth a folder.
        is_displaced = not set(last_run) <= set(contents) or (command != record.command and len(last_run) > 1)
        if command and is_displaced:
            archive = f"{EARLIER}/{record.command}"
            for name in _clear(folder / archive, last_run):
                move(f"{archive}/{name}", _name_edited(folder / archive / name, folder))
            _write_record(folder / archive, RunRecord(command=record.command, checksums=record.checksums))
            for name in last_run:
                move(name, folder / archive / name)
        for name in _list_present(folder, contents):
            if _checksum((folder / name).read_bytes()) not in record.checksums.get(name, ()):
                move(name, _name_edited(folder / name, folder))
    written = {name: content for name, content in contents.items() if name not in held}
    checksums = record.checksums | {name: [_checksum(content)] for name, content in written.items()}
    latest = RunRecord(command=command or record.command, checksums=checksums, moved=moved)
    try:
        # The record goes last. After a kill, its temporary file still knows the files that were moved in.
        write_folder(folder, written | {_RECORD: latest.model_dump_json().encode()})
    except FileInUseError:
        _write_record(folder, latest.join(record))
        raise
    if held:
        names = ", ".join(str(folder / name) for name in dict.fromkeys(held))
        raise FileInUseError(f"Cannot move {names} out of the way. Close any program that has it open, and run again.")


def _checksum(content: bytes) -> str:
    return f"{len(content)}-{zlib.crc32(content):08x}"


def _list_present(folder: Path, names: Collection[str]) -> list[str]:
    """The names come from a file, which must not lead out of the folder."""
    inside = (name for name in sorted(names) if not Path(name).anchor and ".." not in Path(name).parts)
    return [name for name in inside if "\0" not in name and (folder / name).is_file()]


def _write_record(folder: Path, record: RunRecord) -> None:
    with writing_to(folder):
        folder.mkdir(parents=True, exist_ok=True)
    write_atomically({folder / _RECORD: record.model_dump_json().encode()}, is_locked=True)


def _clear(archive: Path, coming: Collection[str]) -> list[str]:
    """Delete an archived run as far as it is unchanged, and return the files that are still in the way."""
    checksums, changed = read_record(archive).checksums, []
    for name in _list_present(archive, {*checksums, *coming}):
        if _checksum((archive / name).read_bytes()) in checksums.get(name, ()):
            (archive / name).unlink()
        else:
            changed.append(name)
    return changed


def _name_edited(path: Path, folder: Path) -> Path:
    stem = f"{path.stem}-{datetime.fromtimestamp(path.stat().st_mtime):%Y%m%d-%H%M%S}"
    names = (f"{stem}-{number}{path.suffix}" if number else stem + path.suffix for number in count())
    return next(target for name in names if not (target := folder / EDITED / name).exists())
