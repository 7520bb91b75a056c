import numpy as np
import pandas as pd
import pytest

import closecall
from closecall.evaluation.verdict import Verdict
from closecall.report.blocks import Chart, Table, Tiles, format_number
from closecall.report.charts.networks import chart_losses
from closecall.report.charts.traces import format_dates, round_values
from closecall.report.html import shorten
from closecall.report.phrases import Phrases
from closecall.report.sections.verdict import describe_verdict
from tests.support.pages import crowded, minutes, panel, rendered
from tests.support.samples import bars

EN = Phrases("en")


def blocks(run):
    return [block for section in run.page.sections for block in section]


def traces(run, name, stock=0):
    chart = next(block for block in blocks(run) if isinstance(block, Chart) and block.name == name)
    return {trace.get("name"): trace for trace in chart.figures[stock]["data"]}


@pytest.fixture(scope="module")
def run():
    return closecall.compare(bars(days=600), "drift")


def test_numbers_and_dates_are_short_and_fit_for_json():
    values = [1234.56789, -0.000123456789, 0, np.nan, np.inf, 12345678.9]
    assert round_values(values) == [1234.57, -0.000123457, 0, None, None, 12345679]
    assert format_dates(pd.to_datetime(["2024-01-02"])) == ["2024-01-02"]
    assert format_dates(pd.to_datetime(["2024-01-02 00:00", "2024-01-02 09:30"])) == [
        "2024-01-02 00:00",
        "2024-01-02 09:30",
    ]


def test_the_charts_show_the_numbers_of_the_tables(run):
    table, scores = run.predictions.query("model == 'drift'"), run.metrics.set_index("model").loc["drift"]
    prices, returns = traces(run, "prices"), traces(run, "returns")
    assert prices["drift"]["x"] == list(table["target_date"].dt.strftime("%Y-%m-%d"))
    for name, column in (("Actual", "actual"), ("drift", "forecast")):
        np.testing.assert_allclose(prices[name]["y"], table[column], 1e-5)
        np.testing.assert_allclose(returns[name]["y"], table[column] / table["last_close"] - 1, 1e-2)
    assert traces(run, "gain")["drift"]["y"][-1] == pytest.approx(scores["skill"], 1e-3)
    inside = table["actual"].between(table["q10"], table["q90"]).rolling(60).mean().dropna()
    np.testing.assert_allclose(traces(run, "coverage")["80% range"]["y"], inside, 1e-2)
    tiles = next(block.tiles for block in blocks(run) if isinstance(block, Tiles))
    assert [tile.value for tile in tiles] == [
        format_number(scores["skill"], "+.2%"),
        f"{scores['coverage80']:.0%}",
        str(len(table)),
    ]


def test_a_split_leaves_no_cliff_in_the_prices():
    smooth = bars()
    split = smooth.assign(adj_close=smooth["close"])
    split.iloc[:-20, :4] *= 2
    shown = traces(closecall.compare(split, "drift"), "prices")["Actual"]["y"]
    np.testing.assert_allclose(shown, smooth["close"][-len(shown) :], 1e-4)


def test_in_a_crowd_the_leaders_keep_one_colour_each_and_the_rest_are_grey(run):
    many = crowded(run, 18)
    many.metrics["skill"] = np.arange(19) / 100
    leaders = [f"model-{index}" for index in range(17, 12, -1)]
    gain, equity, prices = (traces(many, name) for name in ("gain", "backtest", "prices"))
    assert [name for name, trace in gain.items() if "legendgroup" not in trace] == [*leaders, "naive"]
    colours = [[chart[name]["line"]["color"] for name in leaders] for chart in (gain, equity, prices)]
    assert colours[0] == colours[1] == colours[2]
    assert len(set(colours[0])) == 5
    assert [name for name, trace in prices.items() if "visible" not in trace] == ["Actual", *leaders[:4]]
    assert len(traces(many, "skills")[None]["y"]) == len(traces(many, "coverages")["80% range"]["y"]) == 18


def test_the_headline_counts_a_crowd_instead_of_naming_it(run):
    metrics = crowded(run, 18).metrics.assign(verdict=["worse"] * 7 + ["no evidence"] * 12)
    assert describe_verdict(Verdict(metrics, metrics[:0]), EN)[0].text.endswith(
        "7 of the 18 models did worse than the last close."
    )


def test_forecasts_without_ranges_get_no_coverage(run):
    own = run.predictions.query("model == 'drift'")[["as_of", "target_date", "forecast"]].assign(model="mine")
    found = blocks(closecall.compare(bars(days=600), predictions=own))
    assert {"prices", "returns", "gain"} <= (names := {block.name for block in found if isinstance(block, Chart)})
    assert not names & {"coverage", "coverages"}
    assert "nan" not in repr([block for block in found if not isinstance(block, Chart)])


def test_loss_curves_are_the_last_fits_with_a_pair_for_each_seed():
    rows = [
        (model, refit, seed, epoch, refit + epoch, seed + epoch)
        for model in "ab"
        for refit in (10, 20)
        for seed in (0, 1)
        for epoch in range(1, 3 + seed)
    ]
    history = pd.DataFrame(rows, columns=["model", "refit_date", "seed", "epoch", "train_loss", "validation_loss"])
    chart = chart_losses(history, EN)[0]
    assert chart.choices == ["a", "b"]
    assert [trace["y"] for trace in chart.figures[1]["data"]] == [[21, 22], [1, 2], [21, 22, 23], [2, 3, 4]]
    assert chart_losses(history.assign(symbol="X"), EN)[0].choices == ["a X", "b X"]
    assert chart_losses(history[:0], EN) == []


def test_a_long_history_makes_the_page_no_larger(run):
    assert len(rendered(closecall.compare(minutes(30_000), "drift"))) < len(rendered(run)) + 250_000


def test_each_stock_has_its_own_figures():
    many = closecall.compare(panel(3, 300), "drift")
    for stock, symbol in enumerate(["S000", "S001", "S002"]):
        last = many.predictions.loc[many.predictions["symbol"] == symbol, "actual"].iloc[-1]
        assert traces(many, "prices", stock)["Actual"]["y"][-1] == pytest.approx(last, 1e-5)


def test_an_endless_table_is_cut_and_says_so():
    table, note = shorten([Table(["a"], [["1"]] * 5000)], EN)
    assert len(table.rows) == 3000
    assert "3,000 of 5,000" in note.text
