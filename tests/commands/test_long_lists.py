"""Whole markets, on a small scale: the limits are lowered until a few stocks pass them."""

import numpy as np
import pandas as pd
import pytest

import closecall
from closecall.commands.forecast import blocks, training
from closecall.core import blocks as core_blocks
from closecall.data.load import load_bars
from closecall.features import sampling
from tests.forecasters.pretrained.samples import make_table

pytestmark = pytest.mark.xdist_group("long lists")


def market(count=6, days=400):
    tables = (
        make_table(days, seed, "2021-01-04", echo=0.2).assign(symbol=f"6000{seed:02}.SH") for seed in range(count)
    )
    return pd.concat(tables).reset_index()


def use_blocks(monkeypatch):
    monkeypatch.setattr(training, "_MOST_AT_ONCE", 0)
    monkeypatch.setattr(blocks, "_BLOCK_CELLS", 4000)


def use_samples(monkeypatch, stocks):
    monkeypatch.setattr(sampling, "_MOST_CELLS", 0)
    monkeypatch.setattr(sampling, "_FEWEST_ROWS", 750 * stocks)


def test_blocks_change_no_result(monkeypatch):
    whole = closecall.forecast(market(), "ridge", horizon=3, folds=2)
    use_blocks(monkeypatch)
    parts = closecall.forecast(market(), "ridge", horizon=3, folds=2)
    for name in ("forecast", "predictions", "list_metrics"):
        pd.testing.assert_frame_equal(getattr(parts, name), getattr(whole, name))
    pd.testing.assert_frame_equal(parts.metrics.drop(columns="fit_seconds"), whole.metrics.drop(columns="fit_seconds"))
    pd.testing.assert_frame_equal(parts.backtest.summary, whole.backtest.summary)


def test_a_huge_test_is_scored_whole_and_kept_in_part(monkeypatch):
    use_blocks(monkeypatch)
    monkeypatch.setattr(blocks, "_MOST_ROWS", 100)
    monkeypatch.setattr(blocks, "_KEPT_ROWS", 6 * 2 * 2 * 15)
    cut, whole = (closecall.forecast(market(), "ridge", horizon=2, all_predictions=each) for each in (False, True))
    assert (cut.predictions["as_of"].nunique(), whole.predictions["as_of"].nunique()) == (15, 60)
    pd.testing.assert_frame_equal(cut.list_metrics, whole.list_metrics)
    assert "--all-predictions" in cut.summary() and "--all-predictions" not in whole.summary()


def test_no_later_bar_or_listing_changes_the_draw(monkeypatch):
    use_samples(monkeypatch, 4)
    table, until = market(12), np.datetime64("2022-01-01")
    later = table[table["date"] > until]
    changed = pd.concat(
        [table[table["date"] <= until], later.assign(symbol=later["symbol"].str.replace("6000", "6010"))]
    )
    first, second = (
        [each.symbol for each in sampling.draw_stocks(load_bars(own), until, 1, 0)] for own in (table, changed)
    )
    assert len(first) == 4
    assert first == [symbol for symbol in second if symbol < "601"]


@pytest.mark.parametrize("command", ["forecast", "rank"])
def test_a_fit_on_some_stocks_serves_them_all_and_repeats_when_loaded(command, monkeypatch, tmp_path):
    use_samples(monkeypatch, 10)
    run, table = getattr(closecall, command), market(14, 500)
    trained, loaded = run(table, "ridge", save=tmp_path / "m.zip"), run(table, load=tmp_path / "m.zip")
    first, second = (getattr(each, "today" if command == "rank" else "forecast") for each in (trained, loaded))
    assert first["symbol"].nunique() == 14
    pd.testing.assert_frame_equal(first, second, atol=1e-6)


@pytest.mark.parametrize("command", ["forecast", "rank"])
def test_other_processes_give_the_same_result_and_name_a_bad_file(command, monkeypatch, tmp_path):
    for symbol, table in market(12).groupby("symbol"):
        table.to_csv(tmp_path / f"{symbol}.csv", index=False)
    (tmp_path / "600099.SH.csv").write_text("date,close\n2021-01-04,soon\n")
    run, name = getattr(closecall, command), "scores" if command == "rank" else "predictions"
    use_blocks(monkeypatch)
    here = run(tmp_path, "market", jobs=2)
    for module in (core_blocks, blocks):
        monkeypatch.setattr(module, "MANY_STOCKS", 2)
    monkeypatch.setattr(core_blocks, "_STOCKS_A_BLOCK", 4)
    there = run(tmp_path, "market", jobs=2)
    pd.testing.assert_frame_equal(getattr(there, name), getattr(here, name), check_exact=True)
    assert [each.source for each in there.skipped] == ["600099.SH.csv"]
    with pytest.raises(closecall.CloseCallError, match=r"600099\.SH\.csv"):
        closecall.compare(tmp_path, "ridge")
