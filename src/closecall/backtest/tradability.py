"""How much of a model's gain over the last close came from bars on which nobody could have traded."""

import numpy as np
import pandas as pd

from closecall.backtest.execution import make_execution_prices
from closecall.backtest.settings import TradingSettings
from closecall.core.splits import find_latest
from closecall.data.bars import Bars
from closecall.evaluation.caveats import OBSTACLES, SHARES
from closecall.evaluation.metrics import BETTER, compute_gain
from closecall.evaluation.predictions import to_log_returns

# A day on which less money than this changed hands is too thin for any real order.
THIN_DAY = 100_000
# The limit of an ST stock, which most files do not flag, and the room for its rounding.
_ST_LIMIT, _ROUNDING, _MONTH = 0.05, 0.003, 20


def attribute_gain(
    scores: pd.DataFrame, predictions: pd.DataFrame, stocks: list[Bars], weights: np.ndarray | float = 1
) -> pd.DataFrame:
    """Give each win in `scores` the share of its gain that came from each of the OBSTACLES."""
    keys, wins = [key for key in ("symbol", "model", "horizon") if key in scores], scores[scores["verdict"] == BETTER]
    if wins.empty:
        return scores.assign(**dict.fromkeys(SHARES, np.nan))
    is_won = pd.MultiIndex.from_frame(predictions[keys]).isin(pd.MultiIndex.from_frame(wins[keys]))
    table, gain = predictions[is_won], (compute_gain(predictions) * weights)[is_won]
    obstacle, rows_of = np.full(len(table), "", object), table.groupby("symbol").indices
    for bars in (bars for bars in stocks if bars.symbol in rows_of):
        obstacle[rows_of[bars.symbol]] = _find_obstacles(bars, table.iloc[rows_of[bars.symbol]])
    parts = {share: gain * (obstacle == name) for share, name in zip(SHARES, OBSTACLES, strict=True)}
    sums = table[keys].assign(gain=gain, **parts).groupby(keys).sum()
    return scores.join(sums[list(SHARES)].div(sums["gain"], axis=0), on=keys)


def _find_obstacles(bars: Bars, table: pd.DataFrame) -> np.ndarray:
    """Name, for each forecast, what stood in the way of trading on it."""
    at_close, at_open = (make_execution_prices(bars, TradingSettings(), fill) for fill in ("close", "open"))
    if not (at_close and at_open):
        return np.full(len(table), "")
    rows = find_latest(at_close.dates, table["as_of"].to_numpy())
    following = np.minimum(rows + 1, len(at_close.dates) - 1)
    locked = (at_close.locked != 0)[rows] | (at_open.locked != 0)[following] | _mark_st_limits(bars)[rows]
    money = pd.Series(at_close.shares_traded * at_close.price).groupby(at_close.days).transform("sum").to_numpy()
    thin = np.minimum(money[rows], money[following]) < THIN_DAY
    forecast, last_move = to_log_returns(table, "forecast"), bars.frame["log_return"].to_numpy()[rows]
    bounce = (forecast * last_move < 0) & (abs(forecast) < _estimate_spread(bars, rows.min()))
    return np.select([locked, thin, bounce], OBSTACLES, "")


def _mark_st_limits(bars: Bars) -> np.ndarray:
    """Mark closes at the day's extreme and 5% from the last, after a month that kept within that."""
    frame = bars.frame
    move = np.expm1(frame["log_return"]).abs()
    is_held = (move > _ST_LIMIT - _ROUNDING) & (move.rolling(_MONTH, min_periods=1).max() < _ST_LIMIT + _ROUNDING)
    is_extreme = (frame["close"] == frame["high"]) | (frame["close"] == frame["low"])
    return np.asarray(is_held & is_extreme) & (bars.instrument.board is not None and bars.frequency == "daily")


def _estimate_spread(bars: Bars, first: int) -> float:
    """Estimate the bid-ask spread by Roll's method, from how much of each move comes straight back.

    Over a day a reversal may be real, so there only what has come back by the next open counts.
    """
    frame = bars.frame.iloc[first:]
    move = frame["log_return"]
    back = move if bars.frequency == "intraday" else move - np.log(frame["close"] / frame["open"])
    echoes = move * back.shift(-1)
    return 2 * float(np.sqrt(-echoes.mean())) if echoes.mean() < -2 * echoes.sem() else 0.0
