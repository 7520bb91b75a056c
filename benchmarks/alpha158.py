"""Inputs after the description of Qlib's Alpha158, and LightGBM tuned on them: the baseline for `rank`."""

from itertools import product

import lightgbm
import numpy as np
import pandas as pd
import talib

TINY = 1e-12


def _candle(bars):
    opened, high, low, close = (bars[name] for name in ("open", "high", "low", "close"))
    parts = [close - opened, high - np.maximum(opened, close), np.minimum(opened, close) - low, 2 * close - high - low]
    traded = bars["amount"] / bars["volume"]
    # The files quote adjusted prices beside traded amounts.
    average = traded * ((high + low + close) / 3 / traded).rolling(20, min_periods=1).median()
    shares = [part / whole for part in parts for whole in (opened, high - low + TINY)]
    return [(high - low) / opened, *shares, *(price / close for price in (opened, high, low, average))]


def _gains(change, days):
    gain = change.clip(lower=0).rolling(days).sum() / (change.abs().rolling(days).sum() + TINY)
    return [gain, 1 - gain, 2 * gain - 1]


def _rolling(bars, days):
    high, low, close, volume = (bars[name] for name in ("high", "low", "close", "volume"))
    window, highest, lowest = close.rolling(days), high.rolling(days).max(), low.rolling(days).min()
    levels = [
        close.shift(days),
        window.mean(),
        window.std(),
        highest,
        lowest,
        window.quantile(0.8),
        window.quantile(0.2),
    ]
    levels += [talib.LINEARREG_SLOPE(close, days), close - talib.LINEARREG(close, days)]
    low_place, high_place = talib.AROON(high, low, days - 1)
    up, down = ((close.diff() * side > 0).rolling(days).mean() for side in (1, -1))
    weighted = (close.pct_change().abs() * volume).rolling(days)
    return [
        *(level / close for level in levels),
        window.corr(pd.Series(np.arange(len(close)), close.index)) ** 2,
        window.rank(pct=True),
        (close - lowest) / (highest - lowest + TINY),
        *(high_place, low_place, high_place - low_place),
        window.corr(np.log1p(volume)),
        close.pct_change().rolling(days).corr(np.log1p(volume / volume.shift())),
        *(up, down, up - down),
        *_gains(close.diff(), days),
        *_gains(volume.diff(), days),
        volume.rolling(days).mean() / (volume + TINY),
        volume.rolling(days).std() / (volume + TINY),
        weighted.std() / (weighted.mean() + TINY),
    ]


def inputs(bars):
    bars = bars.assign(**{name: bars[name] * bars["factor"] for name in ("open", "high", "low", "close")})
    columns = _candle(bars) + [column for days in (5, 10, 20, 30, 60) for column in _rolling(bars, days)]
    return np.nan_to_num(np.column_stack(columns).astype(np.float32), nan=np.nan, posinf=np.nan, neginf=np.nan)


def tuned_scores(x, labels, training, validation, whole, test, rank_ic):
    """Choose labels, settings and rounds by Rank IC on the validation rows; refit on both; score the test rows."""
    common = {"learning_rate": 0.05, "max_bin": 31, "feature_fraction": 0.3, "bagging_fraction": 0.8, "bagging_freq": 1}
    common |= {"verbosity": -1, "num_threads": 1, "force_col_wise": True, "lambda_l2": 100}
    sizes = [{"num_leaves": 15, "min_data_in_leaf": 200}, {"num_leaves": 63, "min_data_in_leaf": 500}]
    qlibs = {"num_leaves": 210, "max_depth": 8, "lambda_l1": 205.7, "lambda_l2": 581, "learning_rate": 0.2}
    trials = []
    for label, options in product(labels, [*sizes, qlibs | {"feature_fraction": 0.89}]):
        booster = lightgbm.train(common | options, lightgbm.Dataset(x[training], labels[label][training]), 400)
        for rounds in (50, 100, 200, 400):
            found = rank_ic(booster.predict(x[validation], num_iteration=rounds, num_threads=1), validation)
            trials.append((found, label, rounds, options))
    found, label, rounds, options = max(trials, key=lambda trial: trial[0])
    print(f"LightGBM: {label} labels, {rounds} rounds, {options}; validation Rank IC {found:.4f}")
    booster = lightgbm.train(common | options, lightgbm.Dataset(x[whole], labels[label][whole]), rounds)
    return booster.predict(x[test], num_threads=1)
