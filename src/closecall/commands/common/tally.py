"""All that is kept of a test on some stocks. Blocks of a long list are tallied apart, and then joined."""

from dataclasses import dataclass

import pandas as pd

from closecall.backtest.result import Backtest, join_backtests
from closecall.backtest.settings import BacktestSettings
from closecall.backtest.single_stock import backtest_stocks
from closecall.backtest.tradability import attribute_gain
from closecall.data.bars import Bars
from closecall.evaluation.limit_closes import drop_limit_closes
from closecall.evaluation.list_metrics import sum_by_date
from closecall.evaluation.metrics import compute_gain, score_groups

KEYS = ["symbol", "model", "horizon"]


@dataclass(frozen=True)
class Tally:
    predictions: pd.DataFrame
    # By stock, model and horizon: the scores, and the sums that qualify them.
    scores: pd.DataFrame
    terms: pd.DataFrame
    # The same sums over the stocks, by model, horizon and date. Without predictions there are none.
    sums: pd.DataFrame
    backtest: Backtest[BacktestSettings]


def tally_predictions(predictions: pd.DataFrame, stocks: list[Bars], trading: BacktestSettings, seed: int) -> Tally:
    traded, scores = backtest_stocks(predictions, stocks, trading, seed), score_groups(predictions)
    if predictions.empty:
        return Tally(predictions, scores, pd.DataFrame(), pd.DataFrame(), traded)
    parts = attribute_gain(predictions, stocks).join(drop_limit_closes(predictions, stocks))
    terms = parts.assign(gain=compute_gain(predictions)).groupby([predictions[key] for key in KEYS]).sum()
    return Tally(predictions, scores, terms, sum_by_date(predictions, parts), traded)


def join_tallies(tallies: list[Tally]) -> Tally:
    if len(filled := [each for each in tallies if len(each.scores)] or tallies[:1]) == 1:
        return filled[0]
    sums = pd.concat([each.sums for each in filled])
    return Tally(
        pd.concat([each.predictions for each in filled], ignore_index=True),
        pd.concat([each.scores for each in filled], ignore_index=True),
        pd.concat([each.terms for each in filled]),
        sums.groupby(level=sums.index.names, sort=False).sum(),
        join_backtests([each.backtest for each in filled]),
    )
