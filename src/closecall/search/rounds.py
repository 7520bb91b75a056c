"""Running a search: propose a round, fit what is new in it side by side, and tell the results in order."""

import math
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import partial

from closecall.core import progress
from closecall.core.cluster import ClusterError
from closecall.core.errors import CloseCallError
from closecall.core.parallel import count_threads, has_cluster, parallel_map
from closecall.search.lookahead import Lookahead
from closecall.search.methods import SWARMS, Method
from closecall.search.store import Store, suppose_ending
from closecall.search.trials import Outcome, Proposal

# Gives the loss to minimise. It must be picklable to run on a cluster.
Objective = Callable[[Proposal], float]
# Repeats cost no time, so a budget in minutes alone would never end them.
_MOST_REPEATS = 100
# Trials of fewer seconds than this would end while the next ones were being guessed.
_WORTH_GUESSING = 0.05


@dataclass(frozen=True)
class Budget:
    """Whichever is reached first ends the search. Both count what earlier runs of the same search have spent."""

    trials: int | None = None
    minutes: float | None = None


def run_trial(objective: Objective, proposal: Proposal) -> Outcome:
    started = time.perf_counter()
    try:
        loss = float(objective(proposal))
        error = "" if math.isfinite(loss) else f"Its loss was {loss}."
    except (CancelledError, ClusterError):
        raise
    except Exception as failure:  # Whatever one point does to a model, the others are still worth trying.
        error = (str(failure) if isinstance(failure, CloseCallError) else repr(failure))[:500]
    return Outcome(None if error else loss, time.perf_counter() - started, error)


def _attempt_in_time(objective: Objective, job: tuple[Proposal, float]) -> Outcome | None:
    proposal, deadline = job
    return run_trial(objective, proposal) if time.time() < deadline else None


class _Search:
    def __init__(self, store: Store, method: Method, objective: Objective, budget: Budget) -> None:
        self.store, self.method, self.work = store, method, partial(_attempt_in_time, objective)
        self.limit = min(budget.trials or math.inf, method.most_trials or math.inf)
        self.started = time.time() - store.recall("seconds", 0)
        self.deadline = self.started + 60 * (budget.minutes or math.inf)
        # For each distinct fit, the first trial that asked for it.
        self.first: dict[str, int] = {}
        self.lookahead = Lookahead(self.work)

    def run(self, advance: Callable[[], None]) -> None:
        position = 0
        while position < self.limit:
            if self.limit == math.inf and position - max(self.first.values(), default=0) > _MOST_REPEATS:
                return
            proposals = self.method.propose_round(self.store.trials[:position])
            stop = int(min(position + len(proposals), self.limit))
            for proposal in proposals[len(self.store.trials) - position : stop - position]:
                self.store.add(proposal, self.method.space)
            self._fit(position, stop, advance)
            if not self._tell(position, stop, advance):
                return
            position = stop

    def _fit(self, start: int, stop: int, advance: Callable[[], None]) -> None:
        new = [
            trial
            for trial in self.store.trials[start:stop]
            if self.first.setdefault(Proposal.read(trial).key, trial.number) == trial.number and not Outcome.read(trial)
        ]

        def save_outcome(index: int, outcome: Outcome | None) -> None:
            if outcome:
                self.store.save_outcome(new[index].number, outcome)
                self.store.remember("seconds", time.time() - self.started)
                advance()

        # The first trial runs whatever the time, so that there is a result.
        jobs = [(Proposal.read(trial), self.deadline if trial.number else math.inf) for trial in new]
        if self.method.name in SWARMS and count_threads() > 1 and not has_cluster():
            self.lookahead.run_round({job[0].key: job for job in jobs}, save_outcome, partial(self._guess, start, stop))
        else:
            parallel_map(self.work, jobs, "trials", on_result=save_outcome)

    def _guess(self, start: int, stop: int) -> dict[str, tuple[Proposal, float]]:
        """Return the next trials of the particles that have landed. They hold unless a slower one takes the lead."""
        trials = self.store.trials
        outcomes = [Outcome.read(trials[self.first[Proposal.read(trial).key]]) for trial in trials[start:stop]]
        if stop >= self.limit or not any(each.seconds >= _WORTH_GUESSING for each in outcomes if each):
            return {}
        supposed = map(suppose_ending, trials[start:stop], outcomes)
        proposals = self.method.propose_round([*trials[:start], *supposed])[: int(min(self.limit - stop, stop - start))]
        landed = [proposal for proposal, outcome in zip(proposals, outcomes, strict=False) if outcome]
        return {each.key: (each, self.deadline) for each in landed if each.key not in self.first}

    def _tell(self, start: int, stop: int, advance: Callable[[], None]) -> bool:
        """Return whether the whole round was told. It is not when the time ran out."""
        for trial in self.store.trials[start:stop]:
            if trial.state.is_finished():
                continue
            first = self.first[Proposal.read(trial).key]
            if (outcome := Outcome.read(self.store.trials[first])) is None:
                return False
            if not Outcome.read(trial):
                self.store.save_outcome(trial.number, replace(outcome, seconds=0.0, repeats=first))
                advance()
            self.store.tell(trial, outcome)
        return True


@contextmanager
def _track_budget(search: _Search) -> Iterator[Callable[[], None]]:
    """Show one bar over what is left of the budget. Bars for each round and fit would only flicker under it."""
    began, shown = time.time(), 0
    by_time = search.limit == math.inf
    left = search.deadline - began if by_time else search.limit - sum(map(bool, map(Outcome.read, search.store.trials)))
    with progress.track("seconds" if by_time else "trials", max(math.ceil(left), 0)) as step:

        def advance() -> None:
            nonlocal shown
            for _ in range(int(min(time.time() - began, left)) - shown if by_time else 1):
                step()
                shown += 1

        with progress.use_display(lambda label, steps: nullcontext(lambda: None)):
            yield advance


def run_search(store: Store, method: Method, objective: Objective, budget: Budget) -> None:
    """Bring the store's trials up to the budget, fitting none that it has already."""
    search = _Search(store, method, objective, budget)
    with _track_budget(search) as advance:
        try:
            search.run(advance)
        finally:
            search.lookahead.keep({})
