from pathlib import Path
from typing import Literal

import closecall
from closecall.cli.options import RUNNING, Running


def select(
    data: Path | None = None,
    /,
    *,
    model: str | None = None,
    rule: Literal["evidence", "vote", "study"] | None = None,
    options: Running = RUNNING,
) -> None:
    """Grade the inputs by five methods, keep the useful ones, and test whether that helped.

    Here --features names the candidates, by default the set all and the file's own columns, and --folds is 3.

    Args:
        data: A price file as its vendor saved it, or a folder of them.
        model: The model to score with the kept inputs and with all. The default is lightgbm.
        rule: evidence, the default, keeps what does better than chance. vote keeps what three of the five call strong
            or medium. study is that vote, held against the next close and not the next return.
    """
    from closecall.cli.screen import present, progress_bars
    from closecall.report.selection import SELECT_FILES

    with progress_bars():
        result = closecall.select(data, model, rule=rule, **options.keywords())
    present(result, options.out, SELECT_FILES)
