import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import closecall
from tests.support.samples import bars

PREDICTION_COLUMNS = (
    "symbol model as_of target_date horizon last_close actual forecast q025 q10 q25 q50 q75 q90 q975 p_up"
)
METRIC_COLUMNS = (
    "symbol model horizon n mse rmse mae mape msle r2 direction ic rank_ic skill p_value pinball coverage80 "
    "coverage95 sharpe fit_seconds verdict"
)


@pytest.fixture
def prices(tmp_path):
    bars("strong").to_csv(tmp_path / "prices.csv")
    return "prices.csv"


def read(name, folder="closecall-out"):
    return pd.read_csv(Path(folder, name))


def test_files_and_columns(cli, prices):
    outcome = cli("forecast", prices, "--model", "ridge", "--horizon", 2)
    assert outcome.status == 0
    assert "2025-01-02" in outcome.out
    for name, columns in dict.fromkeys(["predictions", "forecast", "journal"], PREDICTION_COLUMNS).items():
        assert list(read(f"{name}.csv"))[:16] == columns.split()
    assert list(read("metrics.csv"))[:21] == METRIC_COLUMNS.split()
    assert read("forecast.csv")["model"].tolist() == ["ridge", "ridge", "naive", "naive"]
    assert Path("closecall-out/metrics.csv").read_bytes().startswith(b"\xef\xbb\xbfsymbol,")


def test_forecasts_are_dated_by_the_exchanges_calendar():
    frame = bars(days=800).loc[:"2023-09-27"]
    table = closecall.forecast(frame, "naive", symbol="600519.SH", horizon=3).forecast
    assert table["target_date"].dt.strftime("%m-%d").tolist() == ["09-28", "10-09", "10-10"]
    assert not table["date_is_estimate"].any()


@pytest.mark.parametrize(
    ("signal", "lang", "words"),
    [("strong", "en", 'ridge beat "the next'), ("none", "en", "No evidence that ridge"), ("none", "zh", "没有证据")],
)
def test_the_verdict_is_in_plain_words(signal, lang, words):
    result = closecall.forecast(bars(signal, 1200), "ridge", lang=lang)
    assert words in result.summary()
    assert words.split('"')[0] in result._repr_html_()


def test_run_toml_repeats_the_run(cli, prices):
    options = [
        "--horizon",
        2,
        "--folds",
        3,
        "--set",
        "window=3",
        "--features",
        "-gap",
        "--start",
        "20230801",
        "--seed",
        4,
    ]
    assert cli("compare", prices, "--models", "ridge,random-forest", "--set", "trees=5", *options).status == 0
    recorded = tomllib.loads(Path("closecall-out/run.toml").read_text("utf-8"))
    assert len(recorded["refit_dates"]) == 3
    assert recorded["settings"]["ridge"]["window"] == recorded["settings"]["random-forest"]["window"] == 3
    assert cli("compare", "--config", "closecall-out/run.toml", "--out", "again").status == 0
    assert Path("again/predictions.csv").read_bytes() == Path("closecall-out/predictions.csv").read_bytes()


def test_options_outrank_the_config_and_one_models_setting_outranks_all(cli, prices):
    Path("my.toml").write_text(
        'data = "prices.csv"\nmodels = "ridge,svm"\nhorizon = 3\n[settings.ridge]\nalpha = 5\nwindow = 9'
    )
    assert (
        cli("compare", "--config", "my.toml", "--horizon", 1, "--set", "svm.window=4", "--set", "window=2").status == 0
    )
    recorded = tomllib.loads(Path("closecall-out/run.toml").read_text("utf-8"))
    assert (recorded["horizon"], recorded["settings"]["svm"]["window"]) == (1, 4)
    assert recorded["settings"]["ridge"] == {"alpha": 5, "window": 2}


def test_python_writes_nothing_unless_asked_and_leaves_its_frame_alone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = bars()
    result = closecall.forecast(frame, "ridge")
    pd.testing.assert_frame_equal(frame, bars())
    assert not list(tmp_path.iterdir())
    result.save("结果")
    np.testing.assert_allclose(read("forecast.csv", "结果")["q10"], result.forecast["q10"])


def test_demo_forecasts_real_bars(cli):
    outcome = cli("demo", "--model", "ridge")
    assert "2,506.85 on 2018-12-31" in outcome.out
    assert read("forecast.csv")["target_date"][:2].tolist() == ["2019-01-02", "2019-01-03"]


def test_inspect_counts_what_it_dropped(cli):
    frame = bars(days=40)
    pd.concat([frame, frame[:3]]).to_csv("prices.csv")
    assert "dropped 3 repeated rows" in cli("inspect", "prices.csv").out
    assert list(read("bars.csv"))[:6] == ["date", "open", "high", "low", "close", "volume"]
    np.testing.assert_allclose(read("bars.csv")["close"], frame["close"])


def test_models_lists_models_settings_and_sets(cli):
    assert all(word in cli("models").out for word in ("cnn-bilstm-attention", "learning_rate", "study2"))
    assert "decoder_layers" in cli("models", "transformer").out
    assert closecall.models().settings["meaning"].notna().all()


def test_a_configs_symbol_does_not_relabel_another_file(cli, prices):
    cli("forecast", prices, "--model", "drift", "--symbol", "600519.SH")
    bars(seed=1).to_csv("000858.SZ.csv")
    assert cli("forecast", prices, "--config", "closecall-out/run.toml", "--out", "same").out.startswith("600519.SH")
    assert cli("forecast", "000858.SZ.csv", "--config", "closecall-out/run.toml").out.startswith("000858.SZ")


def test_inspect_keeps_the_spec_of_the_results_beside_it(cli, prices):
    cli("compare", prices, "--models", "drift")
    spec = Path("closecall-out/run.toml").read_bytes()
    assert cli("inspect", prices).status == 0
    assert Path("closecall-out/run.toml").read_bytes() == spec


def test_a_constant_stock_does_not_cost_the_others():
    result = closecall.forecast(
        pd.concat([bars().assign(symbol="AAA"), (bars() * 0 + 5).assign(symbol="BBB")]), "ridge"
    )
    assert dict(result.forecast[["symbol", "status"]].to_numpy()) == {"AAA": "ok", "BBB": "skipped"}
    assert "BBB never changes" in " ".join(result.summary().split())


@pytest.mark.parametrize("model", ["naive", "garch", "auto"])
def test_a_penny_stock_whose_close_seldom_changes(model):
    closes = (bars(days=1500)[["close"]] ** 0.5 / 25).round(2)
    result = closecall.compare(closes, model, settings={"seeds": 0} if model == "auto" else {})
    table = result.predictions[result.predictions["model"] == model]
    assert result.metrics["skill"][0] > -0.05
    assert table["p_up"].mean() == pytest.approx((table["actual"] > table["last_close"] + 1e-9).mean(), abs=0.1)
