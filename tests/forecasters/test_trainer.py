from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from closecall.core.errors import SettingError, TrainingError
from closecall.forecasters.forecaster import fit_forecaster
from closecall.forecasters.neural.sequences import BLANK, find_ends, find_sequence_rows
from closecall.forecasters.registry import make_learner
from tests.support.samples import bars, dataset

pytestmark = pytest.mark.xdist_group("trainer")
DATA = dataset(bars("strong", 600))


def fit(data=DATA, seed=0, **settings):
    return make_learner("lstm", {"seeds": 1, "epochs": 8, "units": 8} | settings).fit(data, seed)


def losses(result):
    return [epoch["validation_loss"] for epoch in result.history]


def size(result):
    return sum(np.square(weight).sum() for name, weight in result.state["weights"][0].items() if name != "gates")


def test_a_sequence_never_reaches_into_another_stock():
    rows = find_sequence_rows(np.array([11, 20]), np.array([10, 10]), 4)
    assert rows.tolist() == [[BLANK, BLANK, 10, 11], [17, 18, 19, 20]]


@pytest.mark.parametrize("phase", range(4))
def test_shared_sequences_cover_every_row(phase):
    data = dataset(pd.concat([bars(days=90).assign(symbol="AAA"), bars(days=75, seed=1).assign(symbol="BBB")]))
    ends = find_ends(data, data.origins, 4, phase)
    assert set(ends - data.origins) == {0, 1, 2, 3}
    assert (data.stock[ends] == data.stock[data.origins]).all()


def test_a_forecast_does_not_depend_on_the_others_in_its_batch():
    learner, state, rows = make_learner("lstm", {"units": 8}), fit().state, DATA.origins[-100:]
    together, alone = learner.predict(state, DATA, rows), learner.predict(state, DATA, rows[37:38])
    np.testing.assert_allclose(alone.quantiles[0], together.quantiles[37], atol=1e-7)


@pytest.mark.parametrize(("within_window", "bars_read"), [(True, 6), (False, 21)])
def test_a_forecast_reads_a_fixed_number_of_bars(within_window, bars_read):
    settings = {"units": 8, "window": 6, "within_window": within_window}
    learner, state, row = make_learner("lstm", settings), fit(**settings).state, DATA.last[:1]

    def predict_without(age):
        matrix = DATA.matrix.copy()
        matrix[: row[0] - age + 1] = 3
        return learner.predict(state, replace(DATA, matrix=matrix), row).quantiles

    assert (predict_without(bars_read) == learner.predict(state, DATA, row).quantiles).all()
    assert (predict_without(bars_read - 1) != predict_without(bars_read)).any()


def test_it_stops_after_its_patience_and_keeps_the_best_epoch():
    noise = dataset(bars("none", 600))
    stopped = fit(noise, epochs=200, patience=3, learning_rate=0.05)
    best = int(np.argmin(losses(stopped))) + 1
    assert len(stopped.history) == best + 3 < 200
    at_best = fit(noise, epochs=best, stop_on="last", learning_rate=0.05)
    np.testing.assert_array_equal(stopped.held_prediction.mean, at_best.held_prediction.mean)


@pytest.mark.parametrize(("score", "power"), [("mae", 1), ("mse", 2)])
def test_the_chosen_score_picks_the_epoch(score, power):
    noise = dataset(bars("none", 600))

    def error(result):
        rows = result.held_rows
        return np.mean(np.abs((noise.future[rows] - result.held_prediction.mean) / noise.unit[rows]) ** power)

    rough = {"data": noise, "learning_rate": 0.1, "averaging": 0, "patience": 0, "l2": 0}
    by_epoch = [error(fit(epochs=epochs, stop_on="last", **rough)) for epochs in range(1, 9)]
    assert error(fit(stop_on=score, **rough)) == pytest.approx(min(by_epoch))
    assert min(by_epoch) < by_epoch[-1]


def test_decay_takes_hold_only_after_its_epochs():
    steady, frozen = fit(averaging=0), fit(averaging=0, decay=1e-9, decay_every=3)
    assert losses(frozen)[:3] == losses(steady)[:3]
    assert losses(frozen)[-1] == pytest.approx(losses(frozen)[2])
    assert losses(steady)[-1] < losses(frozen)[-1]


def test_l2_shrinks_the_weights():
    assert size(fit(l2=1.0, stop_on="last", averaging=0)) < 0.7 * size(fit(l2=0, stop_on="last", averaging=0))


def test_gates_close_on_useless_inputs_unless_switched_off():
    gates = fit(dataset(bars("strong", 3000)), epochs=30, patience=0, stop_on="last").state["weights"][0]["gates"]
    assert gates[DATA.names.index("return")] > 3 * gates[DATA.names.index("volume")]
    np.testing.assert_allclose(fit(sparsity=0).state["weights"][0]["gates"], 1, rtol=1e-5)


def test_seeds_differ_and_are_averaged():
    learner, state = make_learner("lstm", {"units": 8}), fit(seeds=2).state
    rows = DATA.origins[-5:]
    each = [learner.predict(state | {"weights": [weights]}, DATA, rows).mean for weights in state["weights"]]
    assert not np.allclose(*each)
    np.testing.assert_allclose(learner.predict(state, DATA, rows).mean, np.mean(each, axis=0), atol=1e-8)
    assert losses(fit(seed=1)) != losses(fit())


@pytest.mark.parametrize("scaling", ["min-max", "z-score"])
def test_the_studies_price_target_is_scaled_on_training_rows_alone(scaling):
    prices = pd.Series(50 + 10 * np.sin(np.arange(600) / 8), bars(days=600).index)
    prices.iloc[-1] = 70
    data = dataset(prices.to_frame("close"), "close_raw")
    result = fit(data, target="price", scaling=scaling, quantile_weight=0, epochs=150, l2=0, sparsity=0, patience=0)
    expected = {"min-max": (40, 20), "z-score": (50, 10 / np.sqrt(2))}[scaling]
    assert (result.state["target"]["centre"], result.state["target"]["scale"]) == pytest.approx(expected, rel=0.03)
    outcome = data.future[result.held_rows][:-1]
    assert np.mean((outcome - result.held_prediction.mean[:-1]) ** 2) < 0.5 * np.mean(outcome**2)


def test_a_loss_that_is_not_finite_stops_with_its_cause():
    learner = make_learner("lstm", {"seeds": 1, "units": 8, "learning_rate": 1e30})
    with pytest.raises(TrainingError, match=r"lstm.*finite in epoch 1.*learning_rate = 1e\+30"):
        fit_forecaster("lstm", learner, DATA, 0)


def test_settings_that_cannot_work_are_refused():
    with pytest.raises(SettingError, match="heads = 3 does not divide width = 16"):
        make_learner("transformer", {"heads": 3})
    with pytest.raises(SettingError, match="window = 590"):
        make_learner("gru", {"window": 590}).check(DATA)
