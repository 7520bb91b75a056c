import zipfile
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import closecall
from closecall.forecasters.learner import QUANTILES
from tests.forecasters.pretrained.samples import make_table

pytestmark = pytest.mark.xdist_group("holdings")
SYMBOLS = ["000001.SZ", "600001.SH", "600002.SH", "600003.SH", "600004.SH", "600005.SH"]


def market(common=0.015, own=0.01, days=900, symbols=SYMBOLS):
    shared = np.random.default_rng(99).normal(0, common, days)
    tables = [
        make_table(days, seed, "2021-01-04", common=shared, volatility=own).assign(symbol=symbol, name=f"股票{seed}")
        for seed, symbol in enumerate(symbols)
    ]
    return pd.concat(tables).reset_index()


def hold(table, holdings, **options):
    return closecall.forecast(table, "drift", holdings=holdings, **options)


@cache
def run_test(common, own):
    return hold(market(common, own), dict.fromkeys(SYMBOLS, 1000), horizon=2, test_start="2022-01-01")


@pytest.mark.parametrize(("common", "own"), [(0.02, 0.003), (0, 0.02), (0.015, 0.015)])
def test_the_range_holds_whether_or_not_stocks_move_together(common, own):
    rows = run_test(common, own).portfolio.query("horizon == 1").dropna(subset="actual")
    assert len(rows) > 600
    assert rows["actual"].between(rows["q10"], rows["q90"]).mean() == pytest.approx(0.8, abs=0.05)
    assert (rows["actual"] < rows["q025"]).mean() < 0.04


def test_the_portfolio_is_the_sum_of_its_stocks():
    result = run_test(0.015, 0.015)
    sums = (
        1000
        * result.predictions.query("model == 'drift'").groupby(["as_of", "horizon"])[["last_close", "actual"]].sum()
    )
    past, latest = result.portfolio.dropna(subset="actual"), result.portfolio[result.portfolio["actual"].isna()]
    np.testing.assert_allclose(past[["value", "actual"]], sums)
    assert list(past)[:13] == ["as_of", "target_date", "horizon", "value", "actual", *QUANTILES, "shortfall"]
    assert latest["target_date"].tolist() == result.forecast["target_date"].unique().tolist()
    assert latest["value"].tolist() == pytest.approx([result.positions["value"].sum()] * 2)
    assert ((past["q025"] < past["q05"]) & (past["q05"] < past["q10"])).all()
    assert (past["shortfall"] > past["value"] - past["q05"]).all()
    assert result.positions["risk_share"].sum() == pytest.approx(1)


def test_one_stock_has_its_own_range_and_a_wild_one_most_of_the_risk():
    table = market(days=300)
    one = hold(table, {"600001": 200})
    own = one.forecast.query("symbol == '600001.SH' and model == 'drift'")
    np.testing.assert_allclose(one.portfolio[list(QUANTILES)][-1:], 200 * own[list(QUANTILES)])
    wild = make_table(300, 9, "2021-01-04", volatility=0.045).assign(symbol="600009.SH").reset_index()
    closes = [each["close"].iloc[-1] for each in (table[table["symbol"] == "600001.SH"], wild)]
    both = hold(pd.concat([table, wild]), {"600001": 1e4 / closes[0], "600009": 1e4 / closes[1]})
    assert both.positions["risk_share"][1] > 0.75


def test_later_bars_change_no_earlier_range():
    table, holdings = market(days=400), dict.fromkeys(SYMBOLS[:3], 100)
    whole, cut = (hold(table, holdings, test_start="2022-01-01", end=end).portfolio for end in (None, "2022-04-01"))
    columns = ["as_of", "value", *QUANTILES, "shortfall"]
    pd.testing.assert_frame_equal(whole[columns][: len(cut) - 1], cut[columns][:-1])


def test_faulty_rows_are_named_and_the_rest_goes_on():
    table = market(days=200)
    table = table[(table["symbol"] != "600005.SH") | (table["date"] < "2021-09-01")]
    rows = [
        ("1", 100, 10),
        ("SZ000001", 300, 30),
        ("股票1", 100, None),
        ("600519", 100, 1),
        ("<b>x", 1, 1),
        ("600002", -5, 1),
        ("600003", 0, 1),
        ("600005", 10, None),
    ]
    result = hold(table, pd.DataFrame(rows, columns=["代码", "持仓", "成本价"]))
    assert result.positions[["symbol", "shares"]].values.tolist() == [
        ["000001.SZ", 400],
        ["600001.SH", 100],
        ["600005.SH", 10],
    ]
    first, text = result.positions.iloc[0], result.summary()
    assert first["profit"] == pytest.approx(400 * (first["price"] - 25))
    for part in (
        "No bars for 600519",
        "known as <b>x",
        "negative for 600002",
        "leave out 600519, <b>x, 600002",
        "on those with a cost (1)",
        "No current forecast for 600005.SH",
    ):
        assert part in text
    assert result.portfolio["value"].iloc[-1] == pytest.approx(result.positions["value"].sum())
    assert "No current forecast for 600005.SH" in hold(table, {"600005": 1}, test_start="2021-07-01").summary()
    assert "None of the holdings" in hold(table, {"600519": 1}).summary()


def test_currencies_are_not_added():
    result = hold(market(days=200, symbols=["600001.SH", "00700.HK", "AAPL"]), {"600001": 100, "700": 100, "aapl": 100})
    latest = result.portfolio.groupby("currency")["value"].last()
    assert latest.to_dict() == pytest.approx(result.positions.set_index("currency")["value"].to_dict())
    assert list(latest.index) == ["CNY", "HKD", "USD"]


def test_prices_adjusted_backward_are_valued_as_traded():
    table = make_table(300, 0, "2021-01-04")
    adjusted = table.copy()
    adjusted[["open", "high", "low", "close"]] *= 7
    holdings = pd.DataFrame({"symbol": ["600001"], "shares": [100], "stop": [0.95 * table["close"].iloc[-1]]})
    plain, scaled = (hold(each, holdings, symbol="600001.SH").positions for each in (table, adjusted))
    assert scaled["value"].item() == pytest.approx(plain["value"].item(), rel=0.02)
    assert scaled["p_stop_20"].item() == pytest.approx(plain["p_stop_20"].item(), abs=0.12)


def test_holdings_stay_out_of_the_config_and_the_model(cli):
    Path("bars").mkdir()
    for symbol, table in market(days=200).groupby("symbol"):
        table.to_csv(f"bars/{symbol}.csv", index=False)
    Path("bars/secret.csv").write_text("symbol,shares,cost\n600001,43210,18.7654\n")
    outcome = cli("forecast", "bars", "--model", "drift", "--holdings", "bars/secret.csv", "--save", "m.zip")
    assert outcome.status == 0 and "43,210" in outcome.out and "Skipped" not in outcome.out
    assert len(pd.read_csv("closecall-out/portfolio.csv")) > 20
    for text in (
        Path("closecall-out/run.toml").read_text(),
        zipfile.ZipFile("m.zip").read("closecall-model.json").decode(),
    ):
        assert not any(word in text for word in ("secret", "holdings =", "43210,", "18.7654"))
    assert cli("forecast", "bars", "--holdings", "none.csv").refused("none.csv does not exist")
