from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import closecall
from closecall.cli.options import RUNNING, Running


def rank(
    data: Path | None = None,
    /,
    *,
    models: Annotated[str | None, Parameter(alias="--model")] = None,
    members: Path | None = None,
    options: Running = RUNNING,
) -> None:
    """Score stocks against each other, and give today's ranking.

    Here --features is the set ranking by default.

    Args:
        data: A folder of price files, or a long table with a symbol column.
        models: Names with commas between; the first gives today's ranking. The default is auto.
        members: A table of symbol, start and end: when each stock was in the universe.
    """
    from closecall.cli.screen import present, progress_bars
    from closecall.report.ranking import RANK_FILES

    with progress_bars():
        result = closecall.rank(data, models, members=members, **options.keywords())
    present(result, options.out, RANK_FILES)
