"""How much of a model's gain over the last close came from bars on which nobody could have traded."""

import numpy as np
import pandas as pd

from closecall.backtest.execution import make_execution_prices
from closecall.backtest.settings import TradingSettings
from closecall.backtest.traits import mark_st_limits
from closecall.core.splits import find_latest
from closecall.data.adjustment.scale import keep_priced
from closecall.data.bars import Bars
from closecall.evaluation.caveats import SHARES
from closecall.evaluation.metrics import compute_gain
from closecall.evaluation.predictions import to_log_returns

# A day on which less money than this changed hands is too thin for any real order.
THIN_DAY = 100_000
# Enough for a whole day of minutes, and for a month of days.
_EARLIER_BARS = 500


def attribute_gain(predictions: pd.DataFrame, stocks: list[Bars]) -> pd.DataFrame:
    """Return each row's gain, in the column of the first of the OBSTACLES that it met, if any."""
    gain, obstacle = compute_gain(predictions), np.full(len(predictions), -1)
    as_of, forecast = predictions["as_of"].to_numpy(), to_log_returns(predictions, "forecast")
    rows_of = predictions.groupby("symbol").indices
    for bars in (bars for bars in stocks if bars.symbol in rows_of):
        rows = rows_of[bars.symbol]
        obstacle[rows] = _find_obstacles(bars, as_of[rows], forecast[rows])
    return pd.DataFrame({name: gain * (obstacle == place) for place, name in enumerate(SHARES)}, predictions.index)


def _find_obstacles(bars: Bars, as_of: np.ndarray, forecast: np.ndarray) -> np.ndarray:
    """Return, for each forecast, the place among the OBSTACLES of what stood in the way of trading on it, or -1."""
    bars = keep_priced(bars, as_of.min(), _EARLIER_BARS)
    at_close, at_open = (make_execution_prices(bars, TradingSettings(), fill) for fill in ("close", "open"))
    if not (at_close and at_open):
        return np.full(len(as_of), -1)
    rows = find_latest(at_close.dates, as_of)
    following = np.minimum(rows + 1, len(at_close.dates) - 1)
    locked = (at_close.locked != 0)[rows] | (at_open.locked != 0)[following] | (mark_st_limits(bars)[0] != 0)[rows]
    money = pd.Series(at_close.shares_traded * at_close.price).groupby(at_close.days).transform("sum").to_numpy()
    thin = np.minimum(money[rows], money[following]) < THIN_DAY
    last_move = bars.read("log_return")[0][rows]
    bounce = (forecast * last_move < 0) & (abs(forecast) < _estimate_spread(bars, rows.min()))
    return np.select([locked, thin, bounce], [0, 1, 2], -1)


def _estimate_spread(bars: Bars, first: int) -> float:
    """Estimate the bid-ask spread by Roll's method, from how much of each move comes straight back.

    Over a day a reversal may be real, so there only what has come back by the next open counts.
    """
    frame = bars.frame.iloc[first:]
    move = frame["log_return"]
    back = move if bars.frequency == "intraday" else move - np.log(frame["close"] / frame["open"])
    echoes = move * back.shift(-1)
    return 2 * float(np.sqrt(-echoes.mean())) if echoes.mean() < -2 * echoes.sem() else 0.0
