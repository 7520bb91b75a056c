from pathlib import Path

import closecall
from closecall.cli.options import READING, Factors, Folds, Jobs, Lang, Pairs, Paper, Plugins, Ray, Seed, as_settings


def reproduce(
    study: str,
    /,
    *,
    data: Path = Path("closecall-data"),
    quick: bool = False,
    budget: str | None = None,
    set: Pairs = (),
    export: Path | None = None,
    out: Path | None = None,
    folds: Folds = None,
    factors: Factors = (),
    plugin: Plugins = (),
    seed: Seed = None,
    jobs: Jobs = None,
    ray: Ray = None,
    lang: Lang = None,
    paper: Paper = None,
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
            settings=as_settings(set),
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
