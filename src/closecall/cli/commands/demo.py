from pathlib import Path

import closecall
from closecall.cli.options import RUNNING, Running


def demo(*, model: str | None = None, save: Path | None = None, options: Running = RUNNING) -> None:
    """Forecast five days of the S&P 500, from bars that are already installed.

    Args:
        model: One of `closecall models`. The default is auto.
        save: Keep the trained model in this file.
    """
    from closecall.cli.screen import present, progress_bars
    from closecall.report.outputs import FORECAST_FILES

    with progress_bars():
        result = closecall.demo(model, save=save, **options.keywords())
    present(result, options.out, FORECAST_FILES, save)
