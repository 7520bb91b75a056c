"""Writing files without ever losing one."""

import os
import signal
import threading
import time
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

from filelock import FileLock

from closecall.core.errors import OutputError

# Lists the files that closecall wrote in a folder, and so may replace.
MANIFEST = ".closecall"
# Stands in a folder for the moment in which some of a run's files are new and others still old.
UNFINISHED = "UNFINISHED-run-closecall-again"
_TEMPORARY = ".closecall-{}.tmp"
# No write takes this many seconds, so an older temporary file is a killed run's.
_ABANDONED = 3600


class FileInUseError(OutputError):
    """Another program holds some of a run's files. The rest were written."""


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """Turn the system's refusals into one message."""
    try:
        yield
    except OSError as error:
        raise OutputError(
            f"Cannot write to {path}: {error.strerror or error}. "
            "Close any program that has it open, free some space, or choose another place."
        ) from error


@contextmanager
def _defer_signals() -> Iterator[None]:
    """Ctrl-C and a plain `kill` take effect at the end. Only the main thread gets them, and only it may ask."""
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    before, caught = {number: signal.getsignal(number) for number in numbers}, []
    # None is the handler of a program that embeds Python, which could not be put back.
    before = {number: handler for number, handler in before.items() if handler is not None}
    try:
        for number in before:
            signal.signal(number, lambda received, _: caught.append(received))
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
        for received in caught[:1]:
            signal.raise_signal(received)


def name_temporary(path: Path, is_locked: bool) -> Path:
    if is_locked:
        # Always the same, so that what a killed run left is used up by the next.
        return path.with_name(_TEMPORARY.format(path.name))
    for leftover in path.parent.glob(_TEMPORARY.format("*")):
        with suppress(OSError):
            if time.time() - leftover.stat().st_mtime > _ABANDONED:
                leftover.unlink()
    return path.with_name(_TEMPORARY.format(uuid.uuid4().hex))


@contextmanager
def _stage(contents: Mapping[Path, bytes], is_locked: bool) -> Iterator[dict[Path, Path]]:
    """Write every file in full beside its place."""
    staged = {}
    with _defer_signals():
        try:
            for path, content in contents.items():
                with writing_to(path):
                    staged[path] = name_temporary(path, is_locked)
                    staged[path].unlink(missing_ok=True)
                    with staged[path].open("xb") as file:
                        file.write(content)
                        file.flush()
                        os.fsync(file.fileno())
            yield staged
        finally:
            for temporary in staged.values():
                with suppress(OSError):
                    temporary.unlink()


def write_atomically(contents: Mapping[Path, bytes], *, is_locked: bool = False) -> None:
    """Write every file in full beside its place, and only then move them in, in order."""
    with _stage(contents, is_locked) as staged:
        for path, temporary in staged.items():
            with writing_to(path):
                temporary.replace(path)


def escape_file_name(name: str) -> str:
    """Put a name that is not UTF-8, as from a Chinese zip on Linux, in a form that tables and JSON can hold."""
    return name.encode(errors="backslashreplace").decode()


def list_written(folder: Path) -> set[str]:
    """Return the names of the files that closecall wrote in a folder."""
    manifest = folder / MANIFEST
    return set(manifest.read_text("utf-8", errors="replace").splitlines()) if manifest.is_file() else set()


def check_writable(folder: Path) -> None:
    """Fail now, before any long work, if nothing could be written in a folder. Creates nothing."""
    with writing_to(folder):
        nearest = next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())
        # On Windows, `tempfile` takes a refusal for a name in use, and tries for hours.
        (probe := name_temporary(nearest / "probe", is_locked=False)).touch(exist_ok=False)
        probe.unlink(missing_ok=True)


def check_folder(folder: Path, names: Iterable[str]) -> None:
    """Refuse a folder that is unwritable, or in which one of `names` is somebody else's file."""
    check_writable(folder)
    with writing_to(folder):
        ours = list_written(folder)
    for name in names:
        if (folder / name).exists() and name not in ours and not name.startswith(MANIFEST):
            raise OutputError(
                f"{folder / name} exists and closecall did not write it, so it will not be replaced. "
                "Move it, or choose another folder with --out."
            )


@contextmanager
def lock_folder(folder: Path) -> Iterator[None]:
    """Make the folder, and keep other runs from writing in it meanwhile. A killed run's lock frees itself."""
    with writing_to(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / f"{MANIFEST}.lock"):
            yield


@contextmanager
def _mark_unfinished(folder: Path) -> Iterator[None]:
    """No system moves several files in one step. If these moves do not all happen, the mark stays to say so."""
    with writing_to(folder):
        (folder / UNFINISHED).touch()
        yield
        (folder / UNFINISHED).unlink()


def write_folder(folder: Path, contents: Mapping[str, bytes]) -> None:
    """Write a run's files in a locked folder, replacing only what closecall wrote before.

    Windows lets nothing replace a file that Excel has open. The others are still written before that is raised.
    """
    check_folder(folder, contents)
    manifest = "".join(f"{name}\n" for name in sorted({*list_written(folder), *contents})).encode()
    # Only a new name can need room on the disk. Those go first, while every old file still stands.
    names = sorted(contents, key=lambda name: (folder / name).exists())
    files = {folder / MANIFEST: manifest} | {folder / name: contents[name] for name in names}
    with writing_to(folder):
        for path in files:
            path.parent.mkdir(exist_ok=True)
    held = []
    with _stage(files, is_locked=True) as staged, _mark_unfinished(folder) if len(contents) > 1 else nullcontext():
        for path, temporary in staged.items():
            with writing_to(path):
                try:
                    temporary.replace(path)
                except PermissionError:
                    if path.name == MANIFEST:
                        raise
                    held.append(str(path))
    if held:
        raise FileInUseError(f"Cannot write to {', '.join(held)}. Close any program that has it open, and run again.")
