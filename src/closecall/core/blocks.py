"""Work on many stocks, in blocks. It is mostly Python's own, which threads cannot share, so processes take it."""

import signal
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain

from closecall.core.parallel import Item, Result, count_threads, has_cluster, parallel_map
from closecall.core.progress import track

# Fewer stocks than this are done before a process has started.
MANY_STOCKS = 200
_STOCKS_A_BLOCK = 25
# Each process holds the libraries and a block, and the memory of a run must not grow with the machine's cores.
_MOST_PROCESSES = 4
_IDLE_SECONDS = 10


def _end_quietly_on_interrupt() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def map_blocks(
    function: Callable[[Item], Result], blocks: Sequence[Item], label: str, *, is_local: bool = False
) -> Iterator[Result]:
    """Yield each block's result in order, from the cluster or from other processes.

    The function must be closecall's own, since no other process has a user's. Work that `is_local`, such as reading
    files, stays off the cluster.
    """
    if has_cluster() and not is_local:
        yield from parallel_map(function, blocks, label)
        return
    from joblib import Parallel, delayed, parallel_config

    with parallel_config("loky", inner_max_num_threads=1):
        run = Parallel(
            min(count_threads(), _MOST_PROCESSES),
            return_as="generator",
            batch_size=1,
            max_nbytes=None,
            initializer=_end_quietly_on_interrupt,
            idle_worker_timeout=_IDLE_SECONDS,
        )
    with track(label, len(blocks)) as advance:
        for result in run(map(delayed(function), blocks)):
            advance()
            yield result


def _apply(function: Callable[[Item], Result], block: Sequence[Item]) -> list[Result]:
    return [*map(function, block)]


def map_stocks(
    function: Callable[[Item], Result], stocks: Sequence[Item], label: str, *, is_local: bool = False
) -> Iterator[Result]:
    """Yield each stock's result in order. Only many stocks go to `map_blocks`."""
    if len(stocks) < MANY_STOCKS:
        return map(function, stocks)
    blocks = [stocks[start : start + _STOCKS_A_BLOCK] for start in range(0, len(stocks), _STOCKS_A_BLOCK)]
    return chain.from_iterable(map_blocks(partial(_apply, function), blocks, label, is_local=is_local))
