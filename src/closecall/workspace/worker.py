"""The process of one job. It loads its libraries, and then reads the job's name and workspace from its input."""

import gc
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from importlib import import_module
from pathlib import Path
from typing import Any

from filelock import FileLock

from closecall.core import progress
from closecall.core.errors import CloseCallError, OutputError
from closecall.workspace.folder import Workspace
from closecall.workspace.jobs import LANES, Job, State

_LOOK_SECONDS, _REPORT_SECONDS = 0.1, 0.3
_EVENING = ("workspace.tasks", "commands.forecast.run", "forecasters.pretrained.model")


class Reporter:
    """Keeps the job's state on disk. Any thread may report."""

    def __init__(self, job: Job, state: State) -> None:
        self.job, self.state, self._lock, self._written = job, state, threading.Lock(), 0.0
        self._is_tracking = False

    def report(self, **changes: Any) -> None:
        with self._lock:
            self.state = self.state.model_copy(update=changes)
            self.job.write(self.state)
            self._written = time.monotonic()

    def enter(self, stage: str) -> None:
        self.report(stage=stage, done=0, total=0)

    def warn(self, text: str) -> None:
        self.report(warnings=[*self.state.warnings, text])

    @contextmanager
    def track(self, label: str, steps: int) -> Iterator[Callable[[], None]]:
        """Only the outermost count is shown."""
        with self._lock:
            is_inner, self._is_tracking = self._is_tracking, True
        if is_inner:
            yield lambda: None
            return
        done = 0

        def advance() -> None:
            nonlocal done
            done += 1
            if time.monotonic() - self._written > _REPORT_SECONDS:
                with suppress(OutputError):
                    self.report(done=done, total=steps)

        self.report(done=0, total=steps)
        try:
            yield advance
        finally:
            self._is_tracking = False
        self.report(done=0, total=0)


def _watch(job: Job) -> None:
    while not job.cancel_mark.exists():
        time.sleep(_LOOK_SECONDS)
    # Files that are being moved in hold this signal back until they are.
    os.kill(os.getpid(), signal.SIGTERM)


def work(job: Job) -> None:
    with job.lock:
        if not (state := job.read_written()):
            return
        (reporter := Reporter(job, state)).report(status="waiting", process=os.getpid())
        try:
            with FileLock(job.space.private / f"{LANES[state.task]}.lock"), progress.use_display(reporter.track):
                reporter.report(status="running", started=datetime.now())
                from closecall.workspace.tasks import run_task

                run_task(job, state, reporter)
        except CloseCallError as error:
            reporter.report(status="failed", error=str(error), ended=datetime.now())
        except Exception as error:
            traceback.print_exc()
            text = f"closecall itself failed ({type(error).__name__}). The details are in {job.folder / 'log.txt'}."
            reporter.report(status="failed", error=text, ended=datetime.now())


def main() -> None:
    # As on the command line, the collector would otherwise walk the libraries again and again as they load.
    gc.set_threshold(100_000)
    for module in _EVENING:
        import_module(f"closecall.{module}")
    name, _, home = sys.stdin.buffer.read().decode(errors="surrogateescape").partition("\n")
    if home:
        job = Job(Workspace(Path(home)), name)
        with (job.folder / "log.txt").open("wb") as log:
            os.dup2(log.fileno(), sys.stderr.fileno())
        threading.Thread(target=_watch, args=[job], daemon=True).start()
        work(job)
    gc.freeze()


if __name__ == "__main__":
    main()
