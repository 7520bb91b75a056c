"""Fitting the trials that the next round will probably ask for, on workers that would otherwise wait.

A guess is used only if the round does ask for it, so guessing changes how soon a search ends and nothing else.
"""

from collections.abc import Callable, Mapping
from concurrent.futures import wait
from functools import partial
from typing import Generic

from closecall.core.parallel import Item, Result, Task, count_threads, start_task


class Lookahead(Generic[Item, Result]):
    """Jobs are given by a key that names what they compute."""

    def __init__(self, work: Callable[[Item], Result]) -> None:
        self._work = work
        self._tasks: dict[str, Task[Result]] = {}

    def run_round(
        self,
        jobs: Mapping[str, Item],
        on_result: Callable[[int, Result], None],
        guess: Callable[[], Mapping[str, Item]],
    ) -> None:
        """`on_result` gets each job's index and result. `guess` gives the next round's jobs, as far as is known."""
        self.keep(jobs)
        waiting = {self._tasks[key].future: index for index, key in enumerate(jobs)}
        while waiting:
            # Windows delivers Ctrl-C only between waits.
            done = wait(waiting, timeout=0.2, return_when="FIRST_COMPLETED").done
            for future in done:
                on_result(waiting.pop(future), future.result())
            if done and 0 < len(waiting) < count_threads():
                self.keep({**jobs, **guess()})

    def keep(self, jobs: Mapping[str, Item]) -> None:
        """Start these jobs unless they have been started, and stop all others."""
        for key in self._tasks.keys() - jobs.keys():
            self._tasks.pop(key).stop()
        for key, job in jobs.items():
            if key not in self._tasks:
                self._tasks[key] = start_task(partial(self._work, job))
