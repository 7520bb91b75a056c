"""What models scored on unseen dates, with everything that a view may show of it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from closecall.backtest.result import Backtest
from closecall.backtest.settings import BacktestSettings
from closecall.backtest.single_stock import backtest_stocks
from closecall.backtest.tradability import attribute_gain
from closecall.data.bars import Bars
from closecall.evaluation.attention import Weights, measure_weights
from closecall.evaluation.caveats import Reliance, mark_reliance
from closecall.evaluation.curves import Curves, trace_list_skill, trace_stocks
from closecall.evaluation.factor_effect import measure_factor_effects
from closecall.evaluation.limit_closes import add_skill_without_limits
from closecall.evaluation.list_metrics import score_list, weigh_rows
from closecall.evaluation.metrics import average_coverage, average_skill, score
from closecall.evaluation.pretrained_record import PretrainedRecord, find_pretrained_records
from closecall.evaluation.verdict import Verdict
from closecall.evaluation.walk_forward import Walk
from closecall.forecasters.forecaster import Forecaster

# Given the scores, it says what each model rests on.
Audit = Callable[[pd.DataFrame], Mapping[str, Reliance]]


@dataclass(frozen=True)
class Evaluation:
    """What only a page needs is worked out when it is first asked for."""

    stocks: list[Bars]
    predictions: pd.DataFrame
    metrics: pd.DataFrame
    history: pd.DataFrame
    backtest: Backtest[BacktestSettings]
    factor_effects: pd.DataFrame
    # By model, the user's own inputs that it reads.
    reliance: Mapping[str, Reliance]
    # Each model's last fit, and the horizon that it was fitted for.
    fits: list[Forecaster] = field(default_factory=list)
    horizon: int = 1
    # Whether the same record is tested again each evening, as a saved model's is.
    is_growing: bool = False

    @cached_property
    def list_metrics(self) -> pd.DataFrame:
        is_list = self.metrics["symbol"].nunique() > 1
        table = self.predictions if is_list else self.predictions[:0]
        scores = mark_reliance(score_list(table, is_growing=self.is_growing), self.reliance)
        return _qualify(scores, table, self.stocks, weigh_rows(table) if is_list else 1)

    @cached_property
    def pretrained(self) -> list[PretrainedRecord]:
        return find_pretrained_records(self.fits, self.stocks)

    @cached_property
    def verdict(self) -> Verdict:
        return Verdict(self.metrics, self.list_metrics)

    @cached_property
    def skills(self) -> pd.Series:
        return average_skill(self.metrics)

    @cached_property
    def coverage(self) -> pd.DataFrame:
        return average_coverage(self.metrics)

    @cached_property
    def curves(self) -> list[Curves]:
        return trace_stocks(self.predictions, [bars.symbol for bars in self.stocks])

    @cached_property
    def list_curves(self) -> dict[str, pd.Series]:
        return trace_list_skill(self.predictions)

    @cached_property
    def weights(self) -> list[Weights]:
        return measure_weights(self.fits, self.stocks, self.horizon)


def _qualify(
    scores: pd.DataFrame, predictions: pd.DataFrame, stocks: list[Bars], weights: np.ndarray | float = 1
) -> pd.DataFrame:
    return add_skill_without_limits(attribute_gain(scores, predictions, stocks, weights), predictions, stocks, weights)


def evaluate(
    walk: Walk,
    stocks: list[Bars],
    trading: BacktestSettings,
    seed: int,
    audit: Audit,
    horizon: int,
    *,
    is_growing: bool = False,
) -> Evaluation:
    traded, keys = backtest_stocks(walk.predictions, stocks, trading, seed), ["symbol", "model", "horizon"]
    metrics = score(walk.predictions, walk.fit_seconds)
    sharpe = traded.summary.set_index(keys)["sharpe"].reindex(pd.MultiIndex.from_frame(metrics[keys]))
    reliance = audit(metrics)
    metrics = _qualify(mark_reliance(metrics.assign(sharpe=sharpe.to_numpy()), reliance), walk.predictions, stocks)
    effects = mark_reliance(measure_factor_effects(walk.predictions, stocks), reliance).drop(columns="unchecked")
    fits = list(walk.latest.values())
    return Evaluation(
        stocks, walk.predictions, metrics, walk.history, traded, effects, reliance, fits, horizon, is_growing
    )
