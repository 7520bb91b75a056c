"""The promise that later bars change nothing."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.data.adjustment.companies import FACTOR, HISTORY, LIMITED, RAW, TRUE, export, subtractive
from tests.data.helpers import PRICES, cleaned, scaled, walk

FILES = {
    "raw": RAW,
    "previous close": RAW.assign(pre_close=TRUE["close"].shift() / FACTOR),
    "adjusted close": RAW.assign(adj_close=TRUE["close"]),
    "factor": RAW.assign(adj_factor=FACTOR),
    "repeated close": RAW.assign(pre_close=RAW["close"].shift(), adj_factor=FACTOR),
    "ratio": scaled(walk(200), 0, 0.25, PRICES),
    "subtractive": subtractive(),
    "subtractive without amounts": subtractive().assign(amount=np.nan),
    "dividends and a bonus issue": export(HISTORY, forward=True),
    "added back": export(HISTORY, forward=False),
    "limit closes": export(LIMITED, forward=True).assign(amount=np.nan),
    "previous close as traded": scaled(TRUE, 0, 0.8, PRICES).assign(pre_close=TRUE["close"].shift()),
}


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(
    kind=st.sampled_from(sorted(FILES)),
    symbol=st.sampled_from(["600000", "00700", "unknown"]),
    share=st.floats(0.35, 0.95),
    columns=st.sampled_from([PRICES, ["close"], [*PRICES, "amount"], ["volume"]]),
    ratio=st.sampled_from([-1, 0, 0.01, 0.3, 0.5, 0.75, 1, 1.3, 2, 50]),
    noise=st.sampled_from([0, 0.02, 0.5]),
)
@example(kind="adjusted close", symbol="600000", share=0.625, columns=PRICES, ratio=-1, noise=0)
@example(kind="adjusted close", symbol="00700", share=0.625, columns=["close"], ratio=-1, noise=0.02)
def test_later_bars_never_change_earlier_ones(kind, symbol, share, columns, ratio, noise):
    frame = FILES[kind]
    cut = int(share * len(frame))
    later = ratio * np.exp(np.random.default_rng(cut).normal(0, noise, (len(frame) - cut, 1)))
    expected = cleaned(frame.iloc[:cut], symbol).frame
    changed = cleaned(scaled(frame, cut, later, columns), symbol).frame
    pd.testing.assert_frame_equal(changed.loc[: frame.index[cut - 1]], expected, check_exact=True)


@pytest.mark.parametrize("kind", ["dividends and a bonus issue", "added back", "previous close as traded"])
def test_even_the_first_returns_use_no_later_bar(kind):
    frame = FILES[kind]
    whole = cleaned(frame, "600000").frame
    for cut in range(1, 70):
        pd.testing.assert_frame_equal(cleaned(frame[:cut], "600000").frame, whole[:cut], check_exact=True)
