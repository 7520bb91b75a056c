from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from closecall.commands.common.config import write_run_config
from closecall.commands.common.result import Result, ScoredResult
from closecall.commands.common.spec import RUN_CONFIG
from closecall.commands.compare.result import CompareResult
from closecall.commands.compare.spec import VARIANT_FILES
from closecall.commands.reproduce.files import MARKDOWN, name_configs, name_files, name_tables
from closecall.commands.reproduce.setup import Setup
from closecall.commands.tune.result import TuneResult
from closecall.report.blocks import Block
from closecall.report.markdown import render_markdown


@dataclass(frozen=True, repr=False, eq=False)
class ReproduceResult(ScoredResult):
    """A study as it ran here. `predictions` and `metrics` hold all its stocks.

    Attributes:
        figures: Each published figure, beside the recipe as run here, the improved network, the last close and `auto`.
        scores: `metrics`, and the scores that only the studies use.
        steps: The scores of each step from the main network's recipe to `improved`.
        stability: Each score's deviation over a variant's draws.
        trials: The trials of the study's searches.
        votes: The votes of the study's committee.
        functions: The swarms on the study's test functions.
        variants: Each score's mean and deviation over a variant's runs, and the paired test.
        runs: The scores of every run.
    """

    setup: Setup
    # One for each stock, with the searches' winners among the variants.
    comparisons: list[CompareResult]
    # By symbol and search.
    tunings: dict[tuple[str, str], TuneResult]
    figures: pd.DataFrame
    scores: pd.DataFrame
    steps: pd.DataFrame
    stability: pd.DataFrame
    best_points: pd.DataFrame
    trials: pd.DataFrame
    votes: pd.DataFrame
    functions: pd.DataFrame
    variants: pd.DataFrame
    runs: pd.DataFrame

    @property
    def config(self) -> dict[str, Any]:
        """The options with which `compare` repeats the first stock."""
        return self.comparisons[0].config

    @property
    def file_names(self) -> tuple[str, ...]:
        return name_files(self.setup.study)

    def list_tables(self) -> dict[str, pd.DataFrame]:
        names = [*VARIANT_FILES, *(f"{name}.csv" for name in name_tables(self.setup.study))]
        return super().list_tables() | {name: getattr(self, name.removesuffix(".csv")) for name in names}

    def list_files(self) -> dict[str, bytes]:
        configs = zip(name_configs(Path(RUN_CONFIG), self.setup.study), self.comparisons, strict=True)
        files = super().list_files() | {str(path): write_run_config(own.config, own.stocks) for path, own in configs}
        return files | {MARKDOWN: render_markdown(self._view.describe_findings(self, self._say))}


@dataclass(frozen=True, repr=False, eq=False)
class ExportResult(Result):
    """A study's recipe as configs for `compare`.

    Attributes:
        paths: The configs, one for each stock.
    """

    setup: Setup
    paths: list[Path]

    def blocks(self) -> list[Block]:
        return list(self._view.summarize_export(self, self._say))
