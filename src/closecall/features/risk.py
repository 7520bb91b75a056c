"""What a bar says about the size of the next moves. `auto`'s ranges read these, whatever `--features` is."""

import numpy as np
import pandas as pd

from closecall.data.bars import Bars
from closecall.features.volatility import log_size, surprise
from closecall.markets.limits import price_limits

_ROUNDING = 0.005
_HALF_LIVES = (1.5, 5, 20, 80)
# These two shift a range as well as widen it: a close held back at its limit, or at its extreme, tends to run on.
SHIFTS = ("at_limit", "at_extreme")
MEASURES = (
    *SHIFTS,
    "swing",
    *(f"swing_{bars}" for bars in _HALF_LIVES),
    "long_run",
    "move",
    "week",
    "month",
    "volume",
    "volume_rise",
    "either_limit",
    "friday",
    "time_of_day",
)


def daily_limits(bars: Bars) -> np.ndarray:
    limits = price_limits(bars.instrument, bars.frame.index.to_numpy(), bars.frame["is_st"].to_numpy())
    return limits if bars.frequency == "daily" else np.full(len(limits), np.nan)


def binding_limits(returns: pd.Series, limits: np.ndarray) -> np.ndarray:
    """The limits, with room for rounding, wherever the past year kept to them. Subtractive adjustment does not."""
    broken = pd.Series(np.abs(np.expm1(returns.to_numpy())) > limits + _ROUNDING).rolling(250, min_periods=1).max()
    return np.where(broken, np.nan, limits + _ROUNDING)


def risk_measures(quotes: pd.DataFrame, limits: np.ndarray) -> np.ndarray:
    """(bars, MEASURES), relative to trailing volatility. NaN where the file cannot give one."""
    returns, volatility, close = quotes["log_return"], quotes["volatility"], quotes["close"]
    move = (returns / volatility.shift()).clip(-4, 4)
    body = np.log(close / quotes["open"])
    # Garman and Klass's estimate of the day's deviation, with the night's gap added.
    within = (0.5 * np.log(quotes["high"] / quotes["low"]) ** 2 - (2 * np.log(2) - 1) * body**2).clip(lower=0)
    swing = np.sqrt(within + (returns - body) ** 2).fillna(returns.abs())
    at_limit = np.sign(returns) * (np.abs(np.abs(np.expm1(returns)) - limits) < _ROUNDING)
    log_volume = log_size(quotes["volume"])
    time_of_day = quotes.index - quotes.index.normalize()
    # How large the next move was at this time of day, on earlier days.
    by_time = move.abs().shift(-1).groupby(time_of_day)

    def relative(size: pd.Series) -> pd.Series:
        return np.log(size / volatility + 0.1)

    measures = {
        "at_limit": at_limit,
        "at_extreme": move.abs() * ((close >= quotes["high"]).astype(int) - (close <= quotes["low"])),
        "swing": relative(swing),
        **{f"swing_{bars}": relative(swing.ewm(halflife=bars).mean()) for bars in _HALF_LIVES},
        "long_run": relative(returns.abs().ewm(halflife=250).mean()),
        "move": move,
        "week": move.ewm(halflife=3).mean(),
        "month": move.ewm(halflife=15).mean(),
        "volume": surprise(quotes["volume"]),
        "volume_rise": log_volume - log_volume.ewm(halflife=5).mean(),
        "either_limit": at_limit.abs(),
        "friday": (quotes.index.day_of_week == 4) & (time_of_day == pd.Timedelta(0)),
        "time_of_day": np.log(by_time.transform(lambda sizes: sizes.shift().ewm(halflife=30).mean()) + 0.1),
    }
    return np.column_stack([np.asarray(measures[name], np.float32) for name in MEASURES])
