"""What every registered model must do."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

import closecall
from closecall.forecasters.learner import QUANTILES
from closecall.forecasters.pretrained.inputs import FEWEST_BARS
from closecall.forecasters.registry import MARKET, find_model, list_models
from tests.support.hub import need_chronos
from tests.support.samples import bars, truth
from tests.support.simulate import recovery

DAYS, HORIZON, FORECASTS = 900, 2, ["forecast", *QUANTILES, "p_up"]
CHRONOS = "chronos"
LEARN_NOTHING = ("naive", "drift")
TEST_START, CUT = bars(days=DAYS).index[[750, 820]]

# Keeping a model's tests on one worker lets them share its compiled code.
pytestmark = pytest.mark.parametrize(
    "model", [pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in list_models()]
)


def options(model, **changes):
    quick = {"seeds": 2, "epochs": 25, "trees": 60}
    settings = {name: value for name, value in quick.items() if name in find_model(model).settings.model_fields}
    settings |= need_chronos() if model == CHRONOS else {}
    return {"horizon": HORIZON, "test_start": TEST_START, "settings": settings, "jobs": 2} | changes


@cache
def trained(model):
    return closecall.forecast(bars("strong", DAYS), model, **options(model))


def own(table, model):
    return table[table["model"] == model].reset_index(drop=True)


def test_later_bars_change_no_earlier_forecast(model):
    changed = bars("strong", DAYS)
    later = changed.index > CUT
    # The close jumps 6.5-fold after the cut, and within the day, or it would pass for a reverse split.
    changed.loc[later] = bars("none", DAYS, seed=5)[later].to_numpy() * 1.4
    changed.loc[changed.index[later][0], ["open", "low"]] = changed.loc[CUT, "close"]
    before = own(trained(model).predictions, model)
    after = own(closecall.compare(changed.iloc[:-30], model, **options(model)).predictions, model)

    early = before["as_of"] <= CUT
    count = early.sum()
    assert count == 72 * HORIZON
    np.testing.assert_allclose(after[FORECASTS][:count], before[FORECASTS][early], rtol=1e-7)
    assert not np.allclose(after["q90"][count:], before["q90"][count : len(after)])


def test_one_seed_gives_one_result_on_any_number_of_workers(model):
    again = closecall.compare(bars("strong", DAYS), model, **options(model, jobs=1))
    pd.testing.assert_frame_equal(again.predictions, trained(model).predictions, check_exact=True)


def test_a_saved_model_repeats_its_forecasts(model, tmp_path):
    trained(model).save_model(tmp_path / "model.zip")
    loaded = closecall.forecast(bars("strong", DAYS), load=tmp_path / "model.zip")
    pd.testing.assert_frame_equal(loaded.forecast, trained(model).forecast, check_exact=True)
    assert loaded.predictions.empty


def test_a_saved_model_serves_a_new_listing(model, tmp_path):
    trained(model).save_model(tmp_path / "model.zip")
    fewest = FEWEST_BARS if model == MARKET else 11
    young = closecall.forecast(bars("strong", DAYS)[-fewest:], load=tmp_path / "model.zip").forecast
    # Chronos leaves so short a history to the last close's ranges.
    grown = trained(model).forecast
    grown = pd.concat([own(grown, "naive")] * 2) if model == CHRONOS else grown
    widths = [(table["q90"] - table["q10"]).to_numpy() for table in (young, grown)]
    np.testing.assert_allclose(np.log(widths[0]), np.log(widths[1]), atol=np.log(2))


def test_quantiles_are_finite_ordered_and_about_right(model):
    table = pd.concat([trained(model).predictions, trained(model).forecast])
    assert np.isfinite(table[FORECASTS]).all(axis=None)
    assert (np.diff(table[list(QUANTILES)]) > 0).all()
    assert table["p_up"].between(0, 1, inclusive="neither").all()
    assert trained(model).metrics["coverage80"].between(0.68, 0.92).all()


def test_a_strong_signal_is_learnt(model):
    table = own(trained(model).predictions, model)
    found = recovery(table[table["horizon"] == 1], truth("strong", DAYS))
    if model in (MARKET, CHRONOS):
        # It is not trained on these bars, so it forecasts the same whichever of them it was fitted on.
        earlier = closecall.compare(bars("strong", DAYS), model, **options(model, test_start="2023-01-03")).predictions
        same = own(earlier, model).merge(table[["as_of", "horizon"]])
        np.testing.assert_allclose(same[FORECASTS], table[FORECASTS])
    else:
        assert abs(found) < 0.1 if model in LEARN_NOTHING else found >= 0.5
