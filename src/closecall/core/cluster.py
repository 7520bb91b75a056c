"""Running the map's whole fits on a Ray cluster. Ray is imported only when one is asked for."""

import logging
import socket
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from importlib.util import find_spec
from typing import Any
from urllib.parse import urlsplit

from closecall.core.errors import CloseCallError, SettingError

_TIMEOUT_SECONDS = 3

# Sets a worker up for the maps inside its task, given the cluster if they may use it too.
Setup = Callable[["Cluster | None"], AbstractContextManager[None]]


class ClusterError(CloseCallError):
    """The cluster cannot be reached, or lost some work."""


class Cluster:
    def __init__(self, cores: int, setup: Setup) -> None:
        self.cores, self._setup = cores, setup
        # By id. Each value is kept beside its reference, so that its id is not given to another.
        self._sent: dict[int, tuple[Any, Any]] = {}
        self._lock = threading.Lock()

    def _send(self, value: Any) -> Any:
        import ray

        with self._lock:
            if id(value) not in self._sent:
                self._sent[id(value)] = value, ray.put(value)
            return self._sent[id(value)][1]

    def map_unordered(
        self, function: Callable[[Any], Any], items: Sequence[Any], checkpoint: Callable[[], None]
    ) -> Generator[tuple[int, Any]]:
        """Yield each item's index and result as they come. What a `partial` binds, the data, is sent only once."""
        import ray

        parts = [function]
        if isinstance(function, partial) and not function.keywords:
            parts = [function.func, *function.args]
        # Each task's own maps, such as a fit's seeds, go to the cores that this one leaves idle.
        cores = self.cores if len(items) < self.cores else 0
        pending: dict[Any, int] = {}
        try:
            task, sent = ray.remote(_run), [self._send(part) for part in parts]
            pending = {task.remote(self._setup, cores, item, *sent): index for index, item in enumerate(items)}
            while pending:
                # Short waits let Ctrl-C through.
                checkpoint()
                for reference in ray.wait(list(pending), timeout=0.2)[0]:
                    yield pending.pop(reference), ray.get(reference)
        except ray.exceptions.RayError as error:
            cause = getattr(error, "cause", error)
            if isinstance(cause, CloseCallError):
                raise cause from None
            raise ClusterError(
                f"The Ray cluster could not finish a fit ({_describe_error(cause)}). Check that its machines are up, "
                "have memory to spare and run this version of closecall, or drop --ray."
            ) from error
        finally:
            for reference in pending:
                ray.cancel(reference)


def _run(setup: Setup, cores: int, item: Any, function: Callable[..., Any], *bound: Any) -> Any:
    with setup(Cluster(cores, setup) if cores else None):
        return function(*bound, item)


def _describe_error(error: BaseException) -> str:
    return f"{type(error).__name__}: {(str(error).strip().splitlines() or [''])[-1][:200]}"


def _check_address(address: str) -> None:
    """Ray itself would retry a wrong address for minutes."""
    try:
        parts = urlsplit(f"//{address}")
        if not (parts.hostname and parts.port) or parts.netloc != address or parts.username is not None:
            raise ValueError(address)
    except ValueError:
        raise SettingError(
            f"--ray {address} is not a host and a port. Give the address that `ray start --head` printed, "
            "as in 127.0.0.1:6379."
        ) from None
    try:
        with socket.create_connection((parts.hostname, parts.port), _TIMEOUT_SECONDS) as head:
            # Ray's head speaks first. Redis, whose port it borrows, and web servers wait to be asked.
            problem = "something else listens there"
            with suppress(TimeoutError):
                if head.recv(1):
                    return
    except (OSError, UnicodeError) as error:
        problem = getattr(error, "strerror", None) or str(error)
    raise ClusterError(
        f"No Ray cluster answers at {address} ({problem}). Start one with `ray start --head`, "
        "correct the address, or drop --ray to use this machine's threads."
    )


@contextmanager
def connect(address: str, setup: Setup) -> Iterator[Cluster]:
    """Join a running cluster. A connection that the caller has made already is used, and left open."""
    if not find_spec("ray"):
        raise SettingError("--ray needs Ray, which is not installed. Run: pip install ray")
    _check_address(address)
    import ray

    ours = not ray.is_initialized()
    try:
        if ours:
            try:
                ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
            except (OSError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
                raise ClusterError(
                    f"Cannot join the Ray cluster at {address} ({_describe_error(error)}). Run closecall on one of its "
                    "machines, with the same versions of Python and Ray."
                ) from error
        elif (joined := ray.get_runtime_context().gcs_address).rpartition(":")[2] != address.rpartition(":")[2]:
            raise ClusterError(f"This process has joined Ray at {joined}, not {address}. Call ray.shutdown() first.")
        if not (cores := int(ray.cluster_resources().get("CPU", 0))):
            raise ClusterError(f"The Ray cluster at {address} has no CPUs, so no fit would start. Add a machine to it.")
        yield Cluster(cores, setup)
    finally:
        if ours:
            ray.shutdown()
