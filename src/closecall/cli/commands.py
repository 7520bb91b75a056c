"""The commands. Each imports what it needs only when it runs, so that `--help` answers at once."""

from pathlib import Path

import closecall
from closecall.cli.options import READING, RUNNING, Reading, Running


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
    from closecall.cli.screen import present, progress_bars
    from closecall.report.outputs import FORECAST_FILES

    with progress_bars():
        result = closecall.forecast(data, model, save=save, load=load, **options.keywords())
    present(result, options.out, FORECAST_FILES, save)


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


def inspect(data: Path | None = None, /, *, options: Reading = READING) -> None:
    """Show what was read from a price file, and what was dropped or repaired.

    Args:
        data: A price file as its vendor saved it, or a folder of them.
    """
    from closecall.cli.screen import present
    from closecall.report.outputs import INSPECT_FILES

    present(closecall.inspect(data, **options.keywords()), options.out, INSPECT_FILES)


def models(name: str | None = None, /) -> None:
    """List the models, their settings and the feature sets.

    Args:
        name: A model whose settings to explain.
    """
    from closecall.cli.screen import display

    display(closecall.models(name).blocks())
