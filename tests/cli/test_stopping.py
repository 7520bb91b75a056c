"""Ctrl-C, wherever it falls."""

import os
import signal
import sys
import threading
from concurrent.futures import CancelledError

import numpy as np
import pytest

from closecall.core import parallel
from closecall.core.parallel import parallel_map, use_workers
from closecall.forecasters.registry import make_learner
from tests.support.samples import bars
from tests.support.staged import STUCK, ending, launch, start

posix = pytest.mark.skipif(sys.platform == "win32", reason="signals a process group")
STOPPED = 130, "closecall: stopped.\n"
RNN = "forecast --model rnn --set seeds=1 --set units=4"
STAGES = {
    "reading": ("closecall.data.readers.files:read_text", "forecast"),
    "compiling": ("jax._src.compiler:backend_compile_and_load", RNN),
    "lightgbm": ("lightgbm:Booster.update", "forecast --model lightgbm"),
    "svm": ("sklearn.svm:SVR.fit", "forecast --model svm"),
    "random forest": ("sklearn.tree:DecisionTreeRegressor._fit", "forecast --model random-forest"),
    "arima": ("statsmodels.tsa.arima.model:ARIMA.loglike", "forecast --model arima"),
    "a search": ("closecall.search.rounds:run_trial", "tune --model ridge"),
    "the committee": ("closecall.features.selection.committee:parallel_map", "select"),
}
# Makes an epoch one native call of a billion batches.
ENDLESS = """
import os, numpy
from closecall.forecasters.neural import programs

def once(function, device, compile=programs._compile_once):
    compiled = compile(function, device)
    def endless(training, table, order, batches, *rest):
        compiled(training, table, order, batches, *rest)
        os.write(1, b"reached\\n")
        return compiled(training, table, order, numpy.int32(1e9), *rest)
    return endless if function.__name__ == "_run_epoch" else compiled

programs._compile_once = once
"""


@pytest.fixture
def folder(tmp_path):
    bars().to_csv(tmp_path / "p.csv")
    return tmp_path


def pressed(process, times=1):
    for _ in range(times):
        os.killpg(process.pid, signal.SIGINT)
    outcome = ending(process)
    with pytest.raises(ProcessLookupError):  # Nothing of its group is left.
        os.killpg(process.pid, 0)
    return outcome


@posix
@pytest.mark.parametrize("module", ["cyclopts", "jax"])
def test_during_imports(module, folder):
    command = [*RNN.split(), "p.csv", "--set", "epochs=1000", "--set", "patience=1000"]
    process = launch("-X", "importtime", "-m", "closecall", *command, folder=folder)
    assert any(f" {module}.".encode() in line for line in process.stderr)
    status, err = pressed(process)
    assert status == 130
    assert err.endswith(STOPPED[1]) and "Traceback" not in err


@posix
@pytest.mark.parametrize("stage", STAGES)
def test_during_the_work(stage, folder):
    target, command = STAGES[stage]
    process = start(target, "repeat", *command.split(), "p.csv", "--jobs", 1, folder=folder)
    assert process.stdout.readline() == b"reached\n"
    assert pressed(process) == STOPPED


@posix
def test_twice_during_an_endless_epoch(folder):
    (folder / "endless.py").write_text(ENDLESS, "utf-8")
    process = launch("-m", "closecall", *RNN.split(), "p.csv", "--plugin", "endless.py", "--jobs", 1, folder=folder)
    assert process.stdout.readline() == b"reached\n"
    assert pressed(process, times=2) == STOPPED


@posix
@pytest.mark.parametrize(("sent", "outcome"), [("SIGINT", STOPPED), ("SIGTERM", (-signal.SIGTERM, ""))])
def test_between_two_moves_the_result_is_finished_first(sent, outcome, folder):
    process = start("os:replace", f"{sent}@2", "inspect", "p.csv", "--out", "out", folder=folder)
    assert ending(process) == outcome
    names = {path.name for path in (folder / "out").iterdir()} - {".closecall.lock"}
    assert names == {".closecall", ".closecall-run", "bars.csv", "run.toml"}


@posix
def test_in_python_a_worker_that_cannot_be_stopped_holds_nobody_up_and_reports_nothing(monkeypatch):
    monkeypatch.setattr(parallel, "_GRACE", 0)
    released, worker, reported = threading.Event(), [], []

    def native_call(_):
        worker.append(threading.current_thread())
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        released.wait(STUCK)

    with pytest.raises(KeyboardInterrupt), use_workers(1):
        parallel_map(native_call, range(2), on_result=lambda *result: reported.append(result))
    assert worker[0].is_alive()
    released.set()
    worker[0].join(STUCK)
    assert len(worker) == 1 and not worker[0].is_alive() and not reported


@pytest.mark.parametrize("name", ["lightgbm", "random-forest", "svm", "arima"])
def test_in_python_a_long_fit_looks_whether_it_is_still_wanted(name):
    learner, rng = make_learner(name, {}), np.random.default_rng(0)
    x, y, earlier = rng.normal(size=(200, 3)), rng.normal(size=200), np.arange(200) < 150
    with use_workers(1):
        parallel._pool.get().stopped.set()
        with pytest.raises(CancelledError):
            learner.estimate(y) if name == "arima" else learner.apply(
                learner.learn(learner.prepare(x, 0), y, (earlier, ~earlier), 0), x
            )
