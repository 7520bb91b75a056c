"""`tune`, as a Python function."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Unpack

import pandas as pd

from closecall.api.config import read_config
from closecall.api.options import Location, RunOptions, Source, as_path, checked_out, read_stocks
from closecall.api.results import Comparison
from closecall.api.specs import make_spec
from closecall.jobs.tune import Tuning, run_tune
from closecall.jobs.tune_spec import TuneSpec
from closecall.report.blocks import Block
from closecall.report.phrases import Phrases
from closecall.report.tuning import TUNE_FILES, findings, write_tuning


@dataclass(frozen=True, repr=False, eq=False)
class Tuned(Comparison):
    """`metrics` and `predictions` hold the winner under the model's name, the untuned model and the last close."""

    tuning: Tuning

    @property
    def trials(self) -> pd.DataFrame:
        """The table of trials.csv."""
        return self.tuning.trials

    @property
    def best(self) -> dict[str, Any]:
        """All the winner's settings. best.toml has them with the last date that the search saw."""
        return dict(self.tuning.best_settings)

    @property
    def importance(self) -> pd.Series:
        return pd.Series(self.tuning.importance, dtype=float, name="importance")

    def blocks(self) -> list[Block]:
        title, *scores = super().blocks()
        return [title, *findings(self.tuning, Phrases(self.spec.lang)), *scores]

    def save(self, folder: Location) -> None:
        write_tuning(self.tuning, as_path(folder))


def tune(
    data: Source | None = None,
    model: str | None = None,
    *,
    search: str | None = None,
    trials: int | None = None,
    minutes: float | None = None,
    space: Location | Mapping[str, Any] | None = None,
    particles: int | None = None,
    literal: bool | None = None,
    trial_seeds: int | None = None,
    trial_patience: int | None = None,
    fresh: bool = False,
    out: Location | None = None,
    **options: Unpack[RunOptions],
) -> Tuned:
    """Search a model's settings on validation rows, then score the winner once on dates that the search never saw.

    `search` is dmpso (the default), pso, random, bayes, hyperband or grid. It stops after `trials` or `minutes`.
    `space` is a TOML file, or a mapping such as {"window": [5, 10], "l2": {"low": 1e-4, "high": 0.1, "log": True}}.
    With `out`, the search is saved there as it goes, and the same call goes on from it unless `fresh` is set.
    """
    if space is not None and not isinstance(space, Mapping):
        written = read_config(as_path(space))
        space = written.get("space", written)
    given = {"models": model, "search": search, "trials": trials, "minutes": minutes, "space": space}
    given |= {"particles": particles, "literal": literal, "trial_seeds": trial_seeds, "trial_patience": trial_patience}
    spec = make_spec(data, {**options, **given}, TuneSpec)
    if trials is not None or minutes is not None:
        # A budget that is given replaces the config's whole budget, and the layout that went with it.
        spec = spec.model_copy(
            update={"trials": trials and spec.trials, "minutes": minutes and spec.minutes, "paced_for": None}
        )
    folder = checked_out(out, TUNE_FILES, spec)
    tuning = run_tune(spec, read_stocks(data, spec), folder, fresh=fresh)
    result = Tuned(tuning.spec, tuning.run, tuning)
    if folder:
        result.save(folder)
    return result
