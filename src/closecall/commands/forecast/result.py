from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import pandas as pd

from closecall.commands.common.evening_result import EveningResult
from closecall.commands.common.forms import Location, to_path
from closecall.commands.common.output import check_output
from closecall.commands.common.result import PartlySavedError, ScoredResult
from closecall.commands.forecast.journal import record_forecasts
from closecall.commands.forecast.spec import ForecastSpec
from closecall.core.files import FileInUseError
from closecall.evaluation.list_metrics import mark_journal_hits
from closecall.evaluation.verdict import Verdict
from closecall.journal.live import LiveRecord

RECENT = 10


@dataclass(frozen=True, repr=False, eq=False)
class ForecastResult(EveningResult, ScoredResult):
    """The next closes, and the record of the model that gave them.

    Attributes:
        forecast: A row for each stock, model and horizon. Its `status` is ok, stale or skipped, and `note` says why.
        skipped: The files that gave no forecast, each with its `reason`.
    """

    spec: ForecastSpec
    forecast: pd.DataFrame
    saved_verdict: Verdict | None
    live: LiveRecord

    @property
    def journal(self) -> pd.DataFrame:
        """The forecasts issued so far under `out`, with their outcomes. It is empty without `out`."""
        return self.live.journal

    @property
    def verdict(self) -> Verdict:
        """The scores that speak for the model."""
        return self.saved_verdict or self.evaluation.verdict

    @cached_property
    def recent(self) -> tuple[str, pd.DataFrame]:
        """Each stock's latest outcomes, and their source: the journal once it has any, and until then the test."""
        for source, table in (("live", self.live.settled), ("test", self.predictions)):
            if len(own := self.select_next_bar(table)):
                own = own.sort_values("as_of", kind="stable").groupby("symbol").tail(RECENT).reset_index(drop=True)
                return source, own.join(mark_journal_hits(own))
        return "", own

    def select_next_bar(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return a table's rows of the model, one bar ahead."""
        return table[(table["horizon"] == 1) & (table["model"] == self.plan.models[0])]

    def list_tables(self) -> dict[str, pd.DataFrame]:
        return super().list_tables() | {"forecast.csv": self.forecast}

    def save(self, folder: Location) -> None:
        """Write the command's files in a folder, and enter the forecasts in its journal."""
        check_output(self.spec, path := to_path(folder))
        # That folder's page shows that folder's journal.
        replace(self, live=record_forecasts(path, self.forecast, self.stocks, self.spec.end))._write(path)

    def write_out(self) -> None:
        if self.spec.out:
            self._write(Path(self.spec.out))

    def _write(self, folder: Path) -> None:
        problems = [str(self.live.problem)] if self.live.problem else []
        try:
            super()._write(folder)
        except FileInUseError as error:
            problems.append(str(error))
        if problems:
            rest = "The other files are written, and the journal has lost nothing."
            raise PartlySavedError(" ".join([*problems, rest]), self)
