import numpy as np
import pandas as pd
import pytest

from closecall.core import rolling
from closecall.core.errors import DataError
from closecall.forecasters.pretrained.history import read_history
from closecall.forecasters.pretrained.inputs import OPTIONAL, compute_inputs
from tests.forecasters.pretrained.samples import PRICES, load, make_table


def inputs_of(table, symbol="600000.SH"):
    return compute_inputs(read_history(load(table, symbol)))


def test_rolling_statistics_agree_with_pandas():
    values = np.random.default_rng(0).normal(size=100)
    values[[0, 7, *range(40, 50)]] = np.nan
    window = pd.Series(values).rolling(7, min_periods=1)
    np.testing.assert_allclose(rolling.rolling_means(values, 7)[0], window.mean())
    np.testing.assert_array_equal(rolling.rolling_max(values, 7), window.max())
    np.testing.assert_array_equal(rolling.rolling_median(values, 7), window.quantile(0.5, interpolation="higher"))


@pytest.mark.parametrize("count", [3, 20, 21, 130, 399])
def test_later_bars_change_no_input(count):
    table = make_table(volatility=0.05)
    whole, early = inputs_of(table), inputs_of(table[:count])
    np.testing.assert_array_equal(early.values, whole.values[:count])
    np.testing.assert_array_equal(early.volatility, whole.volatility[:count])


@pytest.mark.parametrize("column", OPTIONAL)
def test_hiding_a_column_in_training_is_the_same_as_a_file_without_it(column):
    table = make_table(volatility=0.05)
    whole, without = inputs_of(table), inputs_of(table.drop(columns=["high", "low"] if column == "range" else column))
    needed = whole.needs[OPTIONAL.index(column)]
    assert whole.values[:, needed].any()
    np.testing.assert_array_equal(without.values, whole.values * ~needed)


def test_the_level_of_prices_and_the_unit_of_volume_change_no_input():
    table = make_table(volatility=0.05)
    changed = table.assign(volume=table["volume"] / 100, **{name: 37.3 * table[name] for name in PRICES})
    np.testing.assert_allclose(inputs_of(changed).values, inputs_of(table).values, atol=1e-4)


@pytest.mark.parametrize(
    ("symbol", "move", "flagged"),
    [
        ("600000.SH", 0.05, "st_limit_up"),
        ("600000.SH", 0.1, "limit_up_lag0"),
        ("600000.SH", -0.1, "limit_down_lag0"),
        ("300750.SZ", 0.05, None),
        ("300750.SZ", 0.1, None),
        ("300750.SZ", 0.2, "limit_up_lag0"),
        ("920001.BJ", 0.3, "limit_up_lag0"),
        ("AAPL", 0.1, None),
    ],
)
def test_a_close_at_the_limit_is_judged_by_the_board(symbol, move, flagged):
    table = make_table(60, start="2022-01-03", volatility=0.01)[["close"]]
    table.iloc[-1] = table.iloc[-2] * (1 + move)
    inputs = inputs_of(table, symbol)
    last = dict(zip(inputs.names, inputs.values[-1], strict=True))
    found = [name for name in ("st_limit_up", "limit_up_lag0", "limit_down_lag0") if last[name]]
    assert found == ([flagged] if flagged else [])


def test_weekly_bars_are_refused():
    with pytest.raises(DataError, match="weekly bars"):
        read_history(load(make_table(volatility=0.005)[::5]))
