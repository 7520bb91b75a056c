"""Each statistic against an independent reference."""

from functools import cache

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as sk
from statsmodels.stats.multitest import multipletests
from statsmodels.tsa.stattools import diebold_mariano_test

import closecall
from closecall.evaluation.metrics import score
from closecall.evaluation.significance import adjust_holm, diebold_mariano
from closecall.forecasters.learner import LEVELS, QUANTILES
from tests.support.null_gains import draw_gains
from tests.support.references import p_better
from tests.support.samples import bars


@cache
def run():
    # Coarse prices leave some closes unchanged.
    return closecall.compare(bars("linear", 1500).round(0), "ridge,drift", horizon=3)


def one_sided(table, horizon):
    outcome, expected = (np.log(table[name] / table["last_close"]) for name in ("actual", "forecast"))
    return p_better(outcome**2 - (outcome - expected) ** 2, horizon, np.mean(outcome**2))


@pytest.mark.parametrize("horizon", [1, 3])
def test_scores(horizon):
    table, line = (
        part.query(f"model == 'ridge' and horizon == {horizon}") for part in (run().predictions, run().metrics)
    )
    actual, forecast = table["actual"].round(9), table["forecast"]
    outcome, expected = np.log(actual / table["last_close"]), np.log(forecast / table["last_close"])
    moved = (outcome != 0) & (expected.abs() >= 0.00005)
    assert 0 < moved.sum() < len(table)
    pinballs = [
        sk.mean_pinball_loss(outcome, np.log(table[name] / table["last_close"]), alpha=level)
        for name, level in zip(QUANTILES, LEVELS, strict=True)
    ]
    reference = {
        "n": 225 - horizon + 1,
        "mse": sk.mean_squared_error(actual, forecast),
        "rmse": sk.root_mean_squared_error(actual, forecast),
        "mae": sk.mean_absolute_error(actual, forecast),
        "mape": sk.mean_absolute_percentage_error(actual, forecast),
        "msle": sk.mean_squared_log_error(actual, forecast),
        "r2": sk.r2_score(actual, forecast),
        "direction": sk.accuracy_score(outcome[moved] > 0, expected[moved] > 0),
        "ic": stats.pearsonr(outcome, expected).statistic,
        "rank_ic": stats.spearmanr(outcome, expected).statistic,
        "skill": 1 - sk.mean_squared_error(outcome, expected) / sk.mean_squared_error(outcome, 0 * outcome),
        "pinball": np.mean(pinballs),
        "coverage80": len(table.query("q10 <= actual <= q90")) / len(table),
        "coverage95": len(table.query("q025 <= actual <= q975")) / len(table),
    }
    assert line.iloc[0][list(reference)].to_dict() == pytest.approx(reference, rel=1e-6)


def test_p_values_are_adjusted_over_models_and_horizons():
    tested = run().predictions.query("model != 'naive'").groupby(["model", "horizon"], sort=False)
    raw = [one_sided(table, horizon) for (_, horizon), table in tested]
    adjusted = run().metrics.query("model != 'naive'")["p_value"]
    np.testing.assert_allclose(adjusted, multipletests(raw, method="holm")[1])
    assert adjusted.min() < 1


def test_holm():
    p_values = np.random.default_rng(0).uniform(size=30) ** 4
    np.testing.assert_allclose(adjust_holm(p_values), multipletests(p_values, method="holm")[1])


def test_the_last_close_has_no_skill_and_no_direction():
    naive = run().metrics.query("model == 'naive'")
    assert (naive["skill"] == 0).all()
    assert naive[["direction", "ic", "rank_ic"]].isna().all(axis=None)
    assert naive["n"].tolist() == run().metrics.query("model == 'ridge'")["n"].tolist()


@pytest.mark.parametrize(("share", "verdict"), [(0.3, "better"), (-0.3, "worse"), (0, "no evidence")])
def test_verdicts(share, verdict):
    table = run().predictions.query("model == 'ridge' and horizon == 1")
    peeking = table.assign(forecast=table["last_close"] * (table["actual"] / table["last_close"]) ** share)
    assert score(peeking, {})["verdict"].tolist() == [verdict]


def test_on_a_long_record_the_test_agrees_with_statsmodels():
    rng = np.random.default_rng(0)
    expected = 0.03 * rng.normal(size=50_000)
    outcome = 0.8 * expected + rng.normal(size=50_000)
    theirs = diebold_mariano_test(outcome, 0 * outcome, expected, lags=10).statistic
    ours = stats.norm.isf(diebold_mariano(outcome**2 - (outcome - expected) ** 2, 1)[0])
    assert theirs > 1 and ours == pytest.approx(theirs, rel=0.06)


@pytest.mark.parametrize(("horizon", "count"), [(1, 10), (1, 600), (5, 50), (5, 250), (20, 200)])
def test_the_test_keeps_its_level_on_short_records_whose_errors_overlap(horizon, count):
    gains = np.hstack([draw_gains(seed, count, horizon, own, 0.1, 2000) for seed, own in enumerate((0, 0.9, 1))])
    assert 0.035 < np.mean([diebold_mariano(gain, horizon)[0] < 0.05 for gain in gains.T]) < 0.06


def test_a_gain_that_prints_as_zero_is_no_win():
    table = run().predictions.query("model == 'ridge' and horizon == 1")
    peeking = table.assign(forecast=table["last_close"] * (table["actual"] / table["last_close"]) ** 2.5e-6)
    [row] = score(peeking, {}).itertuples()
    assert (row.skill, row.verdict) == (pytest.approx(5e-6, rel=1e-3), "no evidence")


def test_a_few_lucky_days_prove_nothing():
    assert diebold_mariano(np.array([1.0, 1.1, 0.9, 1.2]), 1) == (1, 1)
