"""What the scores allow a summary to claim."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import pandas as pd

from closecall.evaluation.caveats import SHARES
from closecall.evaluation.list_metrics import is_too_early
from closecall.evaluation.metrics import BETTER, SUSPECT, WORSE, average_coverage
from closecall.forecasters.registry import NAIVE

# What an 80% range must have held for the reader to be sent to it.
_USEFUL_COVERAGE = (0.7, 0.9)
_FEWEST_FOR_ADVICE = 30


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
    def suspect(self) -> pd.DataFrame:
        return self.tested[self.tested["verdict"] == SUSPECT]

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
        decided = [self.better] if len(self.models) > 1 else [self.better, self.suspect, self.worse]
        return set(self.tested["horizon"]) - self.early_horizons - set(pd.concat(decided)["horizon"])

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
    def advice_on_ranges(self) -> Literal["", "narrow", "wide", "use"]:
        """Whether the ranges failed, or else are all that is of use."""
        if not self.coverage or len(self.suspect) or self.scores["n"].max() < _FEWEST_FOR_ADVICE:
            return ""
        held, (least, most) = round(self.coverage["coverage80"], 2), _USEFUL_COVERAGE
        return "narrow" if held < least else "wide" if held > most else "use" if self.better.empty else ""

    @property
    def untradable(self) -> pd.Series | None:
        """The clearest win's row, which has the shares of its gain that nobody could have traded."""
        if self.better.empty or SHARES[0] not in self.better:
            return None
        row = self.better.sort_values(["horizon", "skill"], ascending=[True, False]).iloc[0]
        return row if pd.notna(row[SHARES[0]]) else None


def group_unchecked(rows: pd.DataFrame) -> dict[str, list[str]]:
    """Return the models of some scores by the unchecked inputs that they rest on."""
    named = rows[rows["unchecked"] != ""] if "unchecked" in rows else rows[:0].assign(unchecked="")
    return {inputs: list(own.unique()) for inputs, own in named.groupby("unchecked", sort=False)["model"]}
