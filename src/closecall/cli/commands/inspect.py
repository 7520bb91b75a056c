from pathlib import Path

import closecall
from closecall.cli.options import READING, Reading


def inspect(data: Path | None = None, /, *, options: Reading = READING) -> None:
    """Show what was read from a price file, and what was dropped or repaired.

    Args:
        data: A price file as its vendor saved it, or a folder of them.
    """
    from closecall.cli.screen import present
    from closecall.report.outputs import INSPECT_FILES

    present(closecall.inspect(data, **options.keywords()), options.out, INSPECT_FILES)
