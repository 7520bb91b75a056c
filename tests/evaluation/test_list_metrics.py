import numpy as np
import pandas as pd
import pytest
from scipy import stats

from closecall.evaluation.list_metrics import COLUMNS, score_list
from closecall.evaluation.metrics import compute_gain
from closecall.evaluation.significance import adjust_holm
from tests.support.lists import forecasts
from tests.support.references import p_better


def line(table, horizon=1, **options):
    return score_list(table, **options).set_index(["model", "horizon"]).loc["model", horizon]


def test_the_figures_match_an_independent_calculation():
    table = forecasts(0, stocks=6, dates=120, horizons=(1, 3), signal=0.2, boldness=1)
    found, raw = score_list(table).query("model == 'model'"), []
    for (horizon, both), scores in zip(table.groupby("horizon"), found.itertuples(), strict=True):
        own, naive = (both[both["model"] == model].reset_index() for model in ("model", "naive"))
        width = np.log(naive["q90"] / naive["q10"])
        outcome, expected = (np.log(own[name] / own["last_close"]) / width for name in ("actual", "forecast"))
        gain = (outcome**2 - (outcome - expected) ** 2).groupby(own["target_date"]).sum()
        raw.append(p_better(gain, horizon, (outcome**2).sum() / len(gain)))
        assert (scores.stocks, scores.dates, scores.n) == (6, 120, 720)
        assert scores.skill == pytest.approx(1 - ((outcome - expected) ** 2).sum() / (outcome**2).sum())
        is_call = (own["forecast"] / own["last_close"] - 1).abs() >= 0.00005
        assert scores.direction == pytest.approx((outcome * expected > 0)[is_call].mean())
        assert scores.coverage80 == pytest.approx(own["actual"].between(own["q10"], own["q90"]).mean())
    np.testing.assert_allclose(found["p_value"], adjust_holm(np.array(raw)))


@pytest.mark.parametrize("horizon", [1, 5])
def test_correlated_stocks_give_few_false_claims_where_counting_each_forecast_gives_many(horizon):
    tables = [forecasts(seed, stocks=20, dates=250, horizons=(horizon,)) for seed in range(100)]
    claims = sum(line(table, horizon)["verdict"] == "better" for table in tables)
    gains = [compute_gain(table[table["model"] == "model"]) for table in tables]
    careless = sum(stats.ttest_1samp(gain, 0, alternative="greater").pvalue < 0.05 for gain in gains)
    # At a true rate of 5%, more than 11 in 100 would come about once in 200 tries.
    assert claims <= 11
    assert careless >= 20


def test_a_real_edge_is_found_and_a_harmful_one_too():
    assert line(forecasts(0, signal=0.3, boldness=1))["verdict"] == "better"
    assert line(forecasts(0, signal=0.3, boldness=-1))["verdict"] == "worse"


def test_copies_of_a_stock_add_no_evidence():
    one = forecasts(0, stocks=1, signal=0.1, boldness=1)
    copies = pd.concat([one.assign(symbol=f"copy {index}") for index in range(30)])
    assert line(copies)["p_value"] == pytest.approx(line(one)["p_value"])


def test_a_wild_stock_counts_like_any_other():
    table = forecasts(0, signal=0.3, boldness=1)
    wild, prices = table.copy(), ["actual", "forecast", "q025", "q10", "q90", "q975"]
    wild.loc[wild["symbol"] == "S0", prices] **= 30
    assert line(wild)[["skill", "p_value"]].tolist() == pytest.approx(line(table)[["skill", "p_value"]].tolist())


@pytest.mark.parametrize("width", [0, 1e-6])
def test_a_price_that_had_stood_still_does_not_decide_alone(width):
    table = forecasts(0, signal=0.3, boldness=1)
    still = (table["symbol"] == "S0") & (table["as_of"] == table["as_of"].min())
    table.loc[still, ["q10", "q90", "actual"]] = 1 - width, 1 + width, 1.1
    table.loc[still & (table["model"] == "model"), "forecast"] = 0.99
    assert line(table)["verdict"] == "better"


def test_a_growing_record_needs_more_and_a_short_one_gets_no_test():
    table = forecasts(0, signal=0.3, boldness=1)
    assert line(table, is_growing=True)["p_value"] == pytest.approx(10 * line(table)["p_value"], abs=0)
    assert line(forecasts(0, dates=19, signal=2, boldness=1))["p_value"] == 1
    assert line(forecasts(0, dates=20, signal=2, boldness=1))["verdict"] == "better"


def test_tables_that_lack_something():
    table = forecasts(0, signal=0.3, boldness=1)
    assert tuple(score_list(table[:0])) == COLUMNS
    alone = line(table[table["model"] == "model"].assign(q10=np.nan))
    assert alone["verdict"] == "better"
    assert np.isnan(alone["coverage80"])
