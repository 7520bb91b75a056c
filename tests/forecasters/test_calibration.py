import numpy as np
import pytest
from scipy.stats import norm

from closecall.forecasters.calibration import calibrate_quantiles, estimate_p_up, fit_calibration
from closecall.forecasters.learner import LEVELS, Fit, Prediction
from tests.support.samples import bars, dataset


@pytest.mark.parametrize("mean", [-2.3, -0.4, 0, 0.1, 1.5])
def test_the_chance_of_a_rise_is_exact_for_a_normal_distribution(mean):
    assert estimate_p_up(norm.ppf(LEVELS, mean)[None]) == pytest.approx(norm.cdf(mean))


def test_nothing_is_called_certain():
    assert estimate_p_up(np.array([norm.ppf(LEVELS, 9), norm.ppf(LEVELS, -9)])).tolist() == [0.995, 0.005]


@pytest.mark.parametrize("stretch", [0.2, 3])
def test_ranges_that_miss_are_mended(stretch):
    data = dataset(bars("none", 4000))
    held, later = np.array_split(data.labelled, 2)

    def predict(rows):
        return Prediction(np.zeros((len(rows), 1)), stretch * norm.ppf(LEVELS) * data.unit[rows, :, None])

    quantiles = calibrate_quantiles(
        fit_calibration(data, Fit({}, held, predict(held))), predict(later), data.unit[later]
    )
    np.testing.assert_allclose((data.future[later, :, None] <= quantiles).mean(axis=(0, 1)), LEVELS, atol=0.035)
