"""The one `map` that all independent work goes through."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, field
from threading import Event
from typing import TypeVar

from threadpoolctl import threadpool_limits

from closecall.core.progress import task

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class _Pool:
    threads: ThreadPoolExecutor
    stopped: Event = field(default_factory=Event)


_pool: ContextVar[_Pool | None] = ContextVar("pool", default=None)
_in_worker: ContextVar[bool] = ContextVar("in_worker", default=False)


@contextmanager
def workers(jobs: int | None = None, ray: str | None = None) -> Iterator[None]:
    """Give `parallel_map` this many threads; by default, one a core."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    pool = _Pool(ThreadPoolExecutor(jobs or cores, thread_name_prefix="closecall"))
    token = _pool.set(pool)
    try:
        # Our matrices are too small to gain from BLAS threads, which would only compete with the workers.
        with threadpool_limits(1, user_api="blas"):
            yield
    finally:
        _pool.reset(token)
        pool.stopped.set()
        pool.threads.shutdown(cancel_futures=True)


def checkpoint() -> None:
    """Long loops call this, so that an error elsewhere or Ctrl-C ends them soon."""
    pool = _pool.get()
    if pool and pool.stopped.is_set():
        raise CancelledError


def parallel_map(function: Callable[[Item], Result], items: Iterable[Item], label: str = "") -> list[Result]:
    """Apply a function to each item and return the results in order. Outside `workers` it is a plain loop.

    A `label` marks whole fits, which get a progress bar. Their function, items and results must be picklable.

    A map inside a map works through its own items, and idle workers take those it has not reached.
    So nesting cannot deadlock, never exceeds the number of workers, and leaves no core unused.
    """
    items = list(items)
    with task(label, len(items)) as advance:
        return _on_threads(function, items, advance)


def _on_threads(function: Callable[[Item], Result], items: list[Item], advance: Callable[[], None]) -> list[Result]:
    def work(item: Item) -> Result:
        checkpoint()
        result = function(item)
        advance()
        return result

    def work_in_worker(item: Item) -> Result:
        _in_worker.set(True)
        return work(item)

    if (pool := _pool.get()) is None:
        return [work(item) for item in items]
    futures = [pool.threads.submit(copy_context().run, work_in_worker, item) for item in items]
    if _in_worker.get():
        for index, item in enumerate(items):
            if futures[index].cancel():
                futures[index] = Future()
                futures[index].set_result(work(item))
    else:
        # Windows delivers Ctrl-C only between waits.
        while (waited := wait(futures, timeout=0.2, return_when="FIRST_EXCEPTION")).not_done:
            for future in waited.done:
                future.result()
    return [future.result() for future in futures]
