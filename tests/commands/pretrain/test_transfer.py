"""Weights that go on from other weights."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

import closecall
from closecall.forecasters.pretrained.vintages import load_shipped, load_vintage
from tests.support.samples import bars, truth
from tests.support.simulate import recovery

END = "2024-06-28"
pytestmark = pytest.mark.xdist_group("transfer")


@cache
def market():
    tables = [bars("strong", 700, seed).assign(symbol=f"60000{seed}.SH") for seed in range(1, 7)]
    return pd.concat(tables).reset_index()


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    path = tmp_path_factory.mktemp("weights") / "lstm.safetensors"
    result = closecall.pretrain(market(), path, model="lstm", end=END, settings={"units": 12, "epochs": 8})
    assert result.record["skill"].item() > 0.1 and str(result.record["first_date"].item()) > END
    return path


@pytest.mark.parametrize("epochs", [0, 3])
def test_a_pretrained_network_serves_a_short_history_and_is_not_scored_on_what_it_saw(weights, epochs):
    settings = {"weights": weights, "epochs": epochs}
    result = closecall.compare(bars("strong", 260), "lstm", test_start="2024-06-03", settings=settings)
    assert result.predictions["as_of"].min() == pd.Timestamp(END)
    assert recovery(result.predictions.query("model == 'lstm'"), truth("strong", 260)) > 0.6


def test_bars_after_the_end_change_no_weight(weights, tmp_path):
    table = market()[market()["date"] <= END]
    closecall.pretrain(table, tmp_path / "w", model="lstm", settings={"units": 12, "epochs": 8})
    found = [
        closecall.forecast(bars(days=200), "lstm", settings={"weights": path, "epochs": 0}).forecast
        for path in (weights, tmp_path / "w")
    ]
    pd.testing.assert_frame_equal(*found)


def test_a_saved_model_needs_the_file_no_more(weights, tmp_path):
    (copy := tmp_path / "w").write_bytes(weights.read_bytes())
    trained = closecall.forecast(bars(days=200), "lstm", settings={"weights": copy, "epochs": 0}, save=tmp_path / "m")
    copy.unlink()
    pd.testing.assert_frame_equal(closecall.forecast(bars(days=200), load=tmp_path / "m").forecast, trained.forecast)


@pytest.mark.parametrize(
    ("more", "words"),
    [
        (["--model", "gru"], "--model lstm"),
        (["--horizon", "2"], "--horizon 1"),
        (["--features", "minimal"], "--features base"),
        (["--set", "units=5"], "shape"),
        (["--end", "2024-06-20"], "has seen the bars"),
        (["--set", "lstm.weights=p.csv"], "holds no pretrained network"),
    ],
)
def test_weights_for_other_work_are_refused(weights, more, words, cli):
    bars().to_csv("p.csv")
    model = [] if "--model" in more else ["--model", "lstm"]
    assert cli("forecast", "p.csv", *model, "--set", f"weights={weights}", *more).refused(words)


def test_fine_tuning_starts_from_a_vintage_that_has_not_seen_the_end(tmp_path):
    settings = {"weights": "shipped", "epochs": 8, "learning_rate": 0.001}
    result = closecall.pretrain(market(), tmp_path / "w", end="2023-06-30", settings=settings)
    tuned, start = load_vintage(tmp_path / "w"), load_shipped()[-2]
    assert str(start.seen_until) < "2021" and str(tuned.seen_until) == "2023-06-30"
    np.testing.assert_array_equal(tuned.weights["rank_first"], start.weights["rank_first"])
    before = closecall.compare(market(), "market", test_start="2023-07-04").metrics.query("model == 'market'")
    assert result.record["skill"][0] > before["skill"].mean() + 0.05
    with pytest.raises(closecall.CloseCallError, match="later --end"):
        closecall.pretrain(market(), tmp_path / "w", end="2010-01-01", settings=settings)


def test_only_a_network_is_pretrained(tmp_path):
    with pytest.raises(closecall.CloseCallError, match="ridge is no network"):
        closecall.pretrain(market(), tmp_path / "w", model="ridge")
