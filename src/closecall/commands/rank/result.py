from dataclasses import dataclass
from typing import Any

import pandas as pd

from closecall.backtest.result import Backtest
from closecall.backtest.settings import PortfolioSettings
from closecall.commands.common.evening_result import EveningResult
from closecall.commands.common.result import list_trading_tables
from closecall.commands.rank.spec import TABLES, RankSpec
from closecall.evaluation.metrics import BETTER, SUSPECT
from closecall.evaluation.pretrained_record import PretrainedRecord


@dataclass(frozen=True, repr=False, eq=False)
class RankResult(EveningResult):
    """Stocks in order, and how that order fared on unseen dates.

    Attributes:
        today: The last date's ranking, best first. Its `obstacle` says why a stock cannot be bought next.
        unranked: The stocks and files that are not in it, each with its `reason`.
        scores: Every stock's score on every test date, with the return that followed.
        daily: Each date's IC, Rank IC and returns by quintile.
        metrics: Each model's scores and verdict.
        decay: For each day after the purchase, the Rank IC and the outer fifths' returns above the mean.
        years: The portfolio's and equal weight's return in each year.
        history: The networks' losses by epoch.
        portfolio: The trades on the best scores, in the tables `summary`, `equity` and `trades`.
        absent: Members of the universe that have no bars.
    """

    spec: RankSpec
    today: pd.DataFrame
    unranked: pd.DataFrame
    scores: pd.DataFrame
    daily: pd.DataFrame
    metrics: pd.DataFrame
    decay: pd.DataFrame
    years: pd.DataFrame
    history: pd.DataFrame
    portfolio: Backtest[PortfolioSettings]
    absent: list[str]
    # The scores that speak for each model, with what its portfolio earned.
    record: pd.DataFrame
    # Whether they were saved with a loaded model, which has had too few dates since for its own.
    is_saved_record: bool
    pretrained: list[PretrainedRecord]

    @property
    def winners(self) -> pd.DataFrame:
        """The scores of the models whose order beat chance, or whose portfolio led."""
        is_win = (self.record["verdict"] == BETTER) | (self.record["excess_low"] > 0)
        return self.record[is_win & (self.record["verdict"] != SUSPECT)]

    @property
    def suspects(self) -> pd.DataFrame:
        """The scores that are too good to believe."""
        return self.record[self.record["verdict"] == SUSPECT]

    @property
    def config(self) -> dict[str, Any]:
        return super().config | {"portfolio": self.portfolio.settings.model_dump(exclude_none=True)}

    def list_tables(self) -> dict[str, pd.DataFrame]:
        tables = {f"{name}.csv": getattr(self, name) for name in TABLES}
        return {"ranking.csv": self.today} | tables | list_trading_tables(self.portfolio)
