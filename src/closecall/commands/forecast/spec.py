from dataclasses import dataclass

from closecall.commands.common import forms
from closecall.commands.common.options import CALL, option
from closecall.commands.common.spec import SCORE_FILES, RunSpec


@dataclass(frozen=True, kw_only=True, eq=False)
class ForecastSpec(RunSpec):
    """Forecast the next closes with their ranges, and say whether the model has beaten the last close.

    Among many stocks, one that cannot be forecast is skipped and listed.
    """

    FILES = (*SCORE_FILES, "forecast.csv", "journal.csv")

    save: str | None = option("Keep the trained model in this file.", form=forms.PATH, fronts=CALL)
    load: str | None = option("Forecast with the model saved in this file, without training.", form=forms.PATH)

    @property
    def trains(self) -> bool:
        return not self.load
