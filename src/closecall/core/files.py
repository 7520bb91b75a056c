"""Writing files without ever losing one."""

import glob
import os
import tempfile
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from closecall.core.errors import OutputError

# Lists the files that closecall wrote in a folder, and so may replace.
MANIFEST = ".closecall"


class HeldError(OutputError):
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
def _staged(contents: Mapping[Path, bytes]) -> Iterator[dict[Path, Path]]:
    """Every file written in full beside its place."""
    staged = {path: path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.tmp") for path in contents}
    try:
        for path, content in contents.items():
            with writing_to(path), staged[path].open("xb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        yield staged
    finally:
        for temporary in staged.values():
            if os.path.lexists(temporary):
                temporary.unlink()


def write_atomically(contents: Mapping[Path, bytes]) -> None:
    """Write every file in full beside its place, and only then move them in, in order."""
    with _staged(contents) as staged:
        for path, temporary in staged.items():
            with writing_to(path):
                temporary.replace(path)


def written_in(folder: Path) -> set[str]:
    """The names of the files that closecall wrote in a folder."""
    manifest = folder / MANIFEST
    return set(manifest.read_text("utf-8", errors="replace").splitlines()) if manifest.is_file() else set()


def check_writable(folder: Path) -> None:
    """Fail now, before any long work, if nothing could be written in a folder. Creates nothing."""
    with writing_to(folder):
        nearest = next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())
        tempfile.TemporaryFile(dir=nearest).close()


def check_folder(folder: Path, names: Iterable[str]) -> None:
    """Refuse a folder that is unwritable, or in which one of `names` is somebody else's file."""
    check_writable(folder)
    with writing_to(folder):
        ours = written_in(folder)
    for name in names:
        if (folder / name).exists() and name not in ours:
            raise OutputError(
                f"{folder / name} exists and closecall did not write it, so it will not be replaced. "
                "Move it, or choose another folder with --out."
            )


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make the folder, and keep other runs from writing in it meanwhile. A killed run's lock frees itself."""
    with writing_to(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / f"{MANIFEST}.lock"):
            yield


def write_folder(folder: Path, contents: Mapping[str, bytes]) -> None:
    """Write a run's files in a `locked` folder, replacing only what closecall wrote before.

    Windows lets nothing replace a file that Excel has open. The others are still written before that is raised.
    """
    check_folder(folder, contents)
    manifest = "".join(f"{name}\n" for name in sorted({*written_in(folder), *contents})).encode()
    files = {folder / name: content for name, content in {MANIFEST: manifest, **contents}.items()}
    with writing_to(folder):
        for path in files:
            path.parent.mkdir(exist_ok=True)
            for leftover in path.parent.glob(f".{glob.escape(path.name)}.{'[0-9a-f]' * 8}.tmp"):  # Of a killed run.
                leftover.unlink()
    held = []
    with _staged(files) as staged:
        for path, temporary in staged.items():
            with writing_to(path):
                try:
                    temporary.replace(path)
                except PermissionError:
                    if path.name == MANIFEST:
                        raise
                    held.append(str(path))
    if held:
        raise HeldError(f"Cannot write to {', '.join(held)}. Close any program that has it open, and run again.")
