"""The baselines forecast from plain arrays. They must agree with the libraries that fitted them."""

import warnings

import lightgbm
import numpy as np
import pytest
from arch import arch_model
from scipy import stats
from sklearn.ensemble import RandomForestRegressor
from sklearn.svm import SVR
from statsmodels.tsa.arima.model import ARIMA

from closecall.forecasters.baselines.lightgbm import flatten_tree
from closecall.forecasters.learner import LEVELS
from closecall.forecasters.registry import make_learner
from closecall.forecasters.tabular.trees import pack, sum_trees
from tests.support.samples import bars, dataset

RNG = np.random.default_rng(0)
X, NEW = RNG.normal(size=(2, 400, 4)).astype(np.float32)
Y = X[:, 0] * X[:, 1] + RNG.normal(size=400)
RETURNS = 100 * np.log(bars("strong", 900)["close"]).diff().dropna().to_numpy()


def ours(name, **settings):
    learner = make_learner(name, settings)
    return learner.apply(learner.learn(X, Y, None, 0), NEW)


def test_forest():
    theirs = RandomForestRegressor(10, min_samples_leaf=5, max_features=0.4, max_samples=400, random_state=0)
    np.testing.assert_allclose(ours("random-forest", trees=10, leaf_size=5), theirs.fit(X, Y).predict(NEW))


def test_svm():
    np.testing.assert_allclose(ours("svm", c=1), SVR(C=1, epsilon=0.5, gamma=0.125).fit(X, Y).predict(NEW), atol=2e-3)


def test_boosted_trees():
    booster = lightgbm.train({"verbosity": -1, "num_threads": 1}, lightgbm.Dataset(X, Y), 20)
    packed = pack(flatten_tree(tree["tree_structure"]) for tree in booster.dump_model()["tree_info"])
    np.testing.assert_allclose(sum_trees(packed, NEW), booster.predict(NEW))


def test_ridge():
    x = np.column_stack([np.ones(400), X])
    weights = np.linalg.solve(x.T @ x + 50 * np.eye(5), x.T @ Y)
    np.testing.assert_allclose(ours("ridge", alpha=50), weights[0] + NEW @ weights[1:], atol=1e-6)


def test_arima():
    learner = make_learner("arima", {"p": 2, "q": 1})
    parameters = learner.estimate(RETURNS[:600])
    theirs = ARIMA(RETURNS[:701], order=(2, 0, 1), trend="c").filter(parameters).forecast(3)
    np.testing.assert_allclose(learner.project(parameters, RETURNS, np.array([700]), 3).mean[0], theirs.cumsum())


@pytest.mark.parametrize("lags", [0, 2])
def test_garch(lags):
    learner = make_learner("garch", {"lags": lags})
    *fitted, unit = parameters = learner.estimate(RETURNS[:600])
    theirs = arch_model(RETURNS[:801] / unit, mean="AR", lags=lags, o=1, dist="t").fix(fitted).forecast(horizon=3)
    prediction = learner.project(parameters, RETURNS, np.array([800]), 3)
    np.testing.assert_allclose(prediction.mean[0] / unit, theirs.mean.iloc[-1].cumsum())
    shape = stats.t.ppf(LEVELS, fitted[-1]) * np.sqrt(1 - 2 / fitted[-1])
    deviation = (prediction.quantiles[0, :, -1] - prediction.mean[0]) / unit / shape[-1]
    assert deviation[0] ** 2 == pytest.approx(theirs.variance.iloc[-1, 0])
    if not lags:
        np.testing.assert_allclose(deviation**2, theirs.variance.iloc[-1].cumsum())


def test_drift():
    frame, learner = bars(), make_learner("drift", {})
    data = dataset(frame, horizon=2)
    daily = np.log(frame["close"].iloc[-1] / frame["close"].iloc[0]) / (len(frame) - 1)
    np.testing.assert_allclose(
        learner.predict(learner.fit(data, 0).state, data, data.last[:1]).mean, [[daily, 2 * daily]]
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("p", "q"), [(4, 1), (2, 2), (0, 0)])
def test_arima_fits_as_statsmodels_does_without_its_warnings(p, q):
    returns = np.random.default_rng(0).normal(size=(8, 90))
    with warnings.catch_warnings(record=True, action="always") as caught:
        theirs = [ARIMA(each, order=(p, 0, q), trend="c").fit(return_params=True) for each in returns]
    assert caught or not p
    np.testing.assert_array_equal([make_learner("arima", {"p": p, "q": q}).estimate(each) for each in returns], theirs)


@pytest.mark.filterwarnings("error")
def test_garch_does_not_warn_of_the_scale_of_its_shocks():
    # The mean explains nearly all of these returns.
    make_learner("garch", {}).estimate(np.resize([1.0, -1.0], 600) + 0.01 * RETURNS[:600])
