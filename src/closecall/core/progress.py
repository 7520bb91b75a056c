"""Long work reports its progress here; whoever started it decides whether and how that is shown."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

# Given a label and a number of steps, a display yields the function to call after each step.
Display = Callable[[str, int], AbstractContextManager[Callable[[], None]]]

_display: ContextVar[Display | None] = ContextVar("display", default=None)


@contextmanager
def use_display(display: Display) -> Iterator[None]:
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)


def track(label: str, steps: int) -> AbstractContextManager[Callable[[], None]]:
    display = _display.get()
    return display(label, steps) if display and label else nullcontext(lambda: None)
