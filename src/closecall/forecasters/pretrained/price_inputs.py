"""Inputs from prices and dates. Each function yields named columns, given the trailing volatility as `unit`."""

from collections.abc import Iterator

import numpy as np

from closecall.core.rolling import bars_since, lag, rolling_max, rolling_means, rolling_sums
from closecall.forecasters.pretrained.history import History

Columns = Iterator[tuple[str, np.ndarray]]

# A limit price is rounded to a cent, and adjustment hides what a cent is.
_ROUNDING = 0.0035
SAME_PRICE = 1e-6


def by_lag(name: str, values: np.ndarray, count: int, unit: np.ndarray | float = 1) -> Columns:
    for bars in range(count):
        yield f"{name}_lag{bars}", lag(values, bars) / unit


def by_window(name: str, values: np.ndarray, windows: tuple[int, ...], unit: np.ndarray | float = 1) -> Columns:
    """Yield trailing means, times the root of their window so that all have about the same spread."""
    for window, mean in zip(windows, rolling_means(values, *windows), strict=True):
        yield f"{name}_{window}", mean * np.sqrt(window) / unit


def _sizes(name: str, squares: np.ndarray, windows: tuple[int, ...], unit: np.ndarray) -> Columns:
    for window, mean in zip(windows, rolling_means(squares, *windows), strict=True):
        yield f"{name}_{window}", np.log(mean / unit**2 + 0.02)


def reaches_limit(returns: np.ndarray, limit: np.ndarray) -> np.ndarray:
    """Return 1 where a move is up by the limit, -1 where it is down by it, and 0 elsewhere."""
    return np.where(abs(abs(np.expm1(returns)) - limit) < _ROUNDING, np.sign(returns), 0)


def reaches_st_limit(history: History, returns: np.ndarray) -> np.ndarray:
    """Few files mark special treatment, so this takes a week without a larger move as a sign of it."""
    is_bound = bars_since(abs(np.expm1(history.returns)) > history.st_limit + 2 * _ROUNDING) >= 5
    return reaches_limit(returns, np.where(is_bound, history.st_limit, np.nan))


def describe_returns(history: History, unit: np.ndarray) -> Columns:
    returns = history.returns
    yield from by_lag("return", returns, 5, unit)
    yield "return_size", abs(returns) / unit
    yield "volatility", 2 * np.log(unit / 0.025).clip(-1.5, 1.5)
    yield from _sizes("variance", returns**2, (3, 8, 20, 60, 250), unit)
    windows = (10, 20, 60, 250)
    for window, total in zip(windows, rolling_sums(returns, *windows), strict=True):
        yield f"momentum_{window}", total / unit / np.sqrt(window)
    level = np.nan_to_num(returns).cumsum()
    for window in (5, 20, 250):
        yield f"below_peak_{window}", np.sqrt((rolling_max(level, window) - level) / unit / np.sqrt(window)) * 2 - 1
        yield f"above_trough_{window}", np.sqrt((level + rolling_max(-level, window)) / unit / np.sqrt(window)) * 2 - 1
    yield "best_20", rolling_max(returns, 20) / unit - 2
    yield "worst_20", rolling_max(-returns, 20) / unit - 2
    yield from by_window("direction", np.sign(returns), (20, 250))
    # The share of unchanged closes shows how coarse the tick is, which the price's level cannot.
    for window, share in zip((20, 250), rolling_means(abs(returns) < SAME_PRICE, 20, 250), strict=True):
        yield f"unchanged_{window}", 6 * np.sqrt(share) - 1
    moves = (returns / unit).clip(-2, 2)
    yield from by_window("autocorrelation", moves * lag(moves), (60, 250))


def describe_limits(history: History, unit: np.ndarray) -> Columns:
    move = np.expm1(history.returns)
    yield "a_share", np.full(len(history), 2.0 * history.is_a_share - 1)
    yield "share_of_limit", 3 * (move / history.limit).clip(-1, 1)
    at_limit, at_st_limit = reaches_limit(history.returns, history.limit), reaches_st_limit(history, history.returns)
    for name, side in (("limit_up", 1), ("limit_down", -1)):
        yield from by_lag(name, 3.0 * (at_limit == side), 2)
        yield f"st_{name}", 3.0 * (at_st_limit == side)
        yield f"{name}_streak", 2 * np.log1p(bars_since((at_limit != side) & (at_st_limit != side)))
        for window, count in zip((10, 250), rolling_sums(at_limit == side, 10, 250), strict=True):
            yield f"{name}_{window}", np.log1p(count)
    is_up, was_up = at_limit == 1, lag(at_limit) == 1
    # The stock's mean return after its own past closes at the limit, shrunk as if by two more of none.
    followed, count = (rolling_sums(each, 250)[0] for each in (was_up * history.returns, was_up))
    yield "after_limit_up", followed / (count + 2) / 0.02
    yield "since_limit_up", np.where(rolling_sums(is_up, 250)[0] > 0, 3 / np.sqrt(1 + bars_since(is_up)), 0)
    yield "move", move / 0.03
    is_large = abs(move) > 0.057
    yield "bars_within_st_limit", np.log1p(np.minimum(lag(bars_since(is_large)), 250)) / 2 - 1
    yield "st_limits_60", np.log1p(rolling_sums(abs(at_st_limit), 60)[0])


def describe_calendar(history: History, unit: np.ndarray) -> Columns:
    days = history.dates.astype(np.int64)
    weekday = (days + 3) % 7
    for name, day in (("monday", 0), ("wednesday", 2), ("thursday", 3), ("friday", 4)):
        yield name, 2.0 * (weekday == day)
    pause = np.log(np.maximum(days - lag(days), 3) / 3)
    yield "pause", pause
    yield "pause_10", rolling_max(pause, 10)
    yield "youth", np.log(250 / np.arange(1, len(days) + 1).clip(max=250))


def describe_status(history: History, unit: np.ndarray) -> Columns:
    yield "st", np.where(np.isfinite(history.st_limit), 2.5 * history.is_st - 0.5, np.nan)


def describe_gaps(history: History, unit: np.ndarray) -> Columns:
    gap = history.returns + history.open
    yield "has_open", 1.0 * np.isfinite(gap)
    yield from by_lag("gap", gap, 3, unit / 2)
    yield from by_window("gap", (gap / unit).clip(-2, 2), (5, 20, 120), 0.5)
    gaps, moves, bodies = ((each / unit).clip(-2, 2) for each in (gap, history.returns, -history.open))
    yield from by_window("gap_after_return", gaps * lag(moves), (120,), 0.5)
    yield from by_window("body_after_gap", gaps * bodies, (120,), 0.5)
    yield from by_window("body", bodies, (5, 20))
    yield from _sizes("gap_variance", 4 * gap**2, (5, 60), unit)


def describe_ranges(history: History, unit: np.ndarray) -> Columns:
    returns, high, low = history.returns, history.high, history.low
    spread = high - low
    yield "has_range", 1.0 * np.isfinite(spread)
    yield from by_lag("high", high, 3, unit / 2)
    yield from by_lag("low", low, 3, unit / 2)
    yield from _sizes("range", spread**2 / 2, (1, 3, 8, 20, 60), unit)
    place = (high + low) / np.fmax(spread, SAME_PRICE)
    yield from by_window("close_in_range", place, (1, 5, 20, 120), 0.6)
    yield from by_window("shadow", (high + low) / unit, (10, 60))
    yield from by_window("return_after_place", (returns / unit).clip(-2, 2) * lag(place), (60, 250), 0.6)
    level = np.nan_to_num(returns).cumsum()
    for window in (5, 20):
        yield f"below_high_{window}", (rolling_max(level + high, window) - level) / unit / np.sqrt(window) * 2 - 1
        yield f"above_low_{window}", (rolling_max(-level - low, window) + level) / unit / np.sqrt(window) * 2 - 1
    yield from by_lag("one_price", 3 * np.sign(returns) * (spread < SAME_PRICE), 2)
    for name, side, extreme in (("high", 1, high), ("low", -1, low)):
        closed_there = abs(extreme) < SAME_PRICE
        touched = reaches_limit(returns + extreme, history.limit) == side
        touched_st = reaches_st_limit(history, returns + extreme) == side
        yield f"closed_at_{name}", 2.0 * closed_there
        yield f"sealed_at_{name}", 3.0 * ((touched | touched_st) & closed_there)
        yield f"left_limit_{name}", 3.0 * (touched & ~closed_there)
