"""Pretraining on the user's own market, and using the result."""

from pathlib import Path

import pandas as pd
import pytest

import closecall
from closecall.core.errors import DataError, OutputError, SettingError
from closecall.forecasters.auto.start import AWAY
from tests.forecasters.pretrained.samples import make_table

SMALL = {"members": 1, "units": 16, "rounds": 6, "batch_size": 256, "epochs": 100}


def write_market(folder):
    folder.mkdir()
    for seed in range(12):
        make_table(500, seed, echo=0.4).to_csv(folder / f"{seed + 1:05}.HK.csv")
    (folder / "broken.csv").write_text("nothing,here\n1,2\n")
    return folder


def test_a_network_learns_a_market(tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    write_market(Path("market"))
    settings = [word for key, value in SMALL.items() for word in ("--set", f"{key}={value}")]
    outcome = cli("pretrain", "market", "--save", "own.safetensors", "--end", "2021-06-30", *settings)
    assert outcome.status == 0
    assert all(text in outcome.out for text in ("12 Hong Kong stocks", "2021-06-30", "broken.csv"))
    assert sorted(path.name for path in tmp_path.glob("own*")) == ["own.safetensors"]
    assert "only the weight that it earns" in outcome.out
    Path("configs").mkdir()
    Path("configs/own.toml").write_text('[settings.market]\nweights = "../own.safetensors"\n')
    table, options = make_table(500, 99, echo=0.4), {"symbol": "00700.HK", "test_start": "2021-07-01"}
    assert closecall.forecast(table, "market", config="configs/own.toml", **options).metrics["skill"][0] > 0.05
    # So small a network is not trusted unseen.
    given = closecall.forecast(table, settings={"market.weights": "own.safetensors", "seeds": 0}, **options)
    assert given.model.forecasters[0].state["start_weights"][0, AWAY] == 0
    assert given.forecast["low_q10"].notna().any() and "network that was pretrained" not in given.summary()


def test_weights_that_have_seen_the_last_bar_forecast_from_it_and_are_never_scored(tmp_path):
    table, file = make_table(300), tmp_path / "own.safetensors"
    trained = closecall.pretrain(pd.concat([table.assign(symbol="600000")]), file, settings=SMALL)
    assert trained.record.empty and "no record" in trained.summary()
    result = closecall.forecast(table, "market", symbol="600000", settings={"weights": file})
    assert result.predictions.empty and result.forecast["forecast"].notna().all()
    with pytest.raises(DataError, match="has seen the bars up to"):
        closecall.compare(table, "market", symbol="600000", settings={"weights": file})


def test_bad_requests_are_refused_before_any_training(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(OutputError, match="holds no pretrained network"):
        closecall.pretrain(make_table(), tmp_path / "notes.txt")
    assert (tmp_path / "notes.txt").read_text() == "mine"
    with pytest.raises(SettingError, match="members"):
        closecall.pretrain(make_table(), tmp_path / "own", settings={"member": 2})
    with pytest.raises(DataError, match="daily bars"):
        closecall.pretrain(make_table()[["close"]].resample("W-FRI").last(), tmp_path / "own")
