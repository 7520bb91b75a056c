from dataclasses import dataclass
from typing import Any

import pandas as pd

from closecall.backtest.result import Backtest
from closecall.backtest.settings import PortfolioSettings
from closecall.commands.common.result import ReportResult, list_trading_tables
from closecall.commands.rank.spec import RankSpec
from closecall.evaluation.metrics import BETTER, SUSPECT


@dataclass(frozen=True, repr=False, eq=False)
class RankResult(ReportResult):
    """Stocks in order, and how that order fared on unseen dates.

    Attributes:
        today: The last date's ranking, best first.
        scores: Every stock's score on every test date, with the return that followed.
        daily: Each date's IC, Rank IC and returns by quintile.
        metrics: Each model's scores and verdict.
        history: The networks' losses by epoch.
        portfolio: The trades on the best scores, in the tables `summary`, `equity` and `trades`.
        absent: Members of the universe that have no bars.
    """

    spec: RankSpec
    today: pd.DataFrame
    scores: pd.DataFrame
    daily: pd.DataFrame
    metrics: pd.DataFrame
    history: pd.DataFrame
    portfolio: Backtest[PortfolioSettings]
    absent: list[str]

    @property
    def winners(self) -> pd.DataFrame:
        """The scores of the models whose order beat chance."""
        return self.metrics[self.metrics["verdict"] == BETTER]

    @property
    def suspects(self) -> pd.DataFrame:
        """The scores that are too good to believe."""
        return self.metrics[self.metrics["verdict"] == SUSPECT]

    @property
    def config(self) -> dict[str, Any]:
        return super().config | {"portfolio": self.portfolio.settings.model_dump(exclude_none=True)}

    def list_tables(self) -> dict[str, pd.DataFrame]:
        tables = {f"{name}.csv": getattr(self, name) for name in ("scores", "metrics", "history")}
        return {"ranking.csv": self.today} | tables | list_trading_tables(self.portfolio)
