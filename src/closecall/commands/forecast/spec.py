from dataclasses import dataclass

from closecall.commands.common.options import option
from closecall.commands.common.spec import SCORE_FILES, SavingSpec


@dataclass(frozen=True, kw_only=True, eq=False)
class ForecastSpec(SavingSpec):
    """Forecast the next closes with their ranges, and say whether the model has beaten the last close.

    Among many stocks, one that cannot be forecast is skipped and listed.
    """

    FILES = (*SCORE_FILES, "forecast.csv", "journal.csv")

    all_predictions: bool = option("Keep every forecast of the test, even if they run to gigabytes.", False)
