from pathlib import Path

import closecall
from closecall.cli.options import RUNNING, Running


def compare(
    data: Path | None = None,
    /,
    *,
    models: str | None = None,
    seeds: int | None = None,
    baseline: str | None = None,
    predictions: Path | None = None,
    options: Running = RUNNING,
) -> None:
    """Score models on dates that they have not seen, against the last close.

    Args:
        data: A price file as its vendor saved it, or a folder of them.
        models: Names with commas between, as in ridge,lstm. The default is auto, or the config's variants.
        seeds: Repeat each model with this many seeds, for a mean and a deviation.
        baseline: The model or variant to test the others against.
        predictions: Another tool's forecasts to score: a table of model, as_of, target_date and forecast.
    """
    from closecall.cli.screen import present, progress_bars
    from closecall.report.outputs import COMPARE_FILES
    from closecall.report.variants import VARIANT_FILES

    with progress_bars():
        result = closecall.compare(
            data, models, seeds=seeds, baseline=baseline, predictions=predictions, **options.keywords()
        )
    present(result, options.out, COMPARE_FILES + VARIANT_FILES * (not result.variants.empty))
