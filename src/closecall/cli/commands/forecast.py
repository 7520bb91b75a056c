from pathlib import Path

import closecall
from closecall.cli.options import RUNNING, Running


def forecast(
    data: Path | None = None,
    /,
    *,
    model: str | None = None,
    save: Path | None = None,
    load: Path | None = None,
    options: Running = RUNNING,
) -> None:
    """The next closes with their ranges, and whether the model has beaten the last close.

    Args:
        data: A price file as its vendor saved it, or a folder of them.
        model: One of `closecall models`. The default is auto.
        save: Keep the trained model in this file.
        load: Forecast with a saved model, without training.
    """
    from closecall.api.results import PartlySavedError
    from closecall.cli.screen import display, present, progress_bars
    from closecall.report.outputs import FORECAST_FILES

    try:
        with progress_bars():
            result = closecall.forecast(data, model, save=save, load=load, **options.keywords())
    except PartlySavedError as error:
        display(error.result.blocks())
        raise
    present(result, options.out, FORECAST_FILES, save)
