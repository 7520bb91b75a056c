"""The live record: how the forecasts in the journal turned out. It never shares a number with the backtest."""

from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from closecall.core.errors import OutputError
from closecall.evaluation.curves import trace_list_skill
from closecall.evaluation.list_metrics import score_list, sum_by_date
from closecall.evaluation.predictions import COLUMNS
from closecall.forecasters.registry import NAIVE
from closecall.journal.levels import cast_levels
from closecall.journal.table import cast_columns


@dataclass(frozen=True)
class LiveRecord:
    # `actual` is missing where the outcome is not known.
    journal: pd.DataFrame = field(default_factory=lambda: cast_columns(pd.DataFrame())[list(COLUMNS)])
    # This list's. Other lists may have been forecast into the same folder.
    symbols: tuple[str, ...] = ()
    # Why journal.csv had to stay as it was, if it had.
    problem: OutputError | None = None
    # All of the folder's journal of levels.
    levels: pd.DataFrame = field(default_factory=lambda: cast_levels(pd.DataFrame()))

    @cached_property
    def entries(self) -> pd.DataFrame:
        return self.journal[self.journal["symbol"].isin(self.symbols)]

    @cached_property
    def settled(self) -> pd.DataFrame:
        return self.entries.dropna(subset=["actual", "forecast", "last_close"])

    @cached_property
    def scores(self) -> pd.DataFrame:
        return score_list(self.settled, is_growing=True)

    @cached_property
    def curves(self) -> dict[str, pd.Series]:
        return trace_list_skill(sum_by_date(self.settled)) if len(self.settled) else {}

    @property
    def counts(self) -> dict[str, int]:
        """How many forecasts are settled, and how many are waiting."""
        # The last close is issued beside every model, and would double the counts.
        is_tested = self.entries["model"] != NAIVE
        actual = self.entries["actual"][is_tested] if is_tested.any() else self.entries["actual"]
        return {"count": int(actual.count()), "waiting": int(actual.isna().sum())}
