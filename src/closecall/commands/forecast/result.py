from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import pandas as pd

from closecall.commands.common.evening_result import EveningResult
from closecall.commands.common.forms import Location, to_path
from closecall.commands.common.output import check_output
from closecall.commands.common.result import PartlySavedError, ScoredResult
from closecall.commands.forecast.holdings import Holdings
from closecall.commands.forecast.journal import record_forecasts
from closecall.commands.forecast.levels import PERIODS
from closecall.commands.forecast.spec import HOLDINGS_FILES, ForecastSpec
from closecall.commands.forecast.track_record import add_extremes, count_evenings, count_outcomes
from closecall.core.files import FileInUseError
from closecall.evaluation.list_metrics import mark_journal_hits
from closecall.evaluation.verdict import Verdict
from closecall.journal.levels import NAME as LEVELS_JOURNAL
from closecall.journal.live import LiveRecord

RECENT = 10


@dataclass(frozen=True, repr=False, eq=False)
class ForecastResult(EveningResult, ScoredResult):
    """The next closes, and the record of the model that gave them.

    Attributes:
        forecast: A row for each stock, model and horizon. Its `status` is ok, stale or skipped, and `note` says why.
        levels: A row for each current stock and a day, a week and a month, with its lows, highs and limit prices.
        reasons: What most moved each forecast, the width of its range, and its change since the close before.
        skipped: The files that gave no forecast, each with its `reason`.
    """

    spec: ForecastSpec
    forecast: pd.DataFrame
    saved_verdict: Verdict | None
    levels: pd.DataFrame
    reasons: pd.DataFrame
    # By symbol: the network's `score`, its `percentile` in the market, its `rank` and the `earlier_rank`.
    standing: pd.DataFrame
    holdings: Holdings | None
    live: LiveRecord

    @property
    def positions(self) -> pd.DataFrame | None:
        """With `holdings`, each one's value, profit, range, share of the risk, and chance of its stop and target."""
        return self.holdings and self.holdings.positions

    @property
    def portfolio(self) -> pd.DataFrame | None:
        """With `holdings`, the range of their whole value on each test date and the latest."""
        return self.holdings and self.holdings.portfolio

    @property
    def file_names(self) -> tuple[str, ...]:
        return (*self.spec.FILES, *(HOLDINGS_FILES if self.holdings else ()))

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

    @cached_property
    def outcomes(self) -> pd.DataFrame:
        """By symbol and horizon, how often each claim came true, in the same source as `recent`."""
        model, is_live = self.plan.models[0], self.recent[0] == "live"
        closes = self.live.settled if is_live else self.predictions
        closes = closes[(closes["model"] == model) & closes["horizon"].isin(PERIODS)]
        levels = (
            self.live.levels[self.live.levels["symbol"].isin(self.live.symbols)]
            if is_live
            else add_extremes(closes, self.stocks)
        )
        if is_live and self.spec.end:
            levels = levels[levels["target_date"] <= pd.Timestamp(self.spec.end)]
        return count_outcomes(closes, levels)

    @cached_property
    def total_outcomes(self) -> pd.DataFrame:
        return self.outcomes.groupby("horizon").sum()

    @cached_property
    def evenings(self) -> pd.DataFrame:
        """For each evening in the journal, latest first, how its forecasts of the next bar turned out."""
        return count_evenings(self.select_next_bar(self.live.entries))

    @cached_property
    def previous(self) -> pd.DataFrame:
        """By symbol, the forecast of the last bar from the close before: as issued, or else from the test."""
        before = pd.Series({bars.symbol: bars.frame.index.to_numpy()[-2] for bars in self.stocks})
        tables = [self.select_next_bar(table) for table in (self.live.entries, self.predictions)]
        tables = [table[table["as_of"] == table["symbol"].map(before)] for table in tables if len(table)]
        return (pd.concat(tables) if tables else self.predictions[:0]).drop_duplicates("symbol").set_index("symbol")

    def select_next_bar(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return a table's rows of the model, one bar ahead."""
        return table[(table["horizon"] == 1) & (table["model"] == self.plan.models[0])]

    def list_tables(self) -> dict[str, pd.DataFrame]:
        tables = {f"{name}.csv": getattr(self, name) for name in ("forecast", "levels", "reasons")}
        if self.holdings:
            tables |= dict(zip(HOLDINGS_FILES, (self.positions, self.portfolio), strict=True))
        return super().list_tables() | tables | {LEVELS_JOURNAL: self.live.levels}

    def save(self, folder: Location) -> None:
        """Write the command's files in a folder, and enter the forecasts in its journal."""
        check_output(self.spec, path := to_path(folder), self.file_names)
        # That folder's page shows that folder's journal.
        live = record_forecasts(path, self.forecast, self.levels, self.holdings, self.stocks, self.spec.end)
        replace(self, live=live)._write(path)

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
