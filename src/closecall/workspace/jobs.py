"""Long work runs in a process of its own. Its state is on disk, so it outlasts a reload and a restart of the app."""

import shutil
import uuid
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Literal

from filelock import FileLock, Timeout
from pydantic import BaseModel

from closecall.core.errors import SettingError
from closecall.core.text import Language
from closecall.workspace.folder import Workspace, read_json, write_file
from closecall.workspace.processes import hand_over

Status = Literal["starting", "waiting", "running", "done", "failed", "cancelled", "interrupted"]
LAB = ("compare", "tune", "select", "reproduce", "sentiment")
# The jobs of one lane run in turn.
LANES = {"update": "today", "train": "today", "demo": "today", "rank": "ranking"} | dict.fromkeys(LAB, "lab")
_KEPT, _MOST_WAITING = 20, 20
# A process that has not reported by then never will.
_START_UP = timedelta(seconds=30)


class State(BaseModel):
    task: str
    options: dict[str, Any]
    language: Language
    created: datetime
    # When its process was last started, and when it ended.
    started: datetime
    ended: datetime | None = None
    status: Status = "starting"
    process: int = 0
    stage: str = ""
    done: int = 0
    total: int = 0
    # In English.
    error: str = ""
    warnings: list[str] = []


@dataclass(frozen=True)
class Job:
    space: Workspace
    id: str

    folder = property(lambda self: self.space.private / "jobs" / self.id)
    # Where a run of the lab has its results.
    out = property(lambda self: self.space.home / "lab" / self.id)
    cancel_mark = property(lambda self: self.folder / "cancel")

    @property
    def lock(self) -> FileLock:
        """Its process holds this, and the system frees it however the process ends."""
        return FileLock(self.folder / "alive.lock")

    def write(self, state: State) -> None:
        write_file(self.folder / "state.json", state)

    def read_written(self) -> State | None:
        return read_json(self.folder / "state.json", State)

    def read(self) -> State | None:
        if not (state := self.read_written()) or not is_active(state):
            return state
        try:
            with self.lock.acquire(timeout=0):
                state = self.read_written()
        except Timeout:
            return state
        if not state or not is_active(state):
            return state
        if self.cancel_mark.exists():
            return state.model_copy(update={"status": "cancelled"})
        is_starting = state.status == "starting" and datetime.now() - state.started < _START_UP
        return state if is_starting else state.model_copy(update={"status": "interrupted"})

    def cancel(self) -> None:
        """The process looks for the mark itself, since its number may by now be another's."""
        self.cancel_mark.touch()

    def launch(self, state: State) -> None:
        self.cancel_mark.unlink(missing_ok=True)
        self.write(state)
        hand_over(self.space.home, self.id)


def is_active(state: State) -> bool:
    return state.status in ("starting", "waiting", "running")


def list_jobs(space: Workspace, lane: str) -> list[tuple[Job, State]]:
    """Return a lane's jobs, latest first."""
    jobs = (Job(space, path.name) for path in (space.private / "jobs").glob(f"{lane}-*"))
    found = [(job, state) for job in jobs if (state := job.read())]
    return sorted(found, key=lambda pair: pair[1].created, reverse=True)


def find_job(space: Workspace, name: str) -> tuple[Job, State] | None:
    return next((pair for lane in set(LANES.values()) for pair in list_jobs(space, lane) if pair[0].id == name), None)


def start_job(space: Workspace, task: str, language: Language, /, **options: Any) -> Job:
    """The same job that has not yet begun is not started twice, as after a double click."""
    with space.lock():
        jobs, now = list_jobs(space, lane := LANES[task]), datetime.now()
        waiting = [(job, state) for job, state in jobs if state.status in ("starting", "waiting")]
        if same := [job for job, state in waiting if (state.task, state.options) == (task, options)]:
            return same[0]
        if len(waiting) >= _MOST_WAITING:
            raise SettingError(f"{len(waiting)} runs are waiting already. Wait for them, or cancel some.")
        for job, _ in [pair for pair in jobs if lane != "lab" and not is_active(pair[1])][_KEPT:]:
            shutil.rmtree(job.folder, ignore_errors=True)
        job = Job(space, f"{lane}-{now:%Y%m%d-%H%M%S}-{uuid.uuid4().hex[:4]}")
        job.launch(State(task=task, options=options, language=language, created=now, started=now))
    return job


def resume_job(job: Job) -> None:
    """A search or a study goes on from what it has saved."""
    with job.space.lock():
        if (state := job.read()) and not is_active(state):
            job.launch(
                State(**state.model_dump(include={"task", "options", "language", "created"}), started=datetime.now())
            )
