from dataclasses import dataclass

import pandas as pd

from closecall.commands.common.result import ScoredResult
from closecall.commands.common.spec import SCORE_FILES
from closecall.commands.compare.spec import VARIANT_FILES, CompareSpec


@dataclass(frozen=True, repr=False, eq=False)
class CompareResult(ScoredResult):
    """Models' scores on unseen dates. `predictions` and `metrics` hold each model's first run.

    Attributes:
        variants: With variants, seeds or a baseline, each score's mean and deviation, and the paired test.
        runs: With those, the scores of every run.
    """

    spec: CompareSpec
    variants: pd.DataFrame
    runs: pd.DataFrame

    @property
    def file_names(self) -> tuple[str, ...]:
        return SCORE_FILES if self.variants.empty else (*SCORE_FILES, *VARIANT_FILES)

    def list_tables(self) -> dict[str, pd.DataFrame]:
        own = {} if self.variants.empty else dict(zip(VARIANT_FILES, (self.variants, self.runs), strict=True))
        return super().list_tables() | own
