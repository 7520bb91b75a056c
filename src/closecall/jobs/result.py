"""What a job found."""

from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from closecall.backtest.result import Backtest
from closecall.backtest.settings import BacktestSettings
from closecall.backtest.single_stock import backtest_stocks
from closecall.data.bars import Bars
from closecall.data.skipped import Skipped
from closecall.evaluation.list_metrics import score_list
from closecall.evaluation.metrics import score
from closecall.evaluation.predictions import COLUMNS
from closecall.evaluation.walk_forward import Walk
from closecall.forecasters.archive import SavedModel
from closecall.forecasters.forecaster import Forecaster
from closecall.jobs.spec import Spec

_JOURNAL_TYPES: dict[str, object] = dict.fromkeys(COLUMNS, float) | {"symbol": str, "model": str, "horizon": int}
_JOURNAL_TYPES |= dict.fromkeys(("as_of", "target_date"), "datetime64[s]")


@dataclass(frozen=True)
class Outlook:
    """The next closes."""

    # `status` is ok, stale or skipped, and `note` says why. A skipped file has one line, with no model and no numbers.
    table: pd.DataFrame
    model: SavedModel
    # The scores that speak for the model: this run's, or for a loaded model those saved with it.
    record: pd.DataFrame
    # The same over all the stocks. Empty for one stock, and for a model that was saved without it.
    list_record: pd.DataFrame
    skipped: list[Skipped] = field(default_factory=list)
    # By symbol, the date of a last bar that was left out because the rest of the list lacks it.
    early: dict[str, pd.Timestamp] = field(default_factory=dict)
    # The journal after this run, for its frequency. `actual` is missing where the outcome was not known at its end.
    journal: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=COLUMNS).astype(_JOURNAL_TYPES))


@dataclass(frozen=True)
class Run:
    spec: Spec  # with every default filled in
    stocks: list[Bars]
    predictions: pd.DataFrame
    metrics: pd.DataFrame
    history: pd.DataFrame
    backtest: Backtest[BacktestSettings]
    outlook: Outlook | None = None
    # Each model with the outside factors against itself without them.
    factor_effects: pd.DataFrame = field(default_factory=pd.DataFrame)
    # Each model's last fit.
    fits: list[Forecaster] = field(default_factory=list)

    @cached_property
    def list_metrics(self) -> pd.DataFrame:
        """The scores over all the stocks. Empty for one."""
        is_list = self.metrics["symbol"].nunique() > 1
        return score_list(self.predictions if is_list else self.predictions[:0], is_growing=bool(self.spec.load))


def scored_run(spec: Spec, stocks: list[Bars], walk: Walk) -> Run:
    traded, keys = backtest_stocks(walk.predictions, stocks, spec.backtest, spec.seed), ["symbol", "model", "horizon"]
    metrics = score(walk.predictions, walk.fit_seconds)
    sharpe = traded.summary.set_index(keys)["sharpe"].reindex(pd.MultiIndex.from_frame(metrics[keys]))
    metrics = metrics.assign(sharpe=sharpe.to_numpy())
    return Run(spec, stocks, walk.predictions, metrics, walk.history, traded, fits=list(walk.latest.values()))
