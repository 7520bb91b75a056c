"""Requests to one host: spaced, retried a few times, and given up when the host keeps failing."""

import io
import warnings
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import redirect_stdout
from threading import Thread
from time import monotonic, sleep
from typing import TypeVar

from tenacity import RetryCallState, Retrying, retry_if_exception_type, stop_after_attempt

from closecall.data.downloads.errors import BlockedError, DownloadError, PassingError

T = TypeVar("T")

TRIES = 3
# One symbol that fails every try may be at fault itself. This many in a row mean that the host is.
STRIKES = 3
WORKER = "closecall-download"
_FIRST_WAIT = 2.0
_LONGEST_REASON = 160


class Throttle:
    def __init__(self, pause: float) -> None:
        self._pause = pause
        self._free_at = 0.0
        self._strikes = 0
        self._blocked = ""

    def call(self, request: Callable[[], T]) -> T:
        if self._blocked:
            raise BlockedError(f"not asked again after: {self._blocked}")
        retrying = Retrying(
            sleep=sleep,
            stop=stop_after_attempt(TRIES),
            wait=_choose_wait,
            retry=retry_if_exception_type(PassingError),
            reraise=True,
        )
        try:
            result = retrying(self._call_once, request)
        except BlockedError as error:
            self._blocked = str(error)
            raise
        except PassingError as error:
            self._strikes += 1
            if self._strikes >= STRIKES:
                self._blocked = str(error)
            raise
        self._strikes = 0
        return result

    def _call_once(self, request: Callable[[], T]) -> T:
        if (early := self._free_at - monotonic()) > 0:
            sleep(early)
        try:
            # The clients print as they go, and set off pandas' warnings.
            with redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
                return request()
        except DownloadError:
            raise
        except Exception as error:  # The clients parse whatever comes, so a block can surface as any error.
            raise PassingError(_describe_failure(error)) from error
        finally:
            self._free_at = monotonic() + self._pause


def call_with_timeout(seconds: float, request: Callable[[], T]) -> T:
    """Give a client a deadline. The thread left behind does not keep the program from ending."""
    outcome: Future[T] = Future()

    def work() -> None:
        try:
            outcome.set_result(request())
        except Exception as error:
            outcome.set_exception(error)

    Thread(target=work, name=WORKER, daemon=True).start()
    return outcome.result(seconds)


def shorten(text: object) -> str:
    return " ".join(str(text).split())[:_LONGEST_REASON]


def _choose_wait(state: RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    return max(_FIRST_WAIT * 3 ** (state.attempt_number - 1), getattr(error, "wait", 0))


def _describe_failure(error: Exception) -> str:
    # requests and curl_cffi each have their own classes, with like names.
    name = type(error).__name__
    if "Timeout" in name:
        return "no reply in time"
    if isinstance(error, OSError) and not isinstance(error, ValueError):
        return f"the connection failed or was cut ({name})"
    return f"the reply was unreadable, as it is when blocked ({name})"
