"""Results and progress bars on the terminal."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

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
from closecall.report.blocks import Block, Paragraph
from closecall.report.phrases import Phrases
from closecall.report.terminal import as_text, show

if TYPE_CHECKING:
    from closecall.api.results import RunResult


@contextmanager
def _bar(bars: Progress, label: str, steps: int) -> Iterator[Callable[[], None]]:
    task = bars.add_task(label, total=steps)
    try:
        yield partial(bars.advance, task)
    finally:
        bars.remove_task(task)


@contextmanager
def progress_bars() -> Iterator[None]:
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
    with bars, progress.use_display(partial(_bar, bars)):
        # Rich hides the cursor, and Ctrl-C or a kill would leave it hidden.
        console.show_cursor()
        yield


def display(blocks: Sequence[Block]) -> None:
    console = Console(highlight=False)
    if console.is_terminal:
        show(blocks, console)
    else:
        print(as_text(blocks))


def present(result: "RunResult", folder: Path, files: Sequence[str], model: Path | None = None) -> None:
    say = Phrases(result.spec.lang)
    notes = [say("wrote" if len(files) > 1 else "wrote_one", first=files[0], count=len(files) - 1, folder=folder)] + [
        say("saved", path=model)
    ] * bool(model)
    display([*result.blocks(), *(Paragraph(note, "quiet") for note in notes)])
