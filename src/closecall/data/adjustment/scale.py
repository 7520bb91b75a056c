"""What a share really cost, in a file whose prices may be adjusted.

Amount over volume shows it, but noisily, so the scale is a median over earlier bars, held until it has clearly moved.
"""

from dataclasses import replace
from statistics import median

import numpy as np
import pandas as pd

from closecall.core.rolling import lag
from closecall.data.adjustment.vwap import compute_typical, compute_vwap, measure_misquote
from closecall.data.bars import STANDARD_COLUMNS, Bars

_RECENT = 5
_SAME_PRICE, _FAR_PRICE = 0.02, 0.05


def estimate_scale(bars: Bars) -> np.ndarray | None:
    """Return the traded price over the quoted one, from the bars before each. Return None without amounts."""
    values = dict(zip(STANDARD_COLUMNS, bars.read(*STANDARD_COLUMNS), strict=True))
    vwap, typical = compute_vwap(values), compute_typical(values)
    if bars.instrument.kind == "index" or not np.isfinite(vwap).any():
        return None
    # Subtracted or added dividends make that ratio move daily. Against the adjusted price it holds still.
    is_restored = bars.adjustment in ("subtractive", "additive")
    factor = values["factor"] if is_restored else 1.0
    ratios = vwap / typical / (bars.volume_unit or _find_volume_unit((vwap / typical)[np.isfinite(vwap)]))
    scale = np.log(lag(pd.Series(ratios / factor).rolling(_RECENT, min_periods=1).median().to_numpy()) * factor)
    return np.exp(np.where(abs(scale) > _SAME_PRICE, scale, 0) if is_restored else _hold_steady(scale))


def keep_priced(bars: Bars, date: np.datetime64, before: int) -> Bars:
    """Cut the bars as `keep_since` does, such that their traded prices can still be told."""
    values = dict(zip(STANDARD_COLUMNS, bars.read(*STANDARD_COLUMNS), strict=True))
    ratios = compute_vwap(values) / compute_typical(values)
    unit = _find_volume_unit(ratios[is_known]) if (is_known := np.isfinite(ratios)).any() else None
    return replace(bars.keep_since(date, before), volume_unit=unit)


def estimate_last_scale(bars: Bars) -> float:
    """Return the last bar's traded price over its quoted one, which differ only in a file that is adjusted backward."""
    values = {name: own[-1:] for name, own in zip(STANDARD_COLUMNS, bars.read(*STANDARD_COLUMNS), strict=True)}
    if not measure_misquote(values)[0] > _FAR_PRICE or (scale := estimate_scale(bars)) is None:
        return 1.0
    return float(np.nan_to_num(scale[-1], nan=1))


def _find_volume_unit(ratios: np.ndarray) -> float:
    """Return the power of ten that the file's units put into amount over volume.

    Forward adjustment leaves the last prices as they traded, and backward adjustment the first. A file cut short of
    that end shows neither, and is taken to count in shares or lots of 100, whichever is nearer.
    """
    first, last = (np.log10(median(end.tolist())) for end in (ratios[:_RECENT], ratios[-_RECENT:]))
    for seen, power in ((last, round(last)), (first, 2 * round(first / 2))):
        if abs(10 ** (seen - power) - 1) < _SAME_PRICE:
            return 10.0**power
    return 100.0 ** round(last / 2)


def _hold_steady(values: np.ndarray) -> np.ndarray:
    """Follow the values in steps, and rest at zero whenever they are near it."""
    if not (abs(values) > _SAME_PRICE).any():
        return np.zeros(len(values))
    steps, held = [], 0.0
    for value in values.tolist():
        if -_SAME_PRICE <= value <= _SAME_PRICE:
            held = 0.0
        elif value - held > _SAME_PRICE or held - value > _SAME_PRICE:
            held = value
        steps.append(held)
    return np.array(steps)
