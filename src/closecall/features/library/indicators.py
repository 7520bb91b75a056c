"""Technical indicators as Tongdaxin defines them. TA-Lib serves where its definition is the same.

Where a flat window makes a ratio 0/0, an indicator takes its neutral value.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import talib

from closecall.features.library.prices import compute_typical_price
from closecall.features.registry import register_feature

Lines = list[pd.Series]


def _compute_ema(values: pd.Series, bars: int) -> pd.Series:
    return values.ewm(span=bars, adjust=False).mean()


def _smooth(values: pd.Series, bars: int) -> pd.Series:
    """Compute Tongdaxin's SMA(X, N, 1), which is a recursion and not a plain mean."""
    return values.ewm(alpha=1 / bars, adjust=False).mean()


def _to_percent(part: pd.Series, whole: pd.Series, neutral: float) -> pd.Series:
    return (100 * part / whole).mask(whole == 0, neutral)


def _call_talib(function: Callable[..., Any], quotes: pd.DataFrame, columns: str, bars: int) -> pd.Series:
    """TA-Lib gives up at the first gap, so it sees only the complete bars."""
    complete = quotes[columns.split()].dropna()
    if len(complete) <= bars:
        return pd.Series(np.nan, quotes.index)
    return function(*(complete[name] for name in complete), bars).reindex(quotes.index)


def _compute_true_range(quotes: pd.DataFrame) -> pd.Series:
    before = quotes["close"].shift()
    return np.maximum(quotes["high"], before) - np.minimum(quotes["low"], before)


def _locate_in_range(quotes: pd.DataFrame, bars: int) -> pd.Series:
    lowest, highest = quotes["low"].rolling(bars).min(), quotes["high"].rolling(bars).max()
    return _to_percent(quotes["close"] - lowest, highest - lowest, 50)


def _sign_volume(quotes: pd.DataFrame) -> pd.Series:
    return np.sign(quotes["close"].diff()).fillna(0) * quotes["volume"]


@register_feature("ma", ["ma5", "ma10", "ma20"], "price")
def _compute_ma(quotes: pd.DataFrame) -> Lines:
    return [_call_talib(talib.SMA, quotes, "close", bars) for bars in (5, 10, 20)]


@register_feature("expma", ["expma12", "expma50"], "price")
def _compute_expma(quotes: pd.DataFrame) -> Lines:
    return [_compute_ema(quotes["close"], bars) for bars in (12, 50)]


@register_feature("volume_ma", ["volume_ma5", "volume_ma10"], "volume")
def _compute_volume_ma(quotes: pd.DataFrame) -> Lines:
    return [_call_talib(talib.SMA, quotes, "volume", bars) for bars in (5, 10)]


@register_feature("macd", ["macd_dif", "macd_dea", "macd_bar"], "price change")
def _compute_macd(quotes: pd.DataFrame) -> Lines:
    dif = _compute_ema(quotes["close"], 12) - _compute_ema(quotes["close"], 26)
    dea = _compute_ema(dif, 9)
    return [dif, dea, 2 * (dif - dea)]


@register_feature("kdj", ["kdj_k", "kdj_d", "kdj_j"], "oscillator")
def _compute_kdj(quotes: pd.DataFrame) -> Lines:
    k = _smooth(_locate_in_range(quotes, 9), 3)
    d = _smooth(k, 3)
    return [k, d, 3 * k - 2 * d]


@register_feature("rsi", ["rsi6", "rsi12", "rsi24"], "oscillator")
def _compute_rsi(quotes: pd.DataFrame) -> Lines:
    change = quotes["close"].diff()
    return [_to_percent(_smooth(change.clip(lower=0), bars), _smooth(change.abs(), bars), 50) for bars in (6, 12, 24)]


@register_feature("boll", ["boll_upper", "boll_middle", "boll_lower"], "price")
def _compute_boll(quotes: pd.DataFrame) -> Lines:
    window = quotes["close"].rolling(20)
    middle, deviation = window.mean(), window.std()
    return [middle + 2 * deviation, middle, middle - 2 * deviation]


@register_feature("dmi", ["pdi", "mdi", "adx", "adxr"], "oscillator")
def _compute_dmi(quotes: pd.DataFrame) -> Lines:
    up, down = quotes["high"].diff(), -quotes["low"].diff()
    travelled = _compute_true_range(quotes).rolling(14).sum()
    pdi, mdi = (
        _to_percent((move * ((move > 0) & (move > other))).rolling(14).sum(), travelled, 0)
        for move, other in ((up, down), (down, up))
    )
    adx = _to_percent((pdi - mdi).abs(), pdi + mdi, 0).rolling(6).mean()
    return [pdi, mdi, adx, (adx + adx.shift(6)) / 2]


@register_feature("obv", unit="volume change")
def _compute_obv(quotes: pd.DataFrame) -> pd.Series:
    return _sign_volume(quotes).cumsum()


@register_feature("obv6", unit="volume")
def _compute_obv6(quotes: pd.DataFrame) -> pd.Series:
    return _sign_volume(quotes).rolling(6).sum()


@register_feature("psy", unit="oscillator")
def _compute_psy(quotes: pd.DataFrame) -> pd.Series:
    return 100 * np.sign(quotes["close"].diff()).clip(lower=0).rolling(12).mean()


@register_feature("roc", ["roc6", "roc12"], "percent change")
def _compute_roc(quotes: pd.DataFrame) -> Lines:
    return [_call_talib(talib.ROC, quotes, "close", bars) for bars in (6, 12)]


@register_feature("cci", unit="oscillator")
def _compute_cci(quotes: pd.DataFrame) -> pd.Series:
    return _call_talib(talib.CCI, quotes, "high low close", 14)


@register_feature("wr", ["wr10", "wr6"], "oscillator")
def _compute_wr(quotes: pd.DataFrame) -> Lines:
    return [100 - _locate_in_range(quotes, bars) for bars in (10, 6)]


@register_feature("bias", ["bias6", "bias12", "bias24"], "percent change")
def _compute_bias(quotes: pd.DataFrame) -> Lines:
    return [100 * (quotes["close"] / _call_talib(talib.SMA, quotes, "close", bars) - 1) for bars in (6, 12, 24)]


@register_feature("atr", unit="price change")
def _compute_atr(quotes: pd.DataFrame) -> pd.Series:
    return _compute_true_range(quotes).rolling(14).mean()


@register_feature("mfi", unit="oscillator")
def _compute_mfi(quotes: pd.DataFrame) -> pd.Series:
    typical = compute_typical_price(quotes)
    signed = np.sign(typical.diff()) * typical * quotes["volume"]
    return _to_percent(signed.clip(lower=0).rolling(14).sum(), signed.abs().rolling(14).sum(), 50)


@register_feature("trix", unit="percent change")
def _compute_trix(quotes: pd.DataFrame) -> pd.Series:
    return 100 * _compute_ema(_compute_ema(_compute_ema(quotes["close"], 12), 12), 12).pct_change()


@register_feature("aroon", unit="oscillator")
def _compute_aroon(quotes: pd.DataFrame) -> pd.Series:
    return _call_talib(talib.AROONOSC, quotes, "high low", 25)
