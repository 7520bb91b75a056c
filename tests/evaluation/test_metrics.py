"""Each statistic against an independent reference."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics as sk
from statsmodels.stats.multitest import multipletests
from statsmodels.tsa.stattools import diebold_mariano_test

import closecall
from closecall.evaluation.metrics import score
from closecall.evaluation.significance import adjust_holm, count_lags, diebold_mariano
from closecall.forecasters.learner import LEVELS, QUANTILES
from tests.support.samples import bars


@cache
def run():
    # Coarse prices leave some closes unchanged.
    return closecall.compare(bars("linear", 1500).round(0), "ridge,drift", horizon=3)


def one_sided(table, horizon):
    outcome, expected = (np.log(table[name] / table["last_close"]) for name in ("actual", "forecast"))
    lags = count_lags(len(table), horizon)
    test = diebold_mariano_test(outcome, 0 * outcome, expected, lags=lags, harvey_adj=True, horizon=horizon)
    return stats.t.sf(test.statistic, len(table) - 1)


@pytest.mark.parametrize("horizon", [1, 3])
def test_scores(horizon):
    table, line = (
        part.query(f"model == 'ridge' and horizon == {horizon}") for part in (run().predictions, run().metrics)
    )
    actual, forecast = table["actual"].round(9), table["forecast"]
    outcome, expected = np.log(actual / table["last_close"]), np.log(forecast / table["last_close"])
    moved = outcome != 0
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


@pytest.mark.parametrize("horizon", [1, 5])
def test_the_test_keeps_its_level_when_errors_overlap(horizon):
    noise = pd.DataFrame(np.random.default_rng(0).standard_t(5, (604, 2000))).rolling(horizon).sum().dropna().to_numpy()
    assert 0.035 < np.mean([diebold_mariano(gain, horizon)[0] < 0.05 for gain in noise.T]) < 0.07


def test_a_few_lucky_days_prove_nothing():
    assert diebold_mariano(np.array([1.0, 1.1, 0.9, 1.2]), 1) == (1, 1)
