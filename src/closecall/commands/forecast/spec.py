from dataclasses import dataclass
from typing import Any

from closecall.commands.common import forms
from closecall.commands.common.options import CALL, option
from closecall.commands.common.spec import SCORE_FILES, RecipeSpec, SavingSpec

_EVENING_FILES = ("levels.csv", "reasons.csv", "journal_levels.csv")
HOLDINGS_FILES = ("positions.csv", "portfolio.csv")


@dataclass(frozen=True, kw_only=True, eq=False)
class ForecastSpec(SavingSpec, RecipeSpec):
    """Forecast the next closes with their ranges, and say whether the model has beaten the last close.

    Among many stocks, one that cannot be forecast is skipped and listed.
    """

    FILES = (*SCORE_FILES, "forecast.csv", "journal.csv", *_EVENING_FILES)

    # It is no option of a config, since run.toml is passed on to others.
    holdings: Any = option(
        "A table of what you hold: a symbol and shares, and optionally a cost, a stop and a target.",
        form=forms.HOLDINGS,
        fronts=CALL,
    )
    all_predictions: bool = option("Keep every forecast of the test, even if they run to gigabytes.", False)
