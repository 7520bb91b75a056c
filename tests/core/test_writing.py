"""A kill or a full disk at each step of writing. The journal's own steps are in commands/test_journal_safety.py."""

import errno
import itertools
import os
import signal
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pandas as pd
import pytest

import closecall
from closecall.core.errors import OutputError
from closecall.core.files import UNFINISHED, lock_folder, write_atomically, write_folder
from closecall.data.downloads.store import Folder, Saved
from closecall.search.store import JOURNAL, open_store
from tests.search.test_rounds import IDENTITY, search, table
from tests.support.samples import bars
from tests.support.staged import ending, start

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL or a limit on the size of files")


def files_in(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock")
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def lay(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


@contextmanager
def before_each_step(action):
    def trap(step):
        return lambda *arguments: action(step.__name__, *arguments) or step(*arguments)

    with pytest.MonkeyPatch.context() as patch:
        for step in (os.fsync, os.replace):
            patch.setattr(os, step.__name__, trap(step))
        yield


def left_by_kills(write, folder):
    moments = []
    with before_each_step(lambda *_: moments.append(files_in(folder))):
        write(folder)
    return moments


def full_at(moment):
    """Moving a file over another needs no room."""
    steps = itertools.count()

    def step(name, *arguments):
        if not (name == "replace" and Path(arguments[1]).exists()) and next(steps) == moment:
            raise OSError(errno.ENOSPC, "No space left on device")

    return before_each_step(step)


@contextmanager
def files_limited_to(size):
    """The system itself then cuts a write short. Python ignores the signal that goes with it."""
    import resource

    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def fetched(folder, content):
    with lock_folder(folder):
        Folder(folder).write("AAPL.csv", Saved(content))


@pytest.fixture(scope="module")
def writers():
    """By what they write: a first version, and then a second."""
    forecasts = [closecall.forecast(bars(days=150, seed=seed), "drift", seed=seed) for seed in (0, 1)]
    comparisons = [closecall.compare(bars(days=150, seed=seed), "drift", seed=seed) for seed in (0, 1)]
    posts = [
        pd.DataFrame({"date": ["2024-03-04", day], "title": ["涨停", "跌停"]}) for day in ("2024-03-05", "2024-03-06")
    ]
    return {
        "tones": [closecall.sentiment(each, lang=lang).save for each, lang in zip(posts, ("en", "zh"), strict=True)],
        "model": [lambda folder, each=each: each.save_model(folder / "model.zip") for each in forecasts],
        "result": [each.save for each in comparisons],
        "download": [lambda folder, each=each: fetched(folder, each * 999) for each in (b"old", b"new")],
    }


@pytest.fixture(params=["model", "result", "download", "tones"])
def case(request, writers, tmp_path):
    """The second writer, and the files before and after it."""
    versions = []
    for write in writers[request.param]:
        write(tmp_path / "unbroken")
        versions.append(files_in(tmp_path / "unbroken"))
    return write, *versions


def test_a_kill_at_any_step_leaves_whole_files_and_marks_a_mix(case, tmp_path):
    write, old, new = case
    shown = [name for name in old if not name.startswith(".")]
    moments = left_by_kills(write, lay(tmp_path / "watched", old))
    assert len(moments) >= 2 * len(shown)
    for files in moments:
        assert all(files[name] in (old[name], new[name]) for name in old)
        assert UNFINISHED in files or all(files[name] == old[name] for name in shown)
    for index in {0, len(moments) // 2, len(moments) - 1}:
        folder = lay(tmp_path / str(index), moments[index])
        if "model.zip" in old:  # Nothing locks its folder, so only age shows that a temporary file's run is dead.
            for path in folder.iterdir():
                os.utime(path, (0, time.time() - 7200))
        write(folder)
        assert files_in(folder) == new


def test_a_full_disk_at_any_step_leaves_the_old_files_and_no_other(case, tmp_path):
    write, old, new = case
    folder = lay(tmp_path / "full", old)
    for moment in itertools.count():
        try:
            with full_at(moment):
                write(folder)
            break
        except OutputError as error:
            assert "No space left" in str(error)
        assert files_in(folder) == old
    assert moment == len(old) and files_in(folder) == new


@posix
@pytest.mark.parametrize("share", [0, 0.5, 0.999])
def test_a_write_that_the_system_cuts_short_leaves_the_old_files(share, case, tmp_path):
    write, old, new = case
    folder = lay(tmp_path / "short", old)
    with pytest.raises(OutputError, match="too large"), files_limited_to(int(share * max(map(len, new.values())))):
        write(folder)
    assert files_in(folder) == old


def test_no_room_for_a_new_name_costs_no_old_file(tmp_path):
    write_folder(tmp_path, {"a.csv": b"old"})
    with pytest.raises(OutputError, match=r"b\.csv: No space"), full_at(3):
        write_folder(tmp_path, {"a.csv": b"new", "b.csv": b"new"})
    assert (tmp_path / "a.csv").read_bytes() == b"old"


def test_two_runs_that_save_one_model_leave_each_others_temporary_file(tmp_path):
    path, calls = tmp_path / ("茅" * 80 + ".zip"), itertools.count()
    with before_each_step(lambda *_: next(calls) == 1 and write_atomically({path: b"second"})):
        write_atomically({path: b"first"})
    assert files_in(tmp_path) == {path.name: b"first"}


@posix
def test_a_real_kill_between_two_moves(cli, tmp_path):
    bars(days=150).to_csv("p.csv")
    command, out = ("forecast", "p.csv", "--model", "drift", "--save", "m.zip"), tmp_path / "closecall-out"
    cli(*command, "--end", "2024-12-20")
    old = files_in(out)
    assert ending(start("os:replace", "SIGKILL@11", *command, folder=tmp_path)) == (-signal.SIGKILL, "")
    killed = files_in(out)
    assert UNFINISHED in killed
    assert killed["predictions.csv"] != old["predictions.csv"] and killed["run.toml"] == old["run.toml"]
    assert cli("forecast", "p.csv", "--load", "m.zip", "--out", "loaded").status == 0
    assert cli(*command).status == 0
    assert files_in(out).keys() == old.keys()
    assert all(files_in(out)[name] == killed[name] for name in ("predictions.csv", "journal.csv"))


def searched(folder):
    return table(search("dmpso", trials=3, folder=folder))


def test_a_search_killed_after_or_within_any_line_ends_as_an_unbroken_one(tmp_path):
    unbroken, files = searched(tmp_path / "unbroken"), files_in(tmp_path / "unbroken")
    ends = list(itertools.accumulate(map(len, files[JOURNAL].splitlines(keepends=True))))
    for size in (end - lost for end in ends for lost in (0, 1, 20)):
        assert searched(lay(tmp_path / str(size), files | {JOURNAL: files[JOURNAL][:size]})).equals(unbroken)


def test_a_search_on_a_disk_that_fills_at_any_step_goes_on(tmp_path):
    unbroken = searched(None)
    for moment in itertools.count():
        with suppress(OutputError), full_at(moment):
            searched(tmp_path / str(moment))
            break
        assert searched(tmp_path / str(moment)).equals(unbroken)
    assert moment > 15


@posix
def test_a_line_cut_short_is_not_joined_to_another_workers(tmp_path):
    unbroken = searched(tmp_path)
    with open_store(tmp_path, IDENTITY) as store:
        with pytest.raises(OSError, match="too large"), files_limited_to((tmp_path / JOURNAL).stat().st_size + 9):
            store.remember("seconds", 1.0)
        store.remember("seconds", 2.0)
    assert searched(tmp_path).equals(unbroken)
