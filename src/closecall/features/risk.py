"""What a bar says about the size of the next moves. `auto`'s ranges read these, whatever `--features` is."""

import numpy as np
import pandas as pd

from closecall.data.bars import PRICES, Bars
from closecall.features.volatility import compute_surprise, to_log_size
from closecall.markets.limits import get_price_limits

_ROUNDING = 0.005
_YEAR = 250
_HALF_LIVES = (1.5, 5, 20, 80)
# These two shift a range as well as widen it: a close held back at its limit, or at its extreme, tends to run on.
SHIFTS = ("at_limit", "at_extreme")
_SWINGS = ("swing", *(f"swing_{bars}" for bars in _HALF_LIVES), "long_run")
_CALENDAR = ("friday", "time_of_day")
MEASURES = (*SHIFTS, *_SWINGS, "move", "week", "month", "volume", "volume_rise", "either_limit", *_CALENDAR)


def get_daily_limits(bars: Bars) -> np.ndarray:
    limits = get_price_limits(bars.instrument, bars.frame.index.to_numpy(), bars.frame["is_st"].to_numpy())
    return limits if bars.frequency == "daily" else np.full(len(limits), np.nan)


def find_binding_limits(returns: pd.Series, limits: np.ndarray) -> np.ndarray:
    """Return the limits, with room for rounding, where the past year kept to them. Distorted returns do not."""
    bars = np.arange(len(limits))
    broken = np.maximum.accumulate(np.where(np.abs(np.expm1(returns.to_numpy())) > limits + _ROUNDING, bars, -_YEAR))
    return np.where(bars - broken < _YEAR, np.nan, limits + _ROUNDING)


def _smooth(values: np.ndarray, half_life: float) -> np.ndarray:
    return pd.Series(values).ewm(halflife=half_life).mean().to_numpy()


def _estimate_next_size(sizes: np.ndarray, time_of_day: np.ndarray) -> np.ndarray:
    """Return how large the next bar's size was at this time of day, on earlier days."""
    usual = np.full(len(sizes), np.nan)
    for rows in pd.Series(sizes).groupby(time_of_day).indices.values():
        usual[rows[1:]] = _smooth(sizes[rows[:-1] + 1], 30)
    return usual


@np.errstate(divide="ignore", invalid="ignore")
def compute_risk_measures(quotes: pd.DataFrame, limits: np.ndarray) -> np.ndarray:
    """Return (bars, MEASURES), relative to trailing volatility, with NaN where the file cannot give one."""
    # On arrays, since with fifty stocks the cost of each call on a Series adds up.
    returns, volatility, opening, high, low, close = (
        quotes[name].to_numpy() for name in ("log_return", "volatility", *PRICES)
    )
    move = (returns / np.append(np.nan, volatility[:-1])).clip(-4, 4)
    body = np.log(close / opening)
    # Garman and Klass's estimate of the day's deviation, with the night's gap added.
    within = (0.5 * np.log(high / low) ** 2 - (2 * np.log(2) - 1) * body**2).clip(min=0)
    swing = np.sqrt(within + (returns - body) ** 2)
    swing = np.where(np.isnan(swing), np.abs(returns), swing)
    at_limit = np.sign(returns) * (np.abs(np.abs(np.expm1(returns)) - limits) < _ROUNDING)
    log_volume, stamps = to_log_size(quotes["volume"]).to_numpy(), quotes.index.to_numpy()
    time_of_day = (stamps - stamps.astype("datetime64[D]")).astype(np.int64)

    def normalize(size: np.ndarray) -> np.ndarray:
        return np.log(size / volatility + 0.1)

    measures = {
        "at_limit": at_limit,
        "at_extreme": np.abs(move) * ((close >= high).astype(int) - (close <= low)),
        "swing": normalize(swing),
        **{f"swing_{bars}": normalize(_smooth(swing, bars)) for bars in _HALF_LIVES},
        "long_run": normalize(_smooth(np.abs(returns), _YEAR)),
        "move": move,
        "week": _smooth(move, 3),
        "month": _smooth(move, 15),
        "volume": compute_surprise(quotes["volume"]),
        "volume_rise": log_volume - _smooth(log_volume, 5),
        "either_limit": np.abs(at_limit),
        "friday": (quotes.index.day_of_week == 4) & (time_of_day == 0),
        "time_of_day": np.log(_estimate_next_size(np.abs(move), time_of_day) + 0.1),
    }
    return np.column_stack([np.asarray(measures[name], np.float32) for name in MEASURES])
