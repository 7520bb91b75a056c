from pathlib import Path

import closecall
from closecall.cli.options import RUNNING, Running


def compare(data: Path | None = None, /, *, models: str | None = None, options: Running = RUNNING) -> None:
    """Score models on dates that they have not seen, against the last close.

    Args:
        data: A price file as its vendor saved it, or a folder of them.
        models: Names with commas between, as in ridge,lstm. The default is auto.
    """
    from closecall.cli.screen import present, progress_bars
    from closecall.report.outputs import COMPARE_FILES

    with progress_bars():
        result = closecall.compare(data, models, **options.keywords())
    present(result, options.out, COMPARE_FILES)
