"""Files that come through the browser. Whatever they are called, they land in one folder of the workspace."""

import os
import re
import shutil
import time
import unicodedata
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import IO

from closecall.core.files import name_temporary, writing_to
from closecall.workspace import trash
from closecall.workspace.folder import Workspace

# One request's. The page sends many files in several.
MOST_BYTES = 1 << 30
_LONGEST_NAME = 150
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d|conin\$|conout\$) *(\.|$)", re.IGNORECASE)


def clean_name(name: str) -> str:
    """Return the last part of a name, in a form that every system takes. Chinese stays, since it may name the stock."""
    last = unicodedata.normalize("NFC", re.split(r"[/\\]", name)[-1])
    last = "".join(letter if letter.isprintable() and letter not in '<>:"|?*' else "_" for letter in last)
    last = last.encode()[-_LONGEST_NAME:].decode(errors="ignore").strip(". ") or "file"
    return f"_{last}" if _DEVICE.match(last) else last


def name_free(path: Path, is_taken: Callable[[Path], bool] = Path.exists) -> Path:
    stem, ending = re.fullmatch(r"(.+?)((?:\.\w+(?:\.gz)?)?)", path.name, re.DOTALL).groups()  # type: ignore[union-attr]
    names = (f"{stem} ({number}){ending}" if number > 1 else path.name for number in count(1))
    return next(free for name in names if not is_taken(free := path.with_name(name)))


def store_file(space: Workspace, target: Path, content: IO[bytes], saved: float | None) -> None:
    """`saved` is when the file was written, which shows whether its last bar had finished."""
    with writing_to(target):
        target.parent.mkdir(exist_ok=True)
        temporary = name_temporary(target, is_locked=False)
        try:
            with temporary.open("xb") as file:
                shutil.copyfileobj(content, file)
            with space.lock():
                if saved and 0 < saved < time.time():
                    os.utime(temporary, (saved, saved))
                if target.exists():
                    trash.discard(space, target.name, [target])
                temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)
