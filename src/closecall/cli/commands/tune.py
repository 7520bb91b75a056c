from pathlib import Path

import closecall
from closecall.cli.options import RUNNING, Running


def tune(
    data: Path | None = None,
    /,
    *,
    model: str | None = None,
    search: str | None = None,
    trials: int | None = None,
    minutes: float | None = None,
    space: Path | None = None,
    particles: int | None = None,
    literal: bool | None = None,
    trial_seeds: int | None = None,
    trial_patience: int | None = None,
    fresh: bool = False,
    options: Running = RUNNING,
) -> None:
    """Search a model's settings, then score the winner once on dates that the search never saw.

    A search that was stopped goes on when the same command is run again.

    Args:
        data: A price file as its vendor saved it, or a folder of them.
        model: One of `closecall models`. The default is lstm.
        search: One of dmpso, pso, random, bayes, hyperband and grid. The default is dmpso.
        trials: Stop after this many. One trial is one fit. The default is 30, or the whole grid.
        minutes: Start no trial after this long.
        space: A TOML file with lines such as window = [5, 10, 20]. The default is the model's own.
        particles: The size of a swarm. The default leaves at least ten iterations.
        literal: Use the published form of dmpso, which drifts toward zero. It is for reproductions only.
        trial_seeds: How many networks a trial averages. The default is 1; the winner gets all its seeds.
        trial_patience: The most epochs that a trial waits for a gain. The default is 4; the winner waits in full.
        fresh: Discard the search saved under --out, and start again.
    """
    from closecall.cli.screen import present, progress_bars
    from closecall.report.tuning import TUNE_FILES

    with progress_bars():
        result = closecall.tune(
            data,
            model,
            search=search,
            trials=trials,
            minutes=minutes,
            space=space,
            particles=particles,
            literal=literal,
            trial_seeds=trial_seeds,
            trial_patience=trial_patience,
            fresh=fresh,
            **options.keywords(),
        )
    present(result, options.out, TUNE_FILES)
