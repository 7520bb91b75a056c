from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

import closecall
from closecall.cli.options import READING, Reading


def reproduce(
    study: str,
    /,
    *,
    data: Path = Path("closecall-data"),
    quick: bool = False,
    budget: str | None = None,
    set: Annotated[tuple[str, ...], Parameter(show_default=False)] = (),
    export: Path | None = None,
    out: Path | None = None,
    folds: int | None = None,
    factors: Annotated[tuple[Path, ...], Parameter(show_default=False)] = (),
    plugin: Annotated[tuple[Path, ...], Parameter(show_default=False)] = (),
    seed: int | None = None,
    jobs: int | None = None,
    ray: str | None = None,
    lang: Literal["en", "zh"] | None = None,
    paper: bool | None = None,
) -> None:
    """Run a published study, and show its figures beside the recipe's, the last close's and auto's.

    A full run can take hours. One that was stopped goes on when the same command is run again.

    Args:
        study: lstm-vs-transformer, transformer-lstm, cnn-bilstm-attention, dmpso-lstm, lstm-sweeps, or a TOML file.
        data: A folder with a file for each of the study's stocks, named after it.
        quick: Run every part very small, in about a minute. The same as --budget quick.
        budget: full, the default, is the study's own recipe. reduced takes minutes.
        set: Change the recipe, as in epochs=20, trials=10, draws=4 or VARIANT.KEY=VALUE. Repeat it for more.
        export: Write the recipe as a config for compare. Nothing is trained, unless --out is given too.
        out: The folder for the results. The default is closecall-out.
        folds: Cut the test into this many parts, and refit before each. The default is 1.
        factors: A file of outside figures to add to the study's inputs. Repeat it for more.
        plugin: A Python file of your own networks and features, which is run. Repeat it for more.
        seed: The same seed gives the same result. The default is 0.
        jobs: How many threads to use. The default is one a core.
        ray: The address of a Ray cluster to fit on, as in 127.0.0.1:6379.
        lang: The language of the result. The default is en.
        paper: Also write figures and tables for print.
    """
    from closecall.api.reproduce import Reproduced
    from closecall.cli.screen import display, present, progress_bars
    from closecall.report.reproduction_files import file_names

    folder = out or READING.out
    with progress_bars():
        result = closecall.reproduce(
            study,
            data,
            quick=quick,
            budget=budget,
            settings=Reading(set=set).keywords()["settings"],
            export=export,
            out=out if export else folder,
            folds=folds,
            factors=factors or None,
            plugin=plugin,
            seed=seed,
            jobs=jobs,
            ray=ray,
            lang=lang,
            paper=paper,
        )
    if isinstance(result, Reproduced):
        present(result, folder, file_names(result.reproduction.setup.study))
    else:
        display(result.blocks())
