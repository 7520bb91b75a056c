"""`reproduce`, as a Python function."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from closecall.api.compare import FIT_CACHE, Compared
from closecall.api.config import read_config
from closecall.api.options import Location, Source, as_path, checked_out
from closecall.api.results import Result
from closecall.api.settings import FACTORS, checked_settings, take
from closecall.api.specs import make_spec
from closecall.core.errors import SettingError
from closecall.jobs.compare_spec import CompareSpec
from closecall.jobs.reproduce import Reproduction, run_reproduction
from closecall.jobs.spec import Language
from closecall.jobs.studies.budget import FULL, QUICK
from closecall.jobs.studies.setup import Setup, set_up
from closecall.jobs.studies.study import Study, study_file
from closecall.report import reproduction, reproduction_files, sections
from closecall.report.blocks import Block, Paragraph
from closecall.report.phrases import Phrases


@dataclass(frozen=True, repr=False, eq=False)
class Reproduced(Compared):
    """The tables of `compare` hold all the study's stocks."""

    reproduction: Reproduction

    @property
    def figures(self) -> pd.DataFrame:
        """Each published figure, beside the recipe as run here, the last close and `auto`."""
        return self._table("figures")

    @property
    def scores(self) -> pd.DataFrame:
        """`metrics`, and the scores that only the studies use."""
        return self._table("scores")

    @property
    def stability(self) -> pd.DataFrame:
        return self.reproduction.stability

    @property
    def trials(self) -> pd.DataFrame:
        return self._table("trials")

    @property
    def votes(self) -> pd.DataFrame:
        return self._table("votes")

    @property
    def functions(self) -> pd.DataFrame:
        return self._table("functions")

    def _table(self, name: str) -> pd.DataFrame:
        return reproduction_files.tables(self.reproduction)[f"{name}.csv"]

    def blocks(self) -> list[Block]:
        say = Phrases(self.spec.lang)
        return [*reproduction.findings(self.reproduction, say), *sections.verdict(self.run, say)]

    def save(self, folder: Location) -> None:
        reproduction_files.write_reproduction(self.reproduction, as_path(folder))


@dataclass(frozen=True, repr=False, eq=False)
class Exported(Result):
    setup: Setup
    # One for each stock.
    paths: list[Path]

    def blocks(self) -> list[Block]:
        say = Phrases(self.setup.stocks[0].spec.lang)
        notes = [say("study_exported", path=path) for path in self.paths]
        notes += [say("study_unexported")] * bool(self.setup.study.searches)
        return [*reproduction.label(self.setup, say), *reproduction.changes(self.setup, say), *map(Paragraph, notes)]


def reproduce(
    study: Location,
    data: Location = "closecall-data",
    *,
    quick: bool = False,
    budget: str | None = None,
    settings: Mapping[str, Any] | None = None,
    export: Location | None = None,
    out: Location | None = None,
    folds: int | None = None,
    factors: Source | Sequence[Source] | None = None,
    plugin: Location | Sequence[Location] | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    ray: str | None = None,
    lang: Language | None = None,
    paper: bool | None = None,
) -> Reproduced | Exported:
    """Run a published study, and show its figures beside the recipe's, the last close's and `auto`'s.

    `study` is one of ours by name, or a TOML file in the same form. `data` is a folder with a file for each of its
    stocks. `budget` is full (the default), reduced or quick, and `settings` such as {"epochs": 20} change it further.
    `export` writes configs for `compare`; nothing is then trained unless `out` is given too.
    """
    if quick and budget not in (None, QUICK):
        raise SettingError(f"--quick and --budget {budget} name two budgets. Drop one.")
    for_models = checked_settings(settings or {}, '{"epochs": 20}')
    for_run = take(for_models, FACTORS, "backtest.")
    recipe = Study.parse(read_config(study_file(str(as_path(study)))), "study option")
    options = {"folds": folds, "factors": factors, "plugin": plugin, "seed": seed, "jobs": jobs, "ray": ray}
    common = make_spec(as_path(data), options | {"lang": lang, "paper": paper, "settings": for_run}, CompareSpec)
    folder = checked_out(out, reproduction_files.file_names(recipe), common)
    setup = set_up(recipe, QUICK if quick else budget or FULL, for_models, common)
    if export is not None:
        exported = Exported(setup, reproduction_files.export(setup, as_path(export)))
        if folder is None:
            return exported
    found = run_reproduction(setup, folder and folder / FIT_CACHE)
    result = Reproduced(found.run.spec, found.run, found)
    if folder:
        result.save(folder)
    return result
