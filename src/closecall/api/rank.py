"""Ranking stocks, as a Python function."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Unpack

import pandas as pd

from closecall.api.options import Location, RunOptions, Source, as_path, checked_out, read_stocks
from closecall.api.results import RunResult
from closecall.api.specs import make_spec
from closecall.backtest.result import Backtest
from closecall.backtest.settings import PortfolioSettings
from closecall.jobs.rank import Ranking, RankSpec, run_rank
from closecall.report import ranking
from closecall.report.blocks import Block
from closecall.report.phrases import Phrases


@dataclass(frozen=True, repr=False, eq=False)
class Ranked(RunResult):
    run: Ranking

    @property
    def today(self) -> pd.DataFrame:
        """The last date's ranking, best first."""
        return self.run.today

    @property
    def scores(self) -> pd.DataFrame:
        return self.run.scores

    @property
    def daily(self) -> pd.DataFrame:
        """Each date's IC, Rank IC and returns by quintile."""
        return self.run.daily

    @property
    def metrics(self) -> pd.DataFrame:
        return self.run.metrics

    @property
    def portfolio(self) -> Backtest[PortfolioSettings]:
        """With the tables `summary`, `equity` and `trades`."""
        return self.run.portfolio

    def blocks(self) -> list[Block]:
        return ranking.summary(self.run, Phrases(self.spec.lang))

    def save(self, folder: Location) -> None:
        ranking.write_ranking(self.run, as_path(folder))


def rank(
    data: Source | None = None,
    models: str | Sequence[str] | None = None,
    *,
    members: Location | None = None,
    out: Location | None = None,
    **options: Unpack[RunOptions],
) -> Ranked:
    """Score stocks against each other, test that order on unseen dates, and give the last date's ranking.

    `data` is a folder or a long table. `members` is a file that says which stocks were in the universe on each date.
    """
    spec = make_spec(data, {**options, "models": models, "members": members}, RankSpec)
    folder = checked_out(out, ranking.RANK_FILES, spec)
    run = run_rank(spec, read_stocks(data, spec))
    result = Ranked(run.spec, run)
    if folder:
        result.save(folder)
    return result
