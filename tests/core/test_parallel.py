import threading
import weakref
from concurrent.futures import CancelledError
from contextlib import contextmanager

import numpy as np
import pytest

from closecall.core import progress
from closecall.core.parallel import checkpoint, count_workers, parallel_map, use_workers

# Only a broken map ever waits this long.
STUCK = 30


def test_without_workers_it_is_a_plain_loop():
    assert parallel_map(lambda item: (item, threading.current_thread()), iter("ab")) == [
        (item, threading.current_thread()) for item in "ab"
    ]
    assert count_workers() == 1


def test_results_keep_their_order_and_are_handed_over_as_they_come():
    second_done, seen = threading.Event(), []

    def work(item):
        assert item or second_done.wait(STUCK)
        return item * 10

    def note(index, result):
        seen.append((index, result))
        second_done.set()

    with use_workers(2):
        assert parallel_map(work, [0, 1], on_result=note) == [0, 10]
        assert parallel_map(work, []) == []
    assert seen == [(1, 10), (0, 0)]


@pytest.mark.parametrize("jobs", [1, 3])
def test_nested_maps_finish_on_no_more_threads_than_asked(jobs):
    threads = set()

    def tree(depth):
        threads.add(threading.get_ident())
        return sum(parallel_map(tree, [depth - 1] * 3)) if depth else 1

    with use_workers(jobs):
        assert count_workers() == jobs
        assert parallel_map(tree, [3, 2]) == [27, 9]
    assert len(threads) <= jobs


def test_idle_workers_help_with_an_inner_map():
    both = threading.Barrier(2, timeout=STUCK)
    with use_workers(2):
        [places] = parallel_map(lambda _: parallel_map(lambda _: both.wait(), range(2)), [0])
    assert sorted(places) == [0, 1]


def test_an_error_reaches_the_caller_and_stops_the_other_work():
    started, stopped = threading.Event(), []

    def work(item):
        if item == "fails":
            started.wait(STUCK)
            raise KeyError(item)
        started.set()
        try:
            for _ in range(100 * STUCK):
                checkpoint()
                threading.Event().wait(0.01)
        except CancelledError:
            stopped.append(item)

    with pytest.raises(KeyError, match="fails"), use_workers(2):
        parallel_map(work, ["loops", "fails"])
    assert stopped == ["loops"]


def test_only_a_labelled_map_reports_progress():
    shown = []

    @contextmanager
    def display(label, steps):
        shown.append((label, steps))
        yield lambda: shown.append("step")

    with progress.use_display(display), use_workers(2):
        parallel_map(abs, range(3))
        parallel_map(abs, range(2), "fits")
    assert shown == [("fits", 2), "step", "step"]


def test_an_inner_map_that_has_ended_keeps_nothing_alive():
    def outer(_):
        big = np.zeros(3)
        parallel_map(big.__getitem__, range(3))
        weak = weakref.ref(big)
        del big
        return weak() is None

    with use_workers(1):
        assert parallel_map(outer, [0]) == [True]
