import numpy as np
import pandas as pd
import pytest

import closecall
from closecall.core.settings import Settings
from closecall.evaluation.walk_forward import walk_forward
from closecall.forecasters.baselines.naive import Naive
from tests.support.samples import bars, dataset, real


def test_the_default_test_is_the_last_15_percent():
    frame = bars(days=400)
    assert closecall.compare(frame, "drift").predictions["target_date"].unique().tolist() == frame.index[-60:].tolist()


def test_no_fit_sees_a_bar_after_a_forecast_that_it_makes():
    seen = []

    class Spy(Naive):
        def fit(self, data, seed):
            fit = super().fit(data, seed)
            fit.state["until"] = data.dates.max()
            return fit

        def predict(self, state, data, rows):
            if state:
                seen.append((state["until"], data.dates[rows].min(), data.dates[rows].max()))
            return super().predict(state, data, rows)

    data = dataset(bars(days=400), horizon=3)
    walk = walk_forward({"spy": Spy(Settings())}, data, data.dates[[300, 330, 370]], 0)
    assert seen == [tuple(data.dates[[start, start, stop]]) for start, stop in [(300, 329), (330, 369), (370, 398)]]
    assert walk.predictions.groupby("horizon").size().tolist() == [99, 98, 97]


def test_training_labels_end_before_validation_begins():
    data = dataset(bars(days=400), horizon=5)
    training, validation = data.split(data.labelled, 0.2)
    assert training.max() + 5 == validation.min()


def test_folds_refit_and_the_first_is_the_single_fit():
    one, three = (closecall.compare(bars("linear"), "ridge", folds=folds) for folds in (1, 3))
    assert len(three.plan.refit_dates) == 3
    np.testing.assert_allclose(three.predictions["forecast"][:20], one.predictions["forecast"][:20])
    assert (three.predictions["forecast"][20:60] != one.predictions["forecast"][20:60]).all()


def test_prices_are_in_the_terms_of_the_as_of_close_across_a_split():
    whole = bars("linear").assign(pre_close=lambda frame: frame["close"].shift())
    split = whole.copy()
    split.loc[split.index[370:], ["open", "high", "low", "close", "pre_close"]] /= 2
    before, after = (closecall.compare(frame, "ridge", horizon=2).predictions for frame in (whole, split))
    for column in ("actual", "forecast", "q10"):
        np.testing.assert_allclose(
            after[column] / after["last_close"], before[column] / before["last_close"], rtol=1e-6
        )
    np.testing.assert_array_equal(after["last_close"], split["close"][after["as_of"]])


def test_many_stocks_share_one_model_and_one_test_date():
    frames = {"AAA": bars("strong", 500), "BBB": bars("strong", 500, 1)[:-5], "NEW": bars("strong", 500, 2)[-60:]}
    result = closecall.forecast(pd.concat([frame.assign(symbol=name) for name, frame in frames.items()]), "ridge")
    first = result.predictions.groupby("symbol")["target_date"].min()
    assert first["AAA"] == first["BBB"] == frames["AAA"].index[-75]
    assert (result.metrics.query("model == 'ridge'")["skill"] > 0.1).all()
    assert dict(result.forecast[["symbol", "status"]].to_numpy()) == {"AAA": "ok", "BBB": "stale", "NEW": "ok"}


@pytest.mark.parametrize(("name", "ex_date"), [("000001.SZ.csv", "2013-06-20"), ("000597.SZ_raw.csv", "2019-09-24")])
def test_an_ex_rights_fall_is_never_a_label_an_input_or_a_scored_error(name, ex_date):
    path, ex_date = real(f"cases/{name}"), pd.Timestamp(ex_date)
    data = dataset(path, "percent_change_raw,roc6_raw,bias6_raw,gap,return", horizon=5)
    near = np.abs(data.dates - ex_date.to_datetime64()) < np.timedelta64(20, "D")
    assert np.nanmin(data.steps[near]) > -0.11
    # The falls are of 42% and 33%: many times any volatility.
    assert (np.nanmin(data.matrix[near], axis=0) > [-11, -25, -15, -6, -6]).all()
    month = pd.Timedelta(days=30)
    table = closecall.compare(path, "ridge", horizon=5, test_start=ex_date - month, end=ex_date + month).predictions
    assert (table["actual"] / table["last_close"]).min() > 0.8
