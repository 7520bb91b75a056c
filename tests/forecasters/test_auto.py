import numpy as np
import pytest

import closecall
from closecall.forecasters.auto.evidence import estimate_weight
from closecall.forecasters.auto.ranges import fit_ranges, predict_error_quantiles
from closecall.forecasters.registry import make_learner
from tests.support.samples import bars, dataset, truth
from tests.support.simulate import recovery

WITHOUT_NETWORK = {"settings": {"seeds": 0}}


@pytest.mark.parametrize(("signal", "least"), [("gated", 0.6), ("linear", 0.8), ("threshold", 0.5)])
def test_it_finds_a_signal(signal, least):
    result = closecall.compare(bars(signal, 4000, 7), **WITHOUT_NETWORK)
    assert recovery(result.predictions.query("model == 'auto'"), truth(signal, 4000, 7)) > least


def test_it_invents_none():
    results = [closecall.compare(bars("none", 1500, seed), **WITHOUT_NETWORK).metrics.iloc[0] for seed in range(6)]
    assert np.mean([line["skill"] for line in results]) > -0.002


def test_a_users_own_column_is_found_among_useless_ones():
    frame, rng = bars("none", 1500), np.random.default_rng(0)
    tomorrow = np.log(frame["close"]).diff().shift(-1).fillna(0)
    frame = frame.assign(tip=tomorrow / tomorrow.std() + rng.normal(size=1500), junk=rng.normal(size=1500))
    assert closecall.compare(frame, features="base,+junk,+tip", **WITHOUT_NETWORK).metrics["skill"][0] > 0.25
    assert closecall.compare(frame, **WITHOUT_NETWORK).metrics["skill"][0] < 0.01


def test_ranges_widen_after_misses_but_only_once_their_target_dates_have_passed():
    data = dataset(bars("none", 1500), horizon=3)
    errors = data.future / data.unit
    ranges, rows = fit_ranges(data, data.labelled[:900], errors), np.arange(1000, 1400)
    missed = np.where(np.arange(1500)[:, None] >= 1100, 9.0, errors)
    usual, after_misses = (predict_error_quantiles(ranges, data, each, rows) for each in (errors, missed))
    for step in range(3):
        np.testing.assert_array_equal(after_misses[: 101 + step, step], usual[: 101 + step, step])
    assert (np.ptp(after_misses[-1], axis=-1) > 1.3 * np.ptp(usual[-1], axis=-1)).all()


def test_a_past_drift_does_not_tilt_the_ranges():
    data = dataset(bars("none", 1500))
    level, rising = (fit_ranges(data, data.labelled, data.future / data.unit + drift) for drift in (0, 0.2))
    np.testing.assert_allclose(rising["parameters"], level["parameters"], atol=0.005)


def test_a_range_stops_at_the_daily_limit():
    closes = np.exp(np.log(bars("none", 600)[["close"]]).diff().fillna(0).mul(4).clip(-0.1, 0.095).cumsum()) * 50
    free, limited = (closecall.compare(closes, symbol=name, **WITHOUT_NETWORK) for name in ("00700.HK", "600519.SH"))
    highest = [(each.predictions.eval("q975 / last_close")[:90]).max() for each in (free, limited)]
    assert highest[1] < 1.106 < highest[0]


def test_weight_follows_the_evidence():
    rng, dates = np.random.default_rng(0), np.arange(4000)
    signal, noise = 0.3 * rng.normal(size=4000), rng.normal(size=4000)
    assert estimate_weight(signal, signal + noise, dates, 0.3) > 0.9
    assert estimate_weight(2 * signal, signal + noise, dates, 0.3) == pytest.approx(0.5, abs=0.06)
    assert estimate_weight(signal, noise, dates, 0.3) == 0
    assert estimate_weight(0 * signal, noise, dates, 1) == 0


def test_stocks_that_move_together_are_one_piece_of_evidence():
    signal, noise = np.random.default_rng(1).normal(size=(2, 60)) * [[0.1], [1]]
    noise -= signal * (signal @ noise) / (signal @ signal)
    change, outcome = signal.repeat(100), (signal + noise).repeat(100)
    assert estimate_weight(change, outcome, np.arange(6000), 0.3) > 0.8
    assert estimate_weight(change, outcome, np.arange(60).repeat(100), 0.3) == 0


@pytest.mark.parametrize(("signal", "is_tried"), [("linear", False), ("streak", True)])
def test_the_lstm_is_trained_only_where_the_trees_found_more(signal, is_tried):
    assert bool(make_learner("auto", {"weights": "none"}).fit(dataset(bars(signal, 4000)), 0).history) == is_tried
