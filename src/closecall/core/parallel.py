"""The one `map` that all independent work goes through."""

import os
import weakref
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, contextmanager, nullcontext
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, field, replace
from functools import partial
from threading import Event, Lock, Thread
from typing import Generic, TypeVar

from threadpoolctl import threadpool_limits

from closecall.core.cluster import Cluster, connect
from closecall.core.progress import track

Item = TypeVar("Item")
Result = TypeVar("Result")
# Seconds to wait for the workers after an error or Ctrl-C.
_GRACE = 2


@dataclass(frozen=True)
class _Pool:
    threads: ThreadPoolExecutor
    size: int
    cluster: Cluster | None
    stopped: Event = field(default_factory=Event)


_pool: ContextVar[_Pool | None] = ContextVar("pool", default=None)
_in_worker: ContextVar[bool] = ContextVar("in_worker", default=False)


@contextmanager
def use_workers(jobs: int | None = None, ray: str | None = None) -> Iterator[None]:
    """Give `parallel_map` this many threads; by default, one a core. With `ray`, whole fits go to that cluster."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with (
        nullcontext() if ray is None else connect(ray, partial(_use_pool, 1)) as cluster,
        _use_pool(jobs or cores, cluster),
    ):
        yield


@contextmanager
def _use_pool(size: int, cluster: Cluster | None) -> Iterator[None]:
    pool = _Pool(ThreadPoolExecutor(size, thread_name_prefix="closecall"), size, cluster)
    token = _pool.set(pool)
    try:
        # Our matrices are too small to gain from BLAS threads, which would only compete with the workers.
        with threadpool_limits(1, user_api="blas"):
            yield
    finally:
        _pool.reset(token)
        pool.stopped.set()
        # Nothing can stop a thread inside one native call, such as an SVM's fit. It ends at its next checkpoint.
        closer = Thread(target=partial(pool.threads.shutdown, cancel_futures=True), name="closecall_closer")
        closer.start()
        closer.join(_GRACE)


def count_workers() -> int:
    pool = _pool.get()
    return 1 if pool is None else pool.cluster.cores if pool.cluster else pool.size


def count_threads() -> int:
    pool = _pool.get()
    return pool.size if pool else 1


def has_cluster() -> bool:
    pool = _pool.get()
    return bool(pool and pool.cluster)


def checkpoint() -> None:
    """Long loops call this, so that an error elsewhere or Ctrl-C ends them soon."""
    pool = _pool.get()
    if pool and pool.stopped.is_set():
        raise CancelledError


@dataclass(frozen=True)
class Task(Generic[Result]):
    """Work that may turn out not to be needed."""

    future: Future[Result]
    stopped: Event

    def stop(self) -> None:
        """It ends at its next checkpoint."""
        self.stopped.set()
        self.future.cancel()


def start_task(function: Callable[[], Result]) -> Task[Result]:
    """Queue work for the threads of `use_workers`. Only `stop` ends it early."""
    pool = _pool.get()
    assert pool is not None
    own = replace(pool, stopped=Event())

    def work() -> Result:
        _pool.set(own)
        _in_worker.set(True)
        return function()

    return Task(pool.threads.submit(copy_context().run, work), own.stopped)


def parallel_map(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    label: str = "",
    *,
    on_result: Callable[[int, Result], None] | None = None,
) -> list[Result]:
    """Apply a function to each item and return the results in order. Outside `use_workers` it is a plain loop.

    A `label` marks whole fits, which get a progress bar and go to the cluster if there is one. Their function, items
    and results must be picklable. `on_result` gets each item's index and result as soon as it is there, in this
    process, one at a time, and never after the map has failed.

    A map inside a map works through its own items, and idle workers take those it has not reached.
    So nesting cannot deadlock, never exceeds the number of workers, and leaves no core unused.
    """
    items, pool, lock = list(items), _pool.get(), Lock()
    results: dict[int, Result] = {}
    ended = Event()

    def end() -> None:
        with lock:
            ended.set()

    with track(label, len(items)) as advance, ExitStack() as ending:
        ending.callback(end)

        def finish(index: int, result: Result) -> None:
            with lock:
                if ended.is_set():
                    return
                results[index] = result
                if on_result:
                    on_result(index, result)
                advance()

        def work(index: int) -> None:
            checkpoint()
            finish(index, function(items[index]))

        if pool is None:
            for index in range(len(items)):
                work(index)
        elif label and pool.cluster:
            with closing(pool.cluster.map_unordered(function, items, checkpoint)) as finished:
                for index, result in finished:
                    finish(index, result)
        else:
            _run_on_threads(pool.threads, work, len(items))
    return [results[index] for index in range(len(items))]


def _run_on_threads(threads: ThreadPoolExecutor, work: Callable[[int], None], count: int) -> None:
    # A cancelled item stays in the queue until a worker is free. It must not keep the work's arrays alive that long.
    weak = weakref.ref(work)

    def work_in_worker(index: int) -> None:
        _in_worker.set(True)
        if wanted := weak():
            wanted(index)

    futures: list[Future[None]] = [threads.submit(copy_context().run, work_in_worker, index) for index in range(count)]
    if _in_worker.get():
        taken = []
        for index, future in enumerate(futures):
            if future.cancel():
                work(index)
            else:
                taken.append(future)
        futures = taken
    else:
        # Windows delivers Ctrl-C only between waits.
        while (waited := wait(futures, timeout=0.2, return_when="FIRST_EXCEPTION")).not_done:
            for future in waited.done:
                future.result()
    for future in futures:
        future.result()
