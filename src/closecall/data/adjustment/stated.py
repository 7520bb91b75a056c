"""The adjustment that a file's own columns state, as far as its other columns bear it out."""

from dataclasses import dataclass

import numpy as np

from closecall.data.adjustment.vwap import Values, compute_typical, compute_vwap, shift
from closecall.data.bars import Adjustment

# The squared gaps that a factor must open, or close, to show whether the prices already hold it.
_PROOF = 0.02**2
# A previous close within this of the row above repeats it.
SAME_CLOSE = 1e-4
# Rounding moves a price by up to the first, and so makes no step of the second.
_ROUNDING, _CLEAR_STEP = 0.005, 0.015


@dataclass(frozen=True)
class Steps:
    """The change of the log factor into each bar; NaN where the file does not state it."""

    values: np.ndarray
    # The column that gave them.
    source: Adjustment | None
    # The bars whose step is a previous close's.
    from_previous: np.ndarray
    # The bars whose stated step was not believed.
    contradicted: np.ndarray


def diff_logs(series: np.ndarray) -> np.ndarray:
    return np.diff(np.log(np.where(series > 0, series, np.nan)), prepend=np.nan)


def read_steps(values: Values, gap: np.ndarray, new_day: np.ndarray, limits: np.ndarray) -> Steps:
    """`gap` is the log change from each close to the next open, and `limits` are NaN where a bar may have none."""
    close = values["close"]
    steps: dict[Adjustment, np.ndarray] = {}
    if "adjusted_close" in values:
        steps["adjusted close"] = diff_logs(values["adjusted_close"] / close)
    if "previous_close" in values:
        # Minute bars may all repeat the day's previous close.
        reliable = new_day & (values["previous_close"] > 0) & (values.get("trading", 1) != 0)
        steps["previous close"] = np.where(reliable, np.log(shift(close) / values["previous_close"]), np.nan)
    if "factor" in values:
        steps["factor"] = diff_logs(values["factor"])
    merged, wrong = np.full(len(close), np.nan), np.zeros(len(close), bool)
    if not steps:
        return Steps(merged, None, wrong, wrong)
    overruled = False
    if "log_return" not in values:  # In closecall's own file, this work has been done.
        overruled = _weigh_factor(steps, gap)
        for name, step in steps.items():
            is_wrong = _opens_gap(step, gap, limits)
            if name == "previous close":
                is_wrong |= _is_on_another_scale(values, step, gap)
            step[is_wrong] = np.nan
            wrong |= is_wrong
    from_previous = np.zeros(len(close), bool)
    for name, step in steps.items():
        if name == "previous close":
            from_previous = np.isnan(merged) & np.isfinite(step)
        merged = np.where(np.isfinite(merged), merged, step)
    source = next((name for name, step in steps.items() if np.isfinite(step).any()), None)
    # Only the name changes, and only now: what a later bar shows must not bear on an earlier one.
    if source == "previous close" and (overruled or wrong.mean() > 0.05):
        source = "factor" if "factor" in steps else None
    return Steps(merged, source, from_previous, wrong)


def _weigh_factor(steps: dict[Adjustment, np.ndarray], gap: np.ndarray) -> bool:
    """Use a factor only while it closes gaps. Return whether it overruled the previous close."""
    if (step := steps.get("factor")) is None:
        return False
    # Some vendors give the factor beside prices that it has already adjusted. Using it would then open gaps.
    harm = np.nan_to_num((gap + step) ** 2 - gap**2)
    steps["factor"] = np.where(harm.cumsum() > _PROOF, 0 * step, step)
    if (previous := steps.get("previous close")) is None:
        return False
    # One that repeats the row above means adjusted prices, unless the factor has been closing real gaps.
    repeats = abs(previous) < 1e-6
    overruled = repeats & np.isfinite(step) & ((harm * repeats).cumsum() < -_PROOF)
    previous[overruled] = np.nan
    return bool(overruled.any())


def _opens_gap(step: np.ndarray, gap: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """Mark the steps that would turn a calm night into a move past the limit or, without one, into a doubling."""
    widest = np.where(np.isfinite(limits), limits + 0.03, 0.65)
    return (abs(gap + step) > widest) & (abs(gap) < widest / 2)


def _is_on_another_scale(values: Values, step: np.ndarray, gap: np.ndarray) -> np.ndarray:
    """Mark the previous closes that were left as traded beside adjusted prices. They would make each day an ex-date."""
    is_step = abs(step) > SAME_CLOSE
    if not is_step.any():
        return is_step
    earlier = shift(step)
    is_like = is_step & (abs(step - earlier) < abs(step) / 4 + _ROUNDING / values["close"]) & (step * earlier > 0)
    # The first bar has no row above, and its own open stands in.
    first = np.log(values.get("open", values["close"])[0] / values["previous_close"][0])
    is_like[1] = abs(step[1] - first) < min(abs(step[1]) / 2, 0.03)
    was_like = shift(is_like, False)
    is_again = (is_like & (was_like | (abs(step) > _CLEAR_STEP / 4))) | (was_like & shift(was_like, False))
    # At the first such bar, the traded price is as far from the quotes as the previous close is.
    power = (np.log(compute_vwap(values) / compute_typical(values)) + step) / np.log(10)
    is_as_traded = abs(power - np.rint(power)) * np.log(10) < np.minimum(abs(step) / 3, 0.02)
    opens_gap = abs(gap + step) > abs(gap)
    return is_step & (is_again | (is_as_traded & opens_gap & (abs(step) > _CLEAR_STEP)))
