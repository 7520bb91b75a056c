"""Nothing in a workspace is deleted or replaced for good. It moves to `trash`, from where it can come back."""

import shutil
import uuid
from collections.abc import Sequence
from datetime import datetime, timedelta
from pathlib import Path

from pydantic import BaseModel

from closecall.core.errors import OutputError
from closecall.core.files import writing_to
from closecall.workspace.folder import Workspace, read_json, write_file

_RECORD = "entry.json"
# Files are replaced each evening, so those old versions cannot all stay.
KEPT_DAYS = 30


class Entry(BaseModel):
    id: str
    label: str
    time: datetime
    # From the workspace's folder.
    paths: list[str]
    is_replaced: bool
    # The lines that left the watchlist with it.
    lines: list[str]


def discard(
    space: Workspace,
    label: str,
    paths: Sequence[Path],
    *,
    lines: Sequence[str] = (),
    is_replaced: bool = False,
    is_copy: bool = False,
) -> Entry:
    """With `is_copy`, the files also stay where they are, for the caller to write over."""
    now, present = datetime.now(), [path.relative_to(space.home).as_posix() for path in paths if path.exists()]
    name = f"{now:%Y%m%d-%H%M%S}-{uuid.uuid4().hex[:6]}"
    entry = Entry(id=name, label=label, time=now, paths=present, is_replaced=is_replaced, lines=list(lines))
    with space.lock():
        write_file(space.trash / name / _RECORD, entry)
        for path in present:
            (target := space.trash / name / path).parent.mkdir(parents=True, exist_ok=True)
            (shutil.copy2 if is_copy else Path.rename)(space.home / path, target)
    return entry


def list_entries(space: Workspace) -> list[Entry]:
    """Return them, latest first."""
    found = ((path.parent.name, read_json(path, Entry)) for path in space.trash.glob(f"*/{_RECORD}"))
    return sorted(
        (entry for name, entry in found if entry and entry.id == name), key=lambda entry: entry.time, reverse=True
    )


def restore(space: Workspace, name: str) -> Entry:
    """Whatever has taken its place moves to the trash in turn."""
    with space.lock():
        if not (entry := next((each for each in list_entries(space) if each.id == name), None)):
            raise OutputError("That is no longer in the trash. Reload the page.")
        # The record is an ordinary file, which must not lead out of the workspace.
        paths = [path for path in entry.paths if (space.home / path).resolve().is_relative_to(space.home.resolve())]
        paths = [path for path in paths if (space.trash / name / path).exists()]
        if taken := [space.home / path for path in paths if (space.home / path).exists()]:
            discard(space, entry.label, taken)
        for path in paths:
            (space.home / path).parent.mkdir(parents=True, exist_ok=True)
            (space.trash / name / path).rename(space.home / path)
        shutil.rmtree(space.trash / name)
    return entry


def drop_old_versions(space: Workspace) -> None:
    for entry in list_entries(space):
        if entry.is_replaced and entry.time < datetime.now() - timedelta(days=KEPT_DAYS):
            with space.lock(), writing_to(space.trash):
                shutil.rmtree(space.trash / entry.id)
