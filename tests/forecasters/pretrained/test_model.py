"""The pretrained network as a model, alone and under `auto`."""

import subprocess
import sys
import zipfile
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

import closecall
from closecall.core.errors import DataError, SettingError
from closecall.evaluation.predictions import EXTREMES
from closecall.features.catalogue import choose_inputs
from closecall.features.dataset import build_dataset
from closecall.forecasters.auto.start import AWAY, Start, fit_start, remove_start
from closecall.forecasters.learner import HIGHS, LOWS, QUANTILES
from closecall.forecasters.pretrained import weights_setting
from closecall.forecasters.pretrained.vintages import SHIPPED, load_shipped
from closecall.forecasters.registry import make_learner
from tests.forecasters.pretrained.samples import load, make_table
from tests.support.samples import bars, dataset

QUICK = {"seeds": 0}
FIGURES = ["forecast", *QUANTILES, "p_up", *EXTREMES]


@cache
def forecast(model="market", symbol="600000.SH", days=300, **options):
    settings = QUICK if model == "auto" else None
    return closecall.forecast(
        make_table(days, start="2022-01-03"), model, symbol=symbol, horizon=5, settings=settings, **options
    )


def own(table, model):
    return table[table["model"] == model].reset_index(drop=True)


def weigh(result):
    return Start.from_state(result.model.forecasters[0].state).mean_weights


@pytest.mark.parametrize("model", ["market", "auto"])
def test_lows_and_highs_lie_outside_the_close_and_other_models_have_none(model):
    for table in (forecast(model).forecast, forecast(model).predictions):
        rows = own(table, model)
        assert (np.diff(rows[[*LOWS, *HIGHS]]) >= 0).all()
        assert (rows["low_q10"] < rows["q10"]).all() and (rows["high_q90"] > rows["q90"]).all()
        assert own(table, "naive")[list(EXTREMES)].isna().all(axis=None)


def test_no_model_is_scored_on_a_date_that_the_first_vintage_has_seen():
    result = closecall.compare(make_table(600, start="2011-06-01"), "market,drift", test_start="2012-06-01")
    assert result.metrics["first_target"].tolist() == [pd.Timestamp("2013-01-01")] * 3


def test_bars_that_the_first_vintage_has_seen_are_refused_alone_and_leave_auto_without_it():
    early = make_table(400, start="2010-01-04")
    with pytest.raises(DataError, match="has seen the market up to 2012-12-31"):
        closecall.forecast(early, "market", symbol="600000")
    with_weights, without = (
        closecall.forecast(early, symbol="600000", settings=QUICK | {"weights": weights}).forecast
        for weights in ("shipped", "none")
    )
    pd.testing.assert_frame_equal(with_weights, without)


def test_auto_is_not_changed_by_a_vintage_that_ends_after_its_forecasts(monkeypatch):
    def run():
        table = make_table(900, start="2015-01-05")
        return closecall.compare(table, "auto", symbol="600000", settings=QUICK).predictions

    with_all = run()
    monkeypatch.setattr(weights_setting, "load_shipped", lambda: load_shipped()[:2])
    pd.testing.assert_frame_equal(run(), with_all, check_exact=True)
    monkeypatch.setattr(weights_setting, "load_shipped", lambda: load_shipped()[:1])
    assert not np.allclose(own(run(), "auto")["low_q10"], own(with_all, "auto")["low_q10"])


@pytest.mark.parametrize("model", ["market", "auto"])
def test_twenty_bars_give_a_forecast_that_says_it_is_untested(model, tmp_path):
    result = forecast(model, days=20)
    assert np.isfinite(own(result.forecast, model)[FIGURES]).all(axis=None)
    assert "no record of its own" in result.summary()
    result.save(tmp_path)
    result.save_model(tmp_path / "model.zip")
    loaded = closecall.forecast(make_table(20, start="2022-01-03"), symbol="600000.SH", load=tmp_path / "model.zip")
    pd.testing.assert_frame_equal(loaded.forecast, result.forecast)
    with pytest.raises(DataError, match="needs 20 bars"):
        forecast(model, days=19)


def test_auto_refuses_a_short_history_where_the_network_has_no_record():
    with pytest.raises(DataError, match="usable ones to learn from"):
        forecast("auto", "510300.SH", 60)


def test_in_a_list_the_network_skips_only_the_stock_that_is_too_young():
    tables = [make_table(100).assign(symbol="600000"), make_table(100, 1)[-15:].assign(symbol="600004")]
    result = closecall.forecast(pd.concat(tables), "market")
    assert [(each.symbol, each.kind) for each in result.skipped] == [("600004.SH", "pretrained")]


def test_weekly_bars_are_refused():
    with pytest.raises(DataError, match="reads daily bars"):
        closecall.forecast(make_table(1000)["close"].resample("W-FRI").last(), "market")


@pytest.mark.parametrize(
    ("symbol", "is_used"), [("600000.SH", 1), ("AAPL", 1), ("510300.SH", 0), ("00700.HK", 0), ("^GSPC", 0)]
)
def test_auto_starts_from_the_network_only_on_the_kinds_of_stock_that_it_knows(symbol, is_used):
    alone, blend = (own(forecast(model, symbol, 240).forecast, model) for model in ("market", "auto"))
    moves = [np.log(table["forecast"] / table["last_close"]) for table in (alone, blend)]
    assert moves[1] @ moves[0] / (moves[0] @ moves[0]) == pytest.approx(is_used, abs=0.3)
    assert ("network that was pretrained" in forecast("auto", symbol, 240).summary()) == is_used


def test_a_long_record_against_the_network_takes_its_weight_and_one_for_it_earns_weight():
    against = closecall.forecast(make_table(2500, start="2013-01-02"), symbol="600000", settings=QUICK)
    assert weigh(against)[1] == 0
    assert "has not held up" in against.summary()
    data = dataset(make_table(2500, start="2013-01-02"))
    start, nothing = fit_start(load_shipped(), data), np.zeros(data.future.shape)
    assert start.weigh_mean(AWAY, nothing, data).mean_weights[AWAY] == 0
    steps = Start(load_shipped(), np.ones(2), np.ones(2)).predict_steps(data, data.origins)
    # Outcomes to which the network's own forecasts have been added.
    obedient = replace(data, returns=2 * data.returns - remove_start(data, 2 * steps).returns)
    assert start.weigh_mean(AWAY, nothing, obedient).mean_weights[AWAY] > 0.5
    assert start.weigh_mean(AWAY, 2 * steps, obedient).mean_weights[AWAY] == 0


def test_a_saved_model_keeps_its_weights_and_does_not_name_their_folder(tmp_path):
    file = tmp_path / "mine.safetensors"
    file.write_bytes((SHIPPED / "2016.safetensors").read_bytes())
    table, model = make_table(300), tmp_path / "model.zip"
    options = {"symbol": "600000", "settings": {"market.weights": file, "seeds": 0}}
    trained = closecall.forecast(table, save=model, out=tmp_path / "out", **options)
    assert "2016-12-30" in trained.summary() and "has grown old" in trained.summary()
    file.unlink()
    loaded = closecall.forecast(table, load=model, config=tmp_path / "out" / "run.toml")
    pd.testing.assert_frame_equal(loaded.forecast, trained.forecast, check_exact=True)
    with zipfile.ZipFile(model) as archive:
        assert tmp_path.name.encode() not in archive.read("closecall-model.json")


def test_the_market_model_needs_weights():
    with pytest.raises(SettingError, match="cannot do without weights"):
        closecall.forecast(bars(), "market", settings={"weights": "none"})


@pytest.mark.parametrize(("lang", "words"), [("en", ["A-shares", "The edge is small"]), ("zh", ["只A股", "优势很小"])])
def test_the_verdict_has_both_records_with_and_without_limit_closes(lang, words):
    table = make_table(800, volatility=0.06, start="2021-01-04")
    result = closecall.forecast(table, "market", symbol="600000", lang=lang)
    rows = own(result.predictions, "market")
    is_free = (abs(table["close"].pct_change().abs() - 0.1) > 0.0035)[rows["as_of"]].to_numpy()
    outcome, expected = (np.log(rows[name] / rows["last_close"])[is_free] for name in ("actual", "forecast"))
    skill = 1 - ((outcome - expected) ** 2).sum() / (outcome**2).sum()
    assert result.metrics["skill_without_limits"][0] == pytest.approx(skill) != result.metrics["skill"][0]
    record = load_shipped()[2].metadata.records[0]
    figures = [f"{each:+.2%}" for each in (skill, record.skill, record.skill_without_limits)]
    assert all(text in result.summary() for text in [*words, *figures])
    assert "grown old" not in result.summary()


def test_the_market_model_loads_no_jax(tmp_path):
    make_table().to_csv(tmp_path / "600000.csv")
    code = (
        "import sys, closecall; closecall.forecast('600000.csv', 'market', out='out'); sys.exit('jax' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)


def test_it_ranks_a_list_by_its_score():
    table = pd.concat([make_table(300, seed).assign(symbol=f"60000{seed}") for seed in range(10)])
    assert closecall.rank(table, "market").today["symbol"].nunique() == 10


def test_auto_takes_up_the_network_when_its_first_vintage_ends_and_says_that_earlier_dates_went_without():
    table, options = make_table(700, start="2010-09-01"), {"symbol": "600000", "test_start": "2012-06-01"}
    result = closecall.forecast(table, settings=QUICK, **options)
    rows = own(result.predictions, "auto")
    assert rows["low_q10"].notna().tolist() == (rows["as_of"] >= "2012-12-31").tolist()
    assert "up to 2012-12-31, so they were tested without it" in result.summary()


def test_held_out_rows_that_the_network_has_seen_get_nothing_from_it():
    data = build_dataset([load(make_table(780, start="2010-02-01"))], choose_inputs("base"), 1)
    fit = make_learner("auto", QUICK).fit(data, 0)
    size, is_seen = abs(fit.held_prediction.mean[:, 0]), data.dates[fit.held_rows] < np.datetime64("2012-12-31")
    assert size[is_seen].mean() < size[~is_seen].mean() / 3


@pytest.mark.parametrize("model", ["market", "auto"])
def test_after_a_run_of_limit_falls_nothing_is_forecast_past_the_limit(model):
    table = make_table(100, start="2024-01-01")
    for row in range(96, 100):
        table.iloc[row, :4] = table["close"].iloc[row - 1] * 0.9
    table["amount"] = table["volume"] * table["close"]
    row = closecall.forecast(table, model, symbol="600000").forecast.iloc[0]
    assert row[["forecast", "q025", "low_q025"]].min() / row["last_close"] == pytest.approx(0.9)


def test_an_index_does_not_stop_a_list_of_short_histories():
    table = pd.concat([make_table(50).assign(symbol="600000"), make_table(50, 1).assign(symbol="000300.SH")])
    rows = own(closecall.forecast(table).forecast, "auto").set_index("symbol")
    assert (rows["forecast"] == rows["last_close"]).to_dict() == {"000300.SH": True, "600000.SH": False}


def test_each_set_of_weights_has_its_own_record():
    settings = {"seeds": 0, "auto.weights": SHIPPED / "2012.safetensors"}
    text = closecall.compare(make_table(300), "auto,market", symbol="600000", settings=settings).summary()
    assert all(words in text for words in ("of auto rest", "2013-2016", "of market rest", "2021-2023"))
