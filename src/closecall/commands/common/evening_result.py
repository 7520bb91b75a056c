from dataclasses import dataclass

import pandas as pd

from closecall.commands.common.forms import Location, to_path
from closecall.commands.common.notices import ModelAge, OldBars
from closecall.commands.common.result import ReportResult
from closecall.commands.common.spec import SavingSpec
from closecall.data.skipped import Skipped
from closecall.forecasters.archive import SavedModel, save_model
from closecall.report.blocks import Block, Paragraph


@dataclass(frozen=True, repr=False, eq=False)
class EveningResult(ReportResult):
    """What the results of the commands that can save a model share."""

    spec: SavingSpec
    model: SavedModel
    skipped: list[Skipped]
    # By symbol, the date of a last bar that was left out because the rest of the list lacks it.
    early: dict[str, pd.Timestamp]
    old_bars: list[OldBars]
    # Only a loaded model has one.
    age: ModelAge | None

    def save_model(self, path: Location) -> None:
        """Keep the model in a file, for `load` to use."""
        save_model(self.model, to_path(path))

    def describe_out(self) -> list[Block]:
        saved = [Paragraph(self._say("saved", path=self.spec.save), "quiet")] if self.spec.save else []
        return [*super().describe_out(), *saved]
