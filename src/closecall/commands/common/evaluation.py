"""What models scored on unseen dates, with everything that a view may show of it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from closecall.backtest.result import Backtest
from closecall.backtest.settings import BacktestSettings
from closecall.commands.common.tally import KEYS, Tally
from closecall.data.bars import Bars
from closecall.evaluation.attention import Weights, measure_weights
from closecall.evaluation.caveats import SHARES, WITHOUT_LIMITS, Reliance, mark_reliance
from closecall.evaluation.curves import Curves, trace_list_skill, trace_stocks
from closecall.evaluation.factor_effect import measure_factor_effects
from closecall.evaluation.list_metrics import score_list, score_sums
from closecall.evaluation.metrics import BETTER, average_coverage, average_skill, judge_scores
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
    # As in a tally.
    sums: pd.DataFrame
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
        if self.metrics["symbol"].nunique() < 2:
            return _qualify(mark_reliance(score_list(self.predictions[:0]), {}), self.sums)
        scores = mark_reliance(score_sums(self.sums, self.metrics, is_growing=self.is_growing), self.reliance)
        return _qualify(scores, self.sums.groupby(level=KEYS[1:]).sum())

    @property
    def omitted(self) -> int:
        """How many of the test's forecasts were scored, but not kept among the predictions."""
        return int(self.metrics["n"].sum()) - len(self.predictions)

    @cached_property
    def pretrained(self) -> list[PretrainedRecord]:
        return find_pretrained_records(self.fits, self.stocks)

    @property
    def unaudited(self) -> list[str]:
        """The models whose training may have seen the test's dates."""
        return [fit.name for fit in self.fits if fit.learner.may_know_test]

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
        return trace_list_skill(self.sums)

    @cached_property
    def weights(self) -> list[Weights]:
        return measure_weights(self.fits, self.stocks, self.horizon)


def _qualify(scores: pd.DataFrame, terms: pd.DataFrame) -> pd.DataFrame:
    """Add the skill without limit closes, and to each win the share of its gain that met each obstacle."""
    if scores.empty:
        return scores.assign(**dict.fromkeys((*SHARES, WITHOUT_LIMITS), np.nan))
    own = terms.reindex(pd.MultiIndex.from_frame(scores[terms.index.names])).set_axis(scores.index)
    shares = own[list(SHARES)].div(own["gain"].where(scores["verdict"] == BETTER), axis=0)
    return scores.join(shares).assign(
        **{WITHOUT_LIMITS: own["free_gain"] / own["free_loss"].where(own["free_loss"] > 0)}
    )


def evaluate(
    walk: Walk, tally: Tally, stocks: list[Bars], audit: Audit, horizon: int, *, is_growing: bool = False
) -> Evaluation:
    metrics, traded = judge_scores(tally.scores, walk.fit_seconds), tally.backtest
    sharpe = traded.summary.set_index(KEYS)["sharpe"].reindex(pd.MultiIndex.from_frame(metrics[KEYS]))
    reliance = audit(metrics)
    metrics = _qualify(mark_reliance(metrics.assign(sharpe=sharpe.to_numpy()), reliance), tally.terms)
    effects = mark_reliance(measure_factor_effects(tally.predictions, stocks), reliance).drop(columns="unchecked")
    tables, fits = (tally.predictions, tally.sums, metrics, walk.history), list(walk.latest.values())
    return Evaluation(stocks, *tables, traded, effects, reliance, fits, horizon, is_growing)
