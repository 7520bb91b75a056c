"""The expected values are those that minepy publishes in its tests and manual."""

from itertools import combinations

import numpy as np
import pytest
from sklearn.metrics import mutual_info_score

from closecall.features.mic import compute_characteristic_matrix, mic

X = np.linspace(0, 1, 1000)
WAVE = np.sin(10 * np.pi * X) + X


def asymmetry(matrix):
    return np.nanmax(np.abs(matrix - matrix.T))


@pytest.mark.parametrize(
    ("x", "y", "expected", "mas"),
    [(X, 0 * X, 0, 0), (X, X, 1, 0), (X, np.sin(8 * np.pi * X), 1, 0.875), (10 * X, 2 ** (10 * X), 1, 0)],
)
def test_noiseless_relations(x, y, expected, mas):
    matrix = compute_characteristic_matrix(x, y)
    assert np.nanmax(matrix) == pytest.approx(expected, abs=5e-5)
    assert asymmetry(matrix) == pytest.approx(mas, abs=5e-4 if mas else 5e-5)


@pytest.mark.parametrize(
    ("noise", "expected", "mas", "tic"),
    [(0, 1.0, 0.726071574374, 67.6612295532), (1, 0.505716693417, 0.365399904262, 28.7498326953)],
)
def test_a_wave_to_every_printed_digit(noise, expected, mas, tic):
    matrix = compute_characteristic_matrix(X, WAVE + noise * np.random.RandomState(0).uniform(-1, 1, 1000))
    assert (np.nanmax(matrix), asymmetry(matrix), np.nansum(matrix)) == pytest.approx((expected, mas, tic), abs=1e-10)


def test_the_equicharacteristic_estimator():
    generator = np.random.RandomState(0)
    xs, ys = generator.rand(8, 320), generator.rand(4, 320)
    found = [[mic(x, y, 9, 5, "equicharacteristic") for y in ys] for x in xs[:2]]
    expected = [[0.0175473, 0.01102385, 0.01489008, 0.02957048], [0.01294067, 0.02682975, 0.02743612, 0.02224291]]
    np.testing.assert_allclose(found, expected, atol=1e-8)


@pytest.mark.parametrize("seed", range(3))
def test_columns_are_the_best_that_keep_ties_together(seed):
    generator = np.random.default_rng(seed)
    x, y = generator.integers(0, 7, 60), np.arange(60) % 2
    best = max(mutual_info_score(np.digitize(x, cuts), y) for cuts in combinations(range(1, 7), 2))
    assert mic(x, y, cells=6) == pytest.approx(best / np.log(2))
