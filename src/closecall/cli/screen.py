"""Results and progress bars on the terminal."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    SpinnerColumn,
    TextColumn,
    TimeElapsedColumn,
    TimeRemainingColumn,
)

from closecall.core import progress
from closecall.report.blocks import Block
from closecall.report.terminal import render_text, show


@contextmanager
def _show_bar(bars: Progress, label: str, steps: int) -> Iterator[Callable[[], None]]:
    task = bars.add_task(label, total=steps)
    try:
        yield partial(bars.advance, task)
    finally:
        bars.remove_task(task)


@contextmanager
def show_progress() -> Iterator[None]:
    console = Console(stderr=True)
    columns = (
        SpinnerColumn("line"),
        TextColumn("{task.description}"),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        TimeRemainingColumn(),
    )
    bars = Progress(*columns, console=console, transient=True, disable=not console.is_terminal, refresh_per_second=4)
    with bars, progress.use_display(partial(_show_bar, bars)):
        # Rich hides the cursor, and Ctrl-C or a kill would leave it hidden.
        console.show_cursor()
        yield


def display(blocks: Sequence[Block]) -> None:
    console = Console(highlight=False)
    if console.is_terminal:
        show(blocks, console)
    else:
        print(render_text(blocks))
