"""Previous closes and factors that the prices contradict."""

import numpy as np
import pandas as pd
import pytest

from tests.data.adjustment.companies import FACTOR, RAW, TRUE
from tests.data.helpers import PRICES, masked, one, scaled

TRUE_RETURNS = np.log(TRUE["close"]).diff()
PREVIOUS = (TRUE["close"].shift() / FACTOR).fillna(RAW["open"])


@pytest.mark.parametrize("level", [1, 1 / FACTOR.iloc[-1], 3.2], ids=["backward", "forward", "backward, cut short"])
@pytest.mark.parametrize("dropped", [[], ["amount"]])
def test_a_previous_close_left_as_traded_beside_adjusted_prices_is_not_believed(level, dropped):
    frame = RAW.assign(**TRUE[PRICES] * level, pre_close=PREVIOUS).drop(columns=dropped)
    bars = one(frame, symbol="600000")
    wrong = np.flatnonzero(abs(bars.frame["log_return"] - TRUE_RETURNS) > 1e-9).tolist()
    # Without an amount, the first dividend after a stretch of equal scales looks like a real one.
    assert wrong == ([20] if level == 1 and dropped else [])
    assert masked(bars) == [] and bars.changes["contradicted"] > 40
    assert bars.adjustment == ("unknown" if dropped else "ratio")


@pytest.mark.parametrize("pause", [0, 7, 40])
def test_a_previous_close_from_the_row_above_hides_no_split_after_a_pause(pause):
    frame = scaled(TRUE, 50, 0.5)
    frame.index = frame.index + pd.to_timedelta(np.where(np.arange(80) < 50, 0, pause), "D")
    assert masked(one(frame.assign(pre_close=frame["close"].shift()), symbol="600000")) == [50]


def test_a_previous_close_that_has_shown_an_ex_date_is_believed_on_resuming():
    frame = RAW.assign(pre_close=PREVIOUS)
    frame = scaled(scaled(frame, 60, 0.7), 61, 0.7, ["pre_close"])
    frame.index = frame.index + pd.to_timedelta(np.where(np.arange(80) < 60, 0, 42), "D")
    returns = one(frame, symbol="600000").frame["log_return"]
    assert returns.iloc[60] == pytest.approx(TRUE_RETURNS.iloc[60] + np.log(0.7))


@pytest.mark.parametrize("symbol", ["600000", "AAPL"])
@pytest.mark.parametrize("slip", [10, 0.1])
@pytest.mark.parametrize("column", ["pre_close", "adj_close", "adj_factor"])
def test_one_mistyped_figure_makes_no_return(symbol, slip, column):
    stated = {"pre_close": TRUE["close"].shift(), "adj_close": TRUE["close"] * 0.9, "adj_factor": 2.0}[column]
    frame = TRUE.assign(**{column: stated})
    frame.loc[frame.index[32], column] *= slip
    np.testing.assert_allclose(one(frame, symbol=symbol).frame["log_return"], TRUE_RETURNS, atol=1e-12)
