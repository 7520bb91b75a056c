import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from closecall.core.errors import ModelFileError
from closecall.forecasters.pretrained.history import read_history
from closecall.forecasters.pretrained.prediction import predict
from closecall.forecasters.pretrained.records import read_outcomes
from closecall.forecasters.pretrained.vintages import load_shipped
from tests.forecasters.pretrained.samples import PRICES, cut, load, make_table

FIELDS = ("mean", "p_up", "quantiles", "low", "high", "score")
LATEST = slice(-1, None)


def assert_same(found, expected, rows=slice(None)):
    for name in FIELDS:
        np.testing.assert_allclose(getattr(found, name), getattr(expected, name)[rows], rtol=1e-9, atol=1e-13)


def test_no_vintage_scores_a_date_that_it_has_seen():
    bars, vintages = load(make_table(3200, start="2012-06-01")), load_shipped()
    forecast = predict([bars], 1)
    ends = [vintage.seen_until for vintage in vintages]
    assert np.isin(ends, forecast.dates).all()
    assert np.isnan(forecast.mean[forecast.dates < ends[0]]).all()
    for vintage, following in zip(vintages, [*ends[1:], forecast.dates[-1] + 1], strict=True):
        # A forecast from a close is of the bars after it.
        alone, is_later = predict([bars], 1, vintages=[vintage]), forecast.dates >= vintage.seen_until
        assert all(np.isnan(getattr(alone, name)[~is_later]).all() for name in FIELDS)
        served = is_later & (forecast.dates < following)
        assert (forecast.seen_until[served] == vintage.seen_until).all()
        np.testing.assert_allclose(forecast.mean[served], alone.mean[served], rtol=1e-9, equal_nan=False)


def test_a_forecast_is_the_same_without_later_bars_and_beside_other_stocks():
    bars, other = load(make_table()), load(make_table(seed=1), "AAPL")
    whole = predict([bars], 30)
    assert_same(predict([cut(bars, slice(300))], 30, rows=LATEST), whole, [299])
    both = predict([other, bars], 30, rows=[np.array([50, 60]), slice(None)])
    assert both.stock.tolist() == [0, 0] + [1] * 400
    assert_same(whole, both, slice(2, None))


def test_a_longer_horizon_changes_no_earlier_day():
    bars = load(make_table(100))
    short, long = predict([bars], 7), predict([bars], 250)
    for name in FIELDS[:-1]:
        np.testing.assert_allclose(getattr(short, name), getattr(long, name)[:, :7], rtol=1e-9, atol=1e-13)


@pytest.mark.parametrize("columns", [["close"], PRICES, [*PRICES, "volume"], slice(None)])
@pytest.mark.parametrize("symbol", ["600000.SH", "688001.SH", "AAPL", "00700.HK"])
def test_forecasts_start_at_twenty_bars_and_agree_with_each_other(symbol, columns):
    forecast = predict([load(make_table(60, volatility=0.05).loc[:, columns], symbol)], 250)
    assert np.isnan(forecast.score[:19]).all()
    assert all(np.isfinite(getattr(forecast, name)[19:]).all() for name in FIELDS)
    close, low, high = forecast.quantiles[19:], forecast.low[19:], forecast.high[19:]
    assert all((np.diff(each) >= 0).all() for each in (close, low, high))
    assert (low <= close[..., :4]).all() and (high >= close[..., 3:]).all()
    assert (np.diff(low, axis=1) <= 1e-12).all() and (np.diff(high, axis=1) >= -1e-12).all()
    assert (abs(forecast.p_up[19:] - 0.5) < 0.5).all()


def test_a_close_that_never_moves_gets_no_forecast():
    assert np.isnan(predict([load(make_table(60)[["close"]] * 0 + 5)], 1).mean).all()


def test_ranges_hold_on_a_random_walk():
    stocks = [read_history(load(make_table(1500, seed, "2014-01-01")[["close"]], "AAPL")) for seed in range(6)]
    rows = slice(250, -120, 5)
    forecast = predict(stocks, 120, rows=rows)
    outcome = np.concatenate([read_outcomes(each, 120)[0][rows] for each in stocks])
    held = ((forecast.quantiles[..., 1] < outcome) & (outcome < forecast.quantiles[..., 5])).mean(axis=0)
    np.testing.assert_allclose(held[[0, 3, 19, 119]], 0.8, atol=0.09)


def test_a_sealed_limit_runs_on_but_not_past_the_next():
    table = make_table(100, start="2024-01-01")
    for row in (-2, -1):
        table.loc[table.index[row], PRICES] = 1.1 * table["close"].iloc[row - 1]
        table.loc[table.index[row], ["volume", "amount", "turnover"]] *= 0.2
    forecast = predict([load(table)], 1, rows=slice(-3, None))
    assert forecast.at_limit.tolist() == [False, True, True]
    assert forecast.mean[-1, 0] > 0.03 > abs(forecast.mean[0, 0])
    assert forecast.p_up[-1, 0] > 0.7
    assert np.expm1(forecast.high[-1, 0, -1]) == pytest.approx(0.1)


def test_weights_for_other_inputs_are_refused():
    vintage = load_shipped()[0]
    other = replace(vintage, metadata=vintage.metadata.model_copy(update={"inputs": vintage.metadata.inputs[::-1]}))
    with pytest.raises(ModelFileError, match="other inputs"):
        predict([load(make_table(30))], 1, vintages=[other])


def test_forecasting_loads_no_slow_library():
    code = """
import sys
from closecall.forecasters.pretrained import prediction, records, settings
from tests.forecasters.pretrained.samples import load, make_table
prediction.predict([load(make_table(30))], 5)
print(*{"jax", "lightgbm", "exchange_calendars", "scipy"} & sys.modules.keys())
"""
    root = __file__.rpartition("tests")[0]
    assert subprocess.check_output([sys.executable, "-c", code], cwd=root, text=True).strip() == ""
