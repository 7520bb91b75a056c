import errno
import os

import pytest

from closecall.core.errors import OutputError
from closecall.core.files import lock_folder, write_folder


def write(folder, contents):
    with lock_folder(folder):
        write_folder(folder, contents)


def listing(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_its_own_files_are_replaced_and_no_others(tmp_path):
    (tmp_path / "mine.csv").write_bytes(b"mine")
    write(tmp_path, {"a.csv": b"1"})
    write(tmp_path, {"a.csv": b"2"})
    with pytest.raises(OutputError, match=r"mine\.csv exists"):
        write(tmp_path, {"a.csv": b"3", "mine.csv": b"3"})
    assert [(tmp_path / name).read_bytes() for name in ("a.csv", "mine.csv")] == [b"2", b"mine"]


def test_a_disk_that_fills_up_leaves_every_old_file_whole(tmp_path, monkeypatch):
    write(tmp_path, {"a.csv": b"old", "b.csv": b"old"})
    before, synced = listing(tmp_path), []

    def sync(descriptor):
        synced.append(descriptor)
        if len(synced) == 3:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", sync)
    with pytest.raises(OutputError, match="No space left"):
        write(tmp_path, {"a.csv": b"new", "b.csv": b"new"})
    assert listing(tmp_path) == before
