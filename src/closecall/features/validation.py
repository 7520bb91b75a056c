"""Checking a user's own feature: it must give one value a bar, and read no later bar."""

import numpy as np
import pandas as pd

from closecall.core.errors import SettingError, blame_user_code
from closecall.core.splits import format_date
from closecall.features.registry import Feature

_CUTS, _JUMPS, _SHORTEST = 16, 6, 20


def _run_formula(feature: Feature, bars: pd.DataFrame) -> np.ndarray:
    with blame_user_code(f"The feature {feature.name}", feature.formula.__code__.co_filename):
        result = feature.formula(bars.copy())
        lines = [result] if isinstance(result, pd.Series) else list(result)
        if len(lines) == len(feature.lines) and all(isinstance(line, pd.Series) for line in lines):
            return np.column_stack([line.reindex(bars.index).to_numpy(float) for line in lines])
    raise SettingError(
        f"The feature {feature.name} should return a pandas Series indexed like the bars, or a list of one for each "
        f"of its {len(feature.lines)} lines."
    )


def _choose_cuts(whole: np.ndarray) -> np.ndarray:
    """Cut at even lengths, and at each line's largest jumps, where a rare event's flag gives itself away."""
    even = np.linspace(len(whole) // 2, len(whole) - 1, _CUTS).astype(int)
    jumps = np.nan_to_num(np.abs(np.diff(whole, axis=0))).argsort(axis=0, kind="stable")[-_JUMPS:].ravel()
    return np.unique(np.concatenate([even, jumps + 1, jumps + 2]).clip(min(_SHORTEST, len(whole)), len(whole)))


def compute_validated(feature: Feature, bars: pd.DataFrame) -> list[pd.Series]:
    """Return the feature's lines, provided that cutting the bars short changes none of their values."""
    whole = _run_formula(feature, bars)
    for length in _choose_cuts(whole):
        shorter = _run_formula(feature, bars.iloc[:length])
        changed = ~np.isclose(shorter, whole[:length], rtol=1e-9, atol=1e-12, equal_nan=True)
        if changed.any():
            first, cut = bars.index.to_numpy()[[changed.any(axis=1).argmax(), length - 1]]
            raise SettingError(
                f"The feature {feature.name} looks ahead: its value on {format_date(first)} changes when the bars "
                f"after {format_date(cut)} are removed. Use only trailing windows, with no negative shift, "
                "backward fill, or statistic of the whole series."
            )
    return [pd.Series(line, bars.index) for line in whole.T]
