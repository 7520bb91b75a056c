"""`auto` on many stocks at once."""

from functools import cache

import numpy as np
import pandas as pd

import closecall
from closecall.forecasters.auto.common_move import remove_market
from closecall.forecasters.auto.ranges import fit_ranges, predict_error_quantiles
from closecall.forecasters.upgrade import upgrade
from tests.support.samples import bars, dataset
from tests.support.simulate import RULES, recovery, simulate

DAYS, QUICK = 1500, {"settings": {"seeds": 0}}
MIXED = ("none", "none", "none", "strong")


@cache
def simulated(rules, market=0.45):
    return {f"S{seed}": simulate(RULES[rule], DAYS, seed, market) for seed, rule in enumerate(rules)}


def long_table(stocks):
    return pd.concat([frame.assign(symbol=symbol) for symbol, (frame, _) in stocks.items()])


@cache
def trained(rules):
    return closecall.forecast(long_table(simulated(rules)), horizon=2, **QUICK)


def next_day(result, symbol):
    return result.predictions.query("model == 'auto' and horizon == 1 and symbol == @symbol")


def mean_correlation(data):
    returns = pd.DataFrame(data.returns.reshape(-1, DAYS).T)
    return returns.corr().to_numpy()[np.triu_indices(returns.shape[1], 1)].mean()


def test_the_common_move_is_taken_out_only_where_there_is_one():
    together, apart = (dataset(long_table(simulated(("none",) * 8, market))) for market in (0.45, 0))
    assert mean_correlation(together) > 0.35
    assert abs(mean_correlation(remove_market(together))) < 0.15
    assert remove_market(apart) is None
    assert remove_market(dataset(bars())) is None


def test_a_signal_that_moves_the_whole_market_is_found():
    stocks, tip = simulated(("none",) * 4), np.random.default_rng(0).normal(size=DAYS)
    lifted = np.exp(0.01 * np.append(0, tip[:-1]).cumsum())
    table = pd.concat(
        [frame[["close"]].mul(lifted, axis=0).assign(symbol=name, tip=tip) for name, (frame, _) in stocks.items()]
    )
    assert closecall.compare(table, features="base,+tip", **QUICK).list_metrics["skill"][0] > 0.2


def test_pooling_finds_more_of_a_shared_signal_than_one_stock_does():
    rules = ("streak",) * 6
    frame, truth = simulated(rules)["S0"]
    alone = closecall.compare(frame, symbol="S0", **QUICK)
    assert recovery(next_day(trained(rules), "S0"), truth) > recovery(next_day(alone, "S0"), truth) + 0.15


def test_one_stocks_own_signal_is_kept_and_costs_the_others_little():
    result = trained(MIXED)
    assert recovery(next_day(result, "S3"), simulated(MIXED)["S3"][1]) > 0.9
    assert result.metrics.query("model == 'auto' and horizon == 1 and symbol != 'S3'")["skill"].mean() > -0.01


def test_later_bars_of_any_stock_change_no_earlier_forecast():
    table, before = long_table(simulated(MIXED)), trained(MIXED)
    cut = table.index[DAYS - 100]
    after = closecall.compare(table[table.index <= cut], horizon=2, test_start=table.index[DAYS - 225], **QUICK)
    earlier = before.predictions[before.predictions["target_date"] <= cut].reset_index(drop=True)
    pd.testing.assert_frame_equal(after.predictions, earlier, rtol=1e-7)


def test_a_stocks_forecast_is_the_same_in_any_list(tmp_path):
    trained(MIXED).save_model(tmp_path / "m.zip")
    alone = closecall.forecast(simulated(MIXED)["S3"][0], symbol="S3", load=tmp_path / "m.zip").forecast
    listed = trained(MIXED).forecast.query("symbol == 'S3'").reset_index(drop=True)
    # Only its place in the list depends on the others.
    pd.testing.assert_frame_equal(alone.drop(columns="rank"), listed.drop(columns="rank"), rtol=1e-7)


def test_pooled_ranges_are_as_good_as_each_stocks_own_though_their_tails_differ():
    def scores(table):
        return closecall.compare(table, test_start=dates[1500], **QUICK).metrics.query("model == 'auto'")

    rng, dates = np.random.default_rng(0), pd.bdate_range("2010-01-01", periods=3000)
    shocks = [rng.standard_t(2.5, 3000), rng.uniform(-1, 1, 3000), *rng.standard_t(5, (4, 3000))]
    closes = [50 * np.exp(0.005 * each.cumsum()) for each in shocks]
    tables = [pd.DataFrame({"close": each, "symbol": f"S{index}"}, dates) for index, each in enumerate(closes)]
    pooled, alone = scores(pd.concat(tables))[:2], pd.concat(map(scores, tables[:2]))
    assert (pooled["pinball"].to_numpy() < 1.003 * alone["pinball"].to_numpy()).all()
    assert (pooled["coverage95"] < 0.98).all()


def test_a_few_wild_bars_do_not_give_a_new_listing_tails_of_its_own():
    young = bars()[-24:].assign(symbol="NEW")
    young.iloc[-1, :4] *= 1.12
    data = dataset(pd.concat([long_table(simulated(MIXED)), young]))
    assert "NEW" not in fit_ranges(data, data.labelled, data.future / data.unit)["tails"]


def test_misses_are_forgotten_except_by_a_model_of_format_1():
    data = dataset(bars("none", 1500), horizon=3)
    errors = data.future / data.unit
    ranges, rows = fit_ranges(data, data.labelled, errors), np.array([1490])
    missed = np.where(np.arange(1500)[:, None] < 700, 9.0, errors)
    np.testing.assert_allclose(*(predict_error_quantiles(ranges, data, each, rows) for each in (errors, missed)))
    many = predict_error_quantiles(ranges, data, errors, np.arange(100, 1491))
    np.testing.assert_allclose(many[-1:], predict_error_quantiles(ranges, data, errors, rows))
    del ranges["memory"]
    old = {"format": 1, "forecasters": [{"name": "auto", "settings": {}, "state": {"members": [], "ranges": ranges}}]}
    ranges = upgrade(old)["forecasters"][0]["state"]["ranges"]
    usual, after_misses = (predict_error_quantiles(ranges, data, each, rows) for each in (errors, missed))
    assert np.ptp(after_misses[0, 2]) > 1.01 * np.ptp(usual[0, 2])
