"""The feature committee, as a Python function."""

from dataclasses import dataclass
from typing import Unpack

import pandas as pd

from closecall.api.options import Location, RunOptions, Source, as_path, checked_out, read_stocks
from closecall.api.results import Comparison
from closecall.api.specs import make_spec
from closecall.evaluation.difference import Difference
from closecall.features.selection.committee import Rule
from closecall.jobs.select import Screening, SelectSpec, run_select
from closecall.report import selection
from closecall.report.blocks import Block
from closecall.report.phrases import Phrases


@dataclass(frozen=True, repr=False, eq=False)
class Selection(Comparison):
    screening: Screening

    @property
    def votes(self) -> pd.DataFrame:
        """The table of votes.csv."""
        return selection.votes_table(self.screening)

    @property
    def kept(self) -> list[str]:
        """The inputs kept before the test began, ready to pass as `features`."""
        return list(self.votes.query("kept")["feature"])

    @property
    def gain(self) -> Difference:
        """The model with the committee's inputs against the same model with all."""
        return self.screening.gain

    def blocks(self) -> list[Block]:
        return selection.summary(self.screening, Phrases(self.spec.lang))

    def save(self, folder: Location) -> None:
        selection.write_selection(self.screening, as_path(folder))


def select(
    data: Source | None = None,
    model: str | None = None,
    *,
    rule: Rule | None = None,
    out: Location | None = None,
    **options: Unpack[RunOptions],
) -> Selection:
    """Grade the inputs by five methods, keep the useful ones, and test on unseen dates whether that helped.

    `features` names the candidates; by default they are the set `all` and the data's own columns. `model` is scored
    with the kept inputs and with all, and is `lightgbm` by default.
    """
    spec = make_spec(data, {**options, "models": model, "rule": rule}, SelectSpec)
    folder = checked_out(out, selection.SELECT_FILES, spec)
    screening = run_select(spec, read_stocks(data, spec))
    result = Selection(screening.run.spec, screening.run, screening)
    if folder:
        result.save(folder)
    return result
