from dataclasses import dataclass

import pandas as pd

from closecall.commands.common.result import ScoredResult
from closecall.commands.common.spec import SCORE_FILES
from closecall.commands.compare.spec import MATRIX, VARIANT_FILES, CompareSpec


@dataclass(frozen=True, repr=False, eq=False)
class CompareResult(ScoredResult):
    """Models' scores on unseen dates. `predictions` and `metrics` hold each model's first run.

    Attributes:
        variants: With variants, seeds or a baseline, each score's mean and deviation, and the paired test.
        runs: With those, the scores of every run.
        points: For each model that a sweep stands for, the swept settings' values.
        matrix: With that option, the inputs, outcomes and splits.
    """

    spec: CompareSpec
    variants: pd.DataFrame
    runs: pd.DataFrame
    points: pd.DataFrame
    matrix: pd.DataFrame
    # Whether the bars were cut short, so that the test lies where the posts do.
    is_cut_to_posts: bool

    @property
    def file_names(self) -> tuple[str, ...]:
        return (*SCORE_FILES, *self._list_own_tables())

    def _list_own_tables(self) -> dict[str, pd.DataFrame]:
        tables = zip((*VARIANT_FILES, MATRIX), (self.variants, self.runs, self.matrix), strict=True)
        return {name: table for name, table in tables if not table.empty}

    def list_tables(self) -> dict[str, pd.DataFrame]:
        return super().list_tables() | self._list_own_tables()
