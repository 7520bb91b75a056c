from functools import cache

import numpy as np
import pandas as pd
import pytest

import closecall
from tests.support.samples import bars

FRAME = bars("strong", 600)
NEEDED = ["model", "as_of", "target_date", "forecast"]


@cache
def inside():
    return closecall.compare(FRAME, "ridge", horizon=2)


def theirs(columns=NEEDED):
    return inside().predictions.query("model == 'ridge'").assign(model="torch")[columns]


def test_the_same_forecasts_get_the_same_scores_and_backtest(cli):
    FRAME.to_csv("p.csv")
    theirs().to_csv("torch.csv", index=False)
    outcome = cli("compare", "p.csv", "--predictions", "torch.csv")
    # So large a gain is real here, but forecasts made elsewhere cannot show that.
    assert "The gain of torch is suspect" in outcome.out
    assert "nan" not in outcome.out
    metrics, same = pd.read_csv("closecall-out/metrics.csv"), ["horizon", "n", "mse", "skill", "p_value", "sharpe"]
    assert metrics["model"].tolist() == ["torch", "torch", "naive", "naive"]
    np.testing.assert_allclose(metrics[same], inside().metrics[same], rtol=1e-7)
    assert metrics[["pinball", "coverage80"]][:2].isna().all(axis=None)
    assert cli("compare", "--config", "closecall-out/run.toml", "--out", "again").status == 0


def test_quantiles_and_prices_in_other_terms():
    table = theirs(list(inside().predictions))
    prices = table.loc[:, "last_close":"q975"].columns
    metrics = closecall.compare(FRAME, predictions=table.assign(**table[prices] * 7)).metrics
    np.testing.assert_allclose(metrics[["skill", "pinball"]], inside().metrics[["skill", "pinball"]], atol=1e-12)


def test_every_model_is_scored_on_the_dates_that_all_have():
    table = theirs(["horizon", *NEEDED]).query("horizon == 1")[::2]
    result = closecall.compare(FRAME, "drift", predictions=table, seeds=2)
    assert result.metrics[["model", "n"]].to_numpy().tolist() == [["drift", 45], ["torch", 45], ["naive", 45]]
    assert set(result.runs["n"]) == {45}


def test_symbols_may_be_spelled_as_the_other_tool_does():
    panel = pd.concat([FRAME.assign(symbol="000001.SZ"), FRAME.assign(symbol="600519.SH")])
    table = pd.concat([theirs().assign(symbol=1), theirs().assign(symbol="sh600519")])
    metrics = closecall.compare(panel, predictions=table).metrics.query("model == 'torch' and horizon == 1")
    assert metrics["skill"].tolist() == pytest.approx([inside().metrics["skill"][0]] * 2)
    with pytest.raises(closecall.CloseCallError, match="no column `symbol`"):
        closecall.compare(panel, predictions=theirs())
    with pytest.raises(closecall.CloseCallError, match=r"Not every model has forecasts for 600519\.SH"):
        closecall.compare(panel, predictions=theirs().assign(symbol=1))


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda table: table.drop(columns="as_of"), "needs the columns"),
        (lambda table: table.assign(forecast=0.01), "not returns"),
        (lambda table: table.assign(as_of=table["target_date"]), "not after as_of"),
        (lambda table: table.assign(as_of=table["as_of"] - pd.Timedelta(days=1)), "has no bar"),
        (lambda table: pd.concat([table, table[:1]]), "row 181"),
        (lambda table: table.assign(forecast="high"), "not a number"),
        (lambda table: table.assign(q10=table["forecast"] * 1.1, q90=table["forecast"]), "do not rise"),
        (lambda table: table.assign(model="drift"), "Rename"),
        (lambda table: table.assign(target_date="2031-01-01")[:1], "has an outcome"),
    ],
)
def test_bad_tables(cli, spoil, words):
    FRAME.to_csv("p.csv")
    spoil(theirs()).to_csv("torch.csv", index=False)
    outcome = cli("compare", "p.csv", "--predictions", "torch.csv", "--models", "drift")
    assert outcome.refused("torch.csv", words), outcome
