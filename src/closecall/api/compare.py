"""Comparing models, as a Python function."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Unpack

import pandas as pd

from closecall.api.options import Location, RunOptions, Source, as_path, checked_out, read_stocks
from closecall.api.results import Comparison
from closecall.api.specs import make_spec
from closecall.jobs.compare import run_compare
from closecall.jobs.compare_spec import CompareSpec
from closecall.jobs.variants import Experiment
from closecall.report import variants as variant_report
from closecall.report.blocks import Block
from closecall.report.outputs import COMPARE_FILES, write_run
from closecall.report.phrases import Phrases

FIT_CACHE = ".fits"


@dataclass(frozen=True, repr=False, eq=False)
class Compared(Comparison):
    run: Experiment

    @property
    def variants(self) -> pd.DataFrame:
        """With variants, seeds or a baseline: each score's mean and deviation, and the paired test."""
        return self.run.variants

    @property
    def runs(self) -> pd.DataFrame:
        """With variants, seeds or a baseline: the scores of every run."""
        return self.run.runs

    def blocks(self) -> list[Block]:
        return super().blocks() + variant_report.blocks(self.run, Phrases(self.spec.lang))

    def save(self, folder: Location) -> None:
        section = variant_report.blocks(self.run, Phrases(self.spec.lang))
        write_run(self.run, as_path(folder), variant_report.files(self.run), [section])


def compare(
    data: Source | None = None,
    models: str | Sequence[str] | None = None,
    *,
    variants: Mapping[str, Mapping[str, Any]] | None = None,
    seeds: int | None = None,
    baseline: str | None = None,
    predictions: Source | None = None,
    out: Location | None = None,
    **options: Unpack[RunOptions],
) -> Compared:
    """Score models on dates that they have not seen, and test each against the last close.

    `variants` are as a config's [variants.NAME] tables. `seeds` repeats each model, and `baseline` names the one to
    test the others against. `predictions` is a table of another tool's forecasts, to be scored alike.
    """
    own = {"variants": variants, "seeds": seeds, "baseline": baseline, "predictions": predictions}
    spec = make_spec(data, {**options, **own, "models": models}, CompareSpec)
    folder = checked_out(out, [*COMPARE_FILES, *variant_report.VARIANT_FILES], spec)
    run = run_compare(spec, read_stocks(data, spec), folder and folder / FIT_CACHE)
    result = Compared(run.spec, run)
    if folder:
        result.save(folder)
    return result
