"""A search's trials, in an Optuna study that outlives the process.

The study is in Optuna's journal format: one line of JSON a change, flushed to disk as it happens.
"""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import optuna
from filelock import FileLock, Timeout
from optuna.storages import BaseStorage, InMemoryStorage, JournalStorage
from optuna.storages.journal import JournalFileBackend, JournalFileOpenLock
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState, create_trial
from pydantic import BaseModel, Field

from closecall.core.errors import OutputError, SettingError
from closecall.core.files import MANIFEST, check_folder, lock_folder, write_folder, writing_to
from closecall.search.space import Distributions
from closecall.search.trials import Outcome, Proposal

FORMAT = 1
JOURNAL, STUDY = "search.jsonl", "closecall"
_START_AGAIN = "choose another folder with --out, or pass --fresh to discard it"


class Store:
    def __init__(self, storage: BaseStorage) -> None:
        self._storage = storage
        # `load_if_exists` would write to the journal even when the search is then refused.
        open_study = optuna.load_study if storage.get_all_studies() else optuna.create_study
        self.study = open_study(storage=storage, study_name=STUDY)
        self._id = storage.get_study_id_from_name(STUDY)

    @property
    def trials(self) -> list[FrozenTrial]:
        return self.study.get_trials(deepcopy=False)

    def recall(self, key: str, default: Any = None) -> Any:
        return self.study.user_attrs.get(key, default)

    def remember(self, key: str, value: Any) -> None:
        self.study.set_user_attr(key, value)

    def add(self, proposal: Proposal, space: Distributions) -> None:
        # The journal knows a trial only by its place, so a lost line would hand outcomes to the wrong points.
        attributes = {"effort": proposal.effort, "number": len(self.trials)}
        self.study.add_trial(
            create_trial(state=TrialState.RUNNING, params=proposal.point, distributions=space, user_attrs=attributes)
        )

    def save_outcome(self, number: int, outcome: Outcome) -> None:
        """Save an outcome at once. It is told later, when the trials before it have theirs."""
        trial_id = self._storage.get_trial_id_from_study_id_trial_number(self._id, number)
        self._storage.set_trial_user_attr(trial_id, "outcome", asdict(outcome))

    def tell(self, trial: FrozenTrial, outcome: Outcome) -> None:
        self.study.tell(trial.number, *_get_ending(trial, outcome))


def suppose_ending(trial: FrozenTrial, outcome: Outcome | None) -> FrozenTrial:
    """Return the trial as it will be told. One that has no outcome yet is taken to gain nothing."""
    value, state = _get_ending(trial, outcome or Outcome(None, 0.0))
    return create_trial(state=state, value=value, params=trial.params, distributions=trial.distributions)


def _get_ending(trial: FrozenTrial, outcome: Outcome) -> tuple[float | None, TrialState]:
    if outcome.loss is None:
        return None, TrialState.FAIL
    return (None, TrialState.PRUNED) if Proposal.read(trial).effort < 1 else (outcome.loss, TrialState.COMPLETE)


class _NoLock(JournalFileOpenLock):
    """Optuna's own lock is a file that a killed run leaves behind. The one in `open_store` frees itself."""

    def acquire(self) -> bool:
        return True

    def release(self) -> None:
        pass


class _AtomicBackend(JournalFileBackend):
    """A full disk cuts a line short. If room is then found, the next must not be joined to it."""

    def __init__(self, path: Path) -> None:
        super().__init__(str(path), _NoLock(str(path)))
        self._path = path

    def append_logs(self, logs: list[dict[str, Any]]) -> None:
        size = self._path.stat().st_size
        try:
            super().append_logs(logs)
        except OSError:
            os.truncate(self._path, size)
            raise


@contextmanager
def silence_optuna() -> Iterator[None]:
    """Optuna logs each study that it creates."""
    before = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(before)


@contextmanager
def open_store(folder: Path | None, identity: Mapping[str, Any], *, fresh: bool = False) -> Iterator[Store]:
    """Return the search saved in a folder, or a new one. Without a folder it lives in memory.

    `identity` holds, by the names that a user knows, all that decides a trial's loss and the choice of the next.
    """
    with silence_optuna(), ExitStack() as held:
        if folder is None:
            yield Store(InMemoryStorage())
            return
        path = folder / JOURNAL
        with lock_folder(folder):
            try:
                held.enter_context(FileLock(folder / f"{MANIFEST}.search.lock", timeout=0))
            except Timeout:
                raise OutputError(
                    f"Another search is running in {folder}. Wait for it, or choose another folder with --out."
                ) from None
            check_folder(folder, [JOURNAL])
            if fresh or not path.exists():
                write_folder(folder, {JOURNAL: b""})
        with writing_to(path):
            store = _read(path)
            if store.trials:
                _check_identity(store, identity, path)
            else:
                for key, value in {"format": FORMAT, "identity": identity, "paced_for": None, "seconds": 0}.items():
                    store.remember(key, value)
            yield store


def _read(path: Path) -> Store:
    with path.open("r+b") as file:
        # A kill can cut the last line short, and the next would be joined to it.
        *lines, cut = file.read().split(b"\n")
        file.truncate(file.tell() - len(cut))
    try:
        for line in lines[-1:]:
            json.loads(line)  # Optuna would pass over a bad last line, and fail once another followed it.
        store = Store(JournalStorage(_AtomicBackend(path)))
        _check_whole(store)
    except (ArithmeticError, AssertionError, AttributeError, LookupError, RuntimeError, TypeError, ValueError) as error:
        raise OutputError(f"The search saved in {path} is damaged. Restore it, {_START_AGAIN}.") from error
    return store


class _Header(BaseModel, strict=True, defer_build=True):
    identity: dict[str, Any]
    paced_for: int | None = Field(ge=1, le=1_000_000)
    seconds: float = Field(gt=-1e12, lt=1e12)


class _StoredOutcome(BaseModel, strict=True, allow_inf_nan=False, defer_build=True):
    effort: float = Field(gt=0, le=1)
    loss: float | None = None
    seconds: float = 0
    error: str = ""
    repeats: int | None = Field(None, ge=0, le=1_000_000)


def _check_whole(store: Store) -> None:
    """Optuna replays any line that parses. Raise if the result is not what a search leaves."""
    if store.study.directions != [StudyDirection.MINIMIZE]:
        raise ValueError("not one loss")
    trials = store.trials
    if trials and store.recall("format") == FORMAT:
        _Header.model_validate(store.study.user_attrs)
    for trial in trials:
        outcome = Outcome.read(trial)
        _StoredOutcome(effort=Proposal.read(trial).effort, **asdict(outcome) if outcome else {})
        create_trial(state=TrialState.RUNNING, params=trial.params, distributions=trial.distributions)
        is_in_place = trial.user_attrs.get("number", trial.number) == trial.number
        if not is_in_place or trial.distributions != trials[0].distributions:
            raise ValueError(f"trial {trial.number} is out of place")
        if (trial.value, trial.state) not in [(None, TrialState.RUNNING), outcome and _get_ending(trial, outcome)]:
            raise ValueError(f"trial {trial.number} did not end as its outcome says")


def _check_identity(store: Store, identity: Mapping[str, Any], path: Path) -> None:
    if (version := store.recall("format")) != FORMAT:
        raise SettingError(
            f"{path} has format {version!r}, and this closecall reads {FORMAT}. Upgrade, {_START_AGAIN}."
        )
    if changes := list_changes(store.recall("identity"), identity):
        raise SettingError(
            f"{path} holds a search that cannot go on, because {'; '.join(changes)}. Undo that, {_START_AGAIN}."
        )


def list_changes(saved: Mapping[str, Any], identity: Mapping[str, Any]) -> list[str]:
    """Say how a search differs from a saved one, in all that the saved one recorded."""
    return [_describe_change(name, was, identity.get(name)) for name, was in saved.items() if identity.get(name) != was]


def _describe_change(name: str, before: Any, now: Any) -> str:
    if isinstance(before, dict) and isinstance(now, dict):
        key = next(key for key in (*now, *before) if before.get(key) != now.get(key))
        return f"the {name} changed ({key} was {before.get(key, 'absent')}, and is now {now.get(key, 'absent')})"
    return f"the {name} changed (it was {before}, and is now {now})"
