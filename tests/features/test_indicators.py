"""Indicators against Tongdaxin's formulas, written out again as plain loops, and against TA-Lib where they agree."""

import numpy as np
import pandas as pd
import pytest
import talib

from closecall.features.catalogue import RAW, choose_inputs
from closecall.features.registry import FEATURES
from tests.support.samples import bars, dataset

FRAME = bars(days=300).assign(
    amount=lambda frame: frame["volume"] * frame["close"], turnover=lambda f: f["volume"] / 1e6
)
H, L, C, V = (FRAME[name].to_numpy() for name in ("high", "low", "close", "volume"))
TP, MOVES = (H + L + C) / 3, np.diff(C)
EVERY = ",".join(FEATURES)
EVERY_RAW = ",".join(name + RAW for name in FEATURES)


def smooth(values, weight):
    path = [values[0]]
    for value in values[1:]:
        path.append(weight * value + (1 - weight) * path[-1])
    return np.array(path)


def ema(values, bars):
    return smooth(values, 2 / (bars + 1))


def true_range(t):
    return max(H[t] - L[t], abs(H[t] - C[t - 1]), abs(L[t] - C[t - 1]))


def directional(t):
    steps = [(H[s] - H[s - 1], L[s - 1] - L[s]) for s in range(t - 13, t + 1)]
    travelled = sum(true_range(s) for s in range(t - 13, t + 1))
    plus, minus = sum(up for up, down in steps if up > max(down, 0)), sum(d for up, d in steps if d > max(up, 0))
    return 100 * plus / travelled, 100 * minus / travelled


def adx(t):
    return np.mean([100 * abs(plus - minus) / (plus + minus) for plus, minus in map(directional, range(t - 5, t + 1))])


def references():
    dif = ema(C, 12) - ema(C, 26)
    k = smooth(
        [100 * (C[t] - L[t - 8 : t + 1].min()) / np.ptp([H[t - 8 : t + 1], L[t - 8 : t + 1]]) for t in range(8, 300)],
        1 / 3,
    )
    triple = ema(ema(ema(C, 12), 12), 12)
    return {
        "ma10": C[-10:].mean(),
        "expma50": ema(C, 50)[-1],
        "volume_ma5": V[-5:].mean(),
        "macd_dif": dif[-1],
        "macd_bar": 2 * (dif - ema(dif, 9))[-1],
        "kdj_k": k[-1],
        "kdj_j": 3 * k[-1] - 2 * smooth(k, 1 / 3)[-1],
        "rsi6": talib.RSI(C, 6)[-1],
        "rsi24": 100 * smooth(MOVES.clip(0), 1 / 24)[-1] / smooth(abs(MOVES), 1 / 24)[-1],
        "boll_upper": C[-20:].mean() + 2 * C[-20:].std(ddof=1),
        "pdi": directional(299)[0],
        "mdi": directional(299)[1],
        "adx": adx(299),
        "adxr": (adx(299) + adx(293)) / 2,
        "obv": talib.OBV(C, V)[-1] - V[0],
        "obv6": np.sign(MOVES[-6:]) @ V[-6:],
        "psy": 100 * (MOVES[-12:] > 0).mean(),
        "roc6": 100 * (C[-1] / C[-7] - 1),
        "cci": (TP[-1] - TP[-14:].mean()) / (0.015 * abs(TP[-14:] - TP[-14:].mean()).mean()),
        "wr10": -talib.WILLR(H, L, C, 10)[-1],
        "bias12": 100 * (C[-1] / C[-12:].mean() - 1),
        "atr": np.mean([true_range(t) for t in range(286, 300)]),
        "mfi": talib.MFI(H, L, C, V, 14)[-1],
        "trix": 100 * (triple[-1] / triple[-2] - 1),
        "aroon": 100 * (H[-26:].argmax() - L[-26:].argmin()) / 25,
        "previous_close": C[-2],
        "change": MOVES[-1],
        "percent_change": 100 * MOVES[-1] / C[-2],
    }


def table(frame, selection):
    data = dataset(frame, selection)
    return pd.DataFrame(data.matrix, columns=data.names)


def test_raw_values():
    last, expected = table(FRAME, EVERY_RAW).iloc[-1], references()
    assert {name: last[name + RAW] for name in expected} == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("length", [3, 26, 170])
def test_no_feature_reads_a_later_bar(length):
    whole, cut = (dataset(frame, f"{EVERY},{EVERY_RAW}") for frame in (FRAME, FRAME[:length]))
    np.testing.assert_array_equal(cut.matrix, whole.matrix[:length])
    np.testing.assert_array_equal(cut.risk, whole.risk[:length])


def test_scale_free_forms_ignore_the_units_of_price_and_volume():
    units = {"open": 37, "high": 37, "low": 37, "close": 37, "volume": 100, "amount": 3700, "turnover": 1}
    # These two measure a company's size, which only ranking against other stocks makes scale-free.
    selection = f"{EVERY},-mean_amount,-market_value"
    ours, rescaled = table(FRAME, selection), table(FRAME * pd.Series(units), selection)
    assert ours[240:].notna().all(axis=None)
    assert (ours.std() > 1e-4).all()
    pd.testing.assert_frame_equal(rescaled, ours, atol=1e-4)


def test_flat_windows_give_neutral_values():
    flat = FRAME.copy()
    flat.loc[flat.index[-40:], ["open", "high", "low", "close"]] = C[-41]
    last = table(flat, "kdj_raw,wr_raw,mfi_raw,dmi_raw,cci_raw").iloc[-1]
    assert last.tolist() == pytest.approx([50, 50, 50, 50, 50, 50, 0, 0, 0, 0, 0], abs=0.05)


def test_a_gap_in_volume_does_not_end_an_indicator():
    holed = FRAME.assign(volume=FRAME["volume"].mask(FRAME.index == FRAME.index[100]))
    assert table(holed, EVERY).iloc[-1].notna().all()


def test_the_studies_sets_have_their_sizes():
    assert [len(choose_inputs(name)) for name in ("ohlcv", "study2", "study3")] == [5, 21, 11]
