"""What the scores allow a summary to claim."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from closecall.evaluation.list_metrics import is_too_early
from closecall.evaluation.metrics import BETTER, WORSE, average_coverage
from closecall.forecasters.registry import NAIVE

# The least that an 80% range must have held for the reader to be sent to it.
_USEFUL_COVERAGE = 0.7


@dataclass(frozen=True)
class Verdict:
    by_stock: pd.DataFrame
    # The scores over all the stocks, which decide if there are any.
    whole: pd.DataFrame

    @property
    def is_list(self) -> bool:
        return not self.whole.empty

    @property
    def scores(self) -> pd.DataFrame:
        return self.whole if self.is_list else self.by_stock

    @cached_property
    def tested(self) -> pd.DataFrame:
        return self.scores[self.scores["model"] != NAIVE]

    @property
    def models(self) -> list[str]:
        return list(self.tested["model"].unique())

    @property
    def better(self) -> pd.DataFrame:
        return self.tested[self.tested["verdict"] == BETTER]

    @property
    def worse(self) -> pd.DataFrame:
        return self.tested[self.tested["verdict"] == WORSE]

    @property
    def early_horizons(self) -> set[int]:
        """The horizons at which the list has too few dates for a test."""
        return set(self.tested["horizon"]) - {row.horizon for row in self.tested.itertuples() if not is_too_early(row)}

    @property
    def unproven_horizons(self) -> set[int]:
        """The list's horizons at which nothing else can be said."""
        decided = self.better if len(self.models) > 1 else pd.concat([self.better, self.worse])
        return set(self.tested["horizon"]) - self.early_horizons - set(decided["horizon"])

    @property
    def leaders(self) -> pd.DataFrame:
        """The best model's row at each horizon."""
        ranked = self.tested.sort_values(["horizon", "p_value", "skill"], ascending=[True, True, False])
        return ranked.drop_duplicates("horizon")

    @property
    def stock_counts(self) -> dict[str, int]:
        """How many of the tests of single stocks say better and worse, and their `total`."""
        verdicts = self.by_stock.loc[self.by_stock["model"] != NAIVE, "verdict"]
        return {each: int((verdicts == each).sum()) for each in (BETTER, WORSE)} | {"total": len(verdicts)}

    @cached_property
    def coverage(self) -> dict[str, float]:
        """How often the ranges held, if there is only one model."""
        held = average_coverage(self.tested if self.models else self.scores)
        return held.iloc[0].to_dict() if len(self.models) <= 1 and len(held) else {}

    @property
    def favours_ranges(self) -> bool:
        """Whether the ranges are of use, and the direction is not."""
        return self.better.empty and self.coverage.get("coverage80", 0) > _USEFUL_COVERAGE
