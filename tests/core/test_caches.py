"""Whatever happens to a cache only costs time, and only once."""

import os
import sys
import tempfile
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import jax
import numpy as np
import pytest
from jax._src import compiler
from jax.experimental.compilation_cache.compilation_cache import reset_cache

import closecall
from closecall.core.disk_cache import DiskCache
from closecall.evaluation import fit_cache, walk_forward
from closecall.forecasters.neural import cache
from closecall.forecasters.registry import make_learner
from tests.support.samples import bars, dataset
from tests.support.staged import ending, launch


def each_entry(change):
    def spoil(folder):
        for path in folder.iterdir():
            path.write_bytes(change(path.read_bytes()))

    return spoil


def flipped(content):
    return content[:-99] + bytes([content[-99] ^ 1]) + content[-98:]


def made_a_file(folder):
    folder.rename(folder.with_name("moved"))
    folder.write_bytes(b"a file")


DAMAGE = {
    "emptied": each_entry(lambda content: b""),
    "truncated": each_entry(lambda content: content[:-1]),
    "a flipped bit": each_entry(flipped),
    "a file for the folder": made_a_file,
}


@contextmanager
def read_only(folder):
    """For root too, who acts as nobody meanwhile."""
    if sys.platform == "win32":
        pytest.skip("needs POSIX permissions")
    user = os.geteuid()
    for path in (*folder.rglob("*"), folder):
        path.chmod(0o555)
    os.seteuid(user or 65534)
    try:
        assert os.access(folder, os.R_OK, effective_ids=True) and not os.access(folder, os.W_OK, effective_ids=True)
        yield
    finally:
        os.seteuid(user)


@pytest.fixture
def place():
    """Unlike `tmp_path`, it can be opened to another user."""
    with tempfile.TemporaryDirectory() as name:
        yield Path(name)


def counting(monkeypatch, owner, name):
    calls, original = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given, **named: calls.append(1) or original(*given, **named))
    return calls


@pytest.fixture
def compiling(place, monkeypatch):
    """The cache's folder, and a function that gives its result and how often it had to work."""
    monkeypatch.setenv("CLOSECALL_CACHE", str(place))
    calls = counting(monkeypatch, compiler, "backend_compile_and_load")

    def end_run():
        reset_cache()
        jax.config.update("jax_compilation_cache_dir", None)
        cache.enable_compile_cache.cache_clear()

    def work(factor=2):
        end_run()
        calls.clear()
        cache.enable_compile_cache()
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
        with warnings.catch_warnings(action="error"):
            compiled = cache.compile_cached(jax.jit(lambda x: x * factor).lower(np.arange(3)), {})
            return np.asarray(compiled(np.arange(3))).tolist(), len(calls)

    yield place / "compiled", work
    end_run()


@pytest.fixture
def fitting(place, monkeypatch):
    calls, data = counting(monkeypatch, walk_forward, "fit_forecaster"), dataset(bars(days=150))
    learners, kept = {"drift": make_learner("drift", {})}, fit_cache.FitCache(place / ".fits")

    def work(seed=0):
        calls.clear()
        walk = walk_forward.walk_forward(learners, data, [data.dates[-20]], seed, cache=kept)
        return walk.predictions.to_csv(), len(calls)

    return place / ".fits", work


@pytest.fixture(params=["compiling", "fitting"])
def cached(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_costs_the_work_once(damage, cached):
    folder, work = cached
    result, cost = work()
    assert cost
    DAMAGE[damage](folder)
    assert work() == (result, cost)
    assert work() == (result, 0)


def test_a_read_only_cache_is_still_read(cached, place):
    _, work = cached
    result, cost = work()
    with read_only(place):
        assert work() == (result, 0)
        assert work(3) == work(3) and work(3)[1] == cost


def test_the_locks_and_entries_of_jaxs_own_store_do_no_harm(compiling):
    folder, work = compiling
    (folder / ".lockfile").mkdir(parents=True)
    (folder / "jit_f-0-cache").write_bytes(b"with no file of its time")
    assert [work()[1], work()[1]] == [1, 0]


def test_a_cache_that_cannot_be_made_only_costs_time(compiling, place, monkeypatch):
    (place / "file").write_text("")
    monkeypatch.setenv("CLOSECALL_CACHE", str(place / "file" / "below"))
    _, work = compiling
    assert work() == work() == ([0, 2, 4], 1)


def test_both_are_bounded(compiling, fitting, monkeypatch):
    for (folder, work), module in ((compiling, cache), (fitting, fit_cache)):
        work(2)
        room = int(1.5 * sum(path.stat().st_size for path in folder.iterdir()))
        monkeypatch.setattr(module, "MAX_BYTES", room)
        assert work(3)[1] and work(4)[1]
        assert 0 < sum(path.stat().st_size for path in folder.iterdir()) <= room


def test_the_entry_used_longest_ago_goes_and_no_other_kind_of_file(tmp_path):
    store = DiskCache(tmp_path, ".fit", 2500)
    (tmp_path / "notes.txt").write_bytes(bytes(9000))
    for age, key in enumerate("ab"):
        store.put(key, bytes(1000))
        os.utime(tmp_path / f"{key}.fit", (age, age))
    assert store.get("a") == bytes(1000)
    store.put("c", bytes(1000))
    store.put("too large", bytes(2500))
    assert {path.name for path in tmp_path.iterdir()} == {"a.fit", "c.fit", "notes.txt"}


def test_runs_that_write_and_evict_at_once_never_read_a_wrong_entry(tmp_path):
    def use(seed):
        store, found = DiskCache(tmp_path, ".fit", 35_000), 0
        for key in map(str, np.random.default_rng(seed).integers(6, size=50)):
            value = store.get(key)
            assert value in (None, key.encode() * 10_000)
            found += bool(value)
            store.put(key, key.encode() * 10_000)
        return found

    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(use, range(4)))
    assert len(list(tmp_path.iterdir())) <= 3


def test_two_processes_at_once_share_both_caches_and_one_folder(tmp_path, monkeypatch):
    bars().to_csv(tmp_path / "p.csv")
    monkeypatch.setenv("CLOSECALL_CACHE", str(tmp_path / "缓存"))
    options = {"models": "rnn", "baseline": "rnn", "settings": {"epochs": 2, "seeds": 1}}
    command = "-m closecall compare p.csv --models rnn --baseline rnn --set epochs=2 --set seeds=1 --jobs 1 --out out"
    runs = [launch(*command.split(), folder=tmp_path) for _ in range(2)]
    assert [ending(run) for run in runs] == [(0, "")] * 2
    assert list((tmp_path / "缓存").rglob("*epoch*-cache")) and not list(tmp_path.rglob("*.tmp"))
    written, fits = (
        (tmp_path / "out" / "predictions.csv").read_bytes(),
        counting(monkeypatch, walk_forward, "fit_forecaster"),
    )
    closecall.compare(tmp_path / "p.csv", out=tmp_path / "out", **options)
    assert not fits and (tmp_path / "out" / "predictions.csv").read_bytes() == written
