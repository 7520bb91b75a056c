"""Stop levels, their journal, the standing and the reasons."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

import closecall
from closecall.evaluation.metrics import mark_hits
from closecall.evaluation.touching import estimate_touch_chance
from closecall.markets.instruments import parse_instruments
from closecall.markets.limits import find_limit_prices
from tests.forecasters.pretrained.samples import PRICES, make_table

pytestmark = pytest.mark.xdist_group("evening")
SYMBOL = "600001.SH"


def stock(days=300, seed=0, **options):
    return make_table(days, seed, "2021-01-04", **options)


@cache
def listed():
    return pd.concat([stock(seed=seed).assign(symbol=f"60000{seed}.SH") for seed in range(5)]).reset_index()


@pytest.mark.parametrize(("model", "horizon"), [("market", 1), ("ridge", 5), ("market", 20)])
def test_day_week_and_month_come_whatever_the_horizon(model, horizon):
    result = closecall.forecast(stock(400), model, horizon=horizon, symbol=SYMBOL)
    levels, own = result.levels, result.forecast.query("model == @model and horizon in (1, 5, 20)")
    assert levels["horizon"].tolist() == [1, 5, 20]
    assert levels["q10"][: len(own)].tolist() == own["q10"].tolist()
    assert levels["low_q10"].is_monotonic_decreasing and levels["high_q90"].is_monotonic_increasing
    assert ((levels["low_q10"] <= levels["q10"]) & (levels["q90"] <= levels["high_q90"])).all()
    assert f"{levels['low_q10'][2]:.2f} ({levels['low_q10'][2] / levels['last_close'][2] - 1:+.1%})" in result.summary()


def test_without_the_network_there_are_no_stop_levels():
    result = closecall.forecast(stock(), symbol=SYMBOL, settings={"weights": "none", "seeds": 0})
    assert result.levels["horizon"].tolist() == [1]
    assert "1 in 10" not in result.summary() and "Against its usual" in result.summary()


@pytest.mark.parametrize(
    ("symbol", "close", "date", "is_st", "expected"),
    [
        ("600000.SH", 10.05, "2024-01-02", False, (9.05, 11.06)),
        ("600000.SH", 2.5, "2024-01-02", True, (2.38, 2.63)),
        ("600000.SH", 2.5, "2026-07-06", True, (2.25, 2.75)),
        ("300750.SZ", 100.03, "2024-01-02", False, (80.02, 120.04)),
        ("920001.BJ", 10.05, "2024-01-02", False, (7.04, 13.06)),
        ("510300.SH", 4.0, "2024-01-02", False, (np.nan, np.nan)),
        ("00700.HK", 300.0, "2024-01-02", False, (np.nan, np.nan)),
    ],
)
def test_limit_prices(symbol, close, date, is_st, expected):
    np.testing.assert_equal(
        find_limit_prices(parse_instruments(symbol)[0], close, np.datetime64(date), is_st), expected
    )


@pytest.mark.parametrize(
    ("symbol", "size", "places"), [("510300.SH", 8, 3), ("600001.SH", 3, 2), ("EURUSD=X", 1.08, 5)]
)
def test_prices_are_shown_at_the_tick(symbol, size, places):
    closes = stock(volatility=0.004)["close"]
    result = closecall.forecast((closes * size / closes.iloc[-1]).round(places), "drift", symbol=symbol)
    row = result.forecast.iloc[0]
    assert f" {row['q10']:.{places}f} - {row['q90']:.{places}f} " in result.summary()


def test_the_chance_of_touching_matches_a_random_walk():
    paths = np.random.default_rng(0).normal(0, 0.02 / np.sqrt(20), (20_000, 100)).cumsum(axis=1)
    depths = -paths.min(axis=1)
    distances = np.quantile(depths, [0.5, 0.75, 0.9, 0.975])
    for distance in np.linspace(0.002, 0.15, 30):
        assert estimate_touch_chance(distance, distances, 5, np.inf) == pytest.approx(
            (depths >= distance).mean(), abs=0.035
        )
    assert [estimate_touch_chance(each, distances, 5, 0.1) for each in (-0.01, 0.11)] == [1, 0]


def test_the_journal_keeps_and_settles_the_levels_across_a_split(tmp_path):
    table, day = stock(), 270
    stop = round(table["low"].iloc[day + 1 : day + 6].min() + 0.01, 2)
    options = {
        "symbol": SYMBOL,
        "out": tmp_path,
        "holdings": pd.DataFrame({"symbol": [SYMBOL], "shares": [1], "stop": [stop]}),
    }
    first = closecall.forecast(table[: day + 1], "market", **options)
    later = table.copy()
    later[PRICES] /= 2
    later["volume"] *= 2
    for end in (day + 7, day + 7, day + 1):
        result = closecall.forecast((later if end > day + 1 else table)[:end], "market", **options | {"holdings": None})
        kept = pd.read_csv(tmp_path / "journal_levels.csv")
        assert len(kept) == 6
        np.testing.assert_allclose(kept["low_q10"][:3], first.levels["low_q10"])
        lows = [table["low"].iloc[day + 1 : day + 1 + days].min() for days in (1, 5)]
        np.testing.assert_allclose(kept["actual_low"][:3], [*lows, np.nan])
        assert kept.loc[1, ["stop", "p_stop"]].tolist() == pytest.approx([stop, first.positions["p_stop_5"].item()])
        assert result.total_outcomes.loc[5, ["stop", "stop_of"]].tolist() == [1, 1]
        # The visible file restores a damaged store.
        (tmp_path / ".journal" / "levels.parquet").write_bytes(b"PAR1")


def test_each_row_has_its_rank_as_rank_gives_it():
    ranks = closecall.forecast(listed(), "drift").forecast.query("model == 'drift'").set_index("symbol")
    today = closecall.rank(listed(), "market").today.set_index("symbol")
    assert ranks["rank"].to_dict() == today["rank"].to_dict()
    assert ranks.sort_values("rank")["percentile"].is_monotonic_decreasing
    assert ranks["percentile"].between(0, 1).all()


def leading(result, of):
    return result.reasons[result.reasons["of"] == of].iloc[0]


@pytest.mark.parametrize("model", ["auto", "ridge", "lightgbm"])
@pytest.mark.parametrize("side", [1, -1])
def test_a_planted_cause_is_the_reason_given(model, side):
    rng, table = np.random.default_rng(0), stock(900)
    tips = rng.normal(size=(2, 900))
    tips[:, -2:] = [[0, 2 * side], [2, 2]]
    table[PRICES] = table[PRICES].mul(np.exp(0.012 * np.roll(tips[0], 1).cumsum()), axis=0)
    table = table.assign(tip=tips[0], rumour=tips[1]).drop(columns="amount")
    result = closecall.forecast(
        table, model, symbol="00700.HK", features="base,tip,rumour", settings={"seeds": 0} if model == "auto" else {}
    )
    assert leading(result, "forecast")["cause"] == leading(result, "change")["cause"] == "input:tip"
    assert leading(result, "forecast")["effect"] * side > 0.01
    assert "What weighs most is the input tip" in result.summary()


def test_the_network_names_a_limit_close_and_a_wild_week():
    table = stock(volatility=0.012)
    before = table["close"].iloc[-2]
    table.loc[table.index[-1], [*PRICES, "amount"]] = before * np.array(
        [1.02, 1.1, 1.01, 1.1, 1.07 * table["volume"].iloc[-1]]
    )
    reason = leading(closecall.forecast(table, "market", symbol=SYMBOL), "forecast")
    assert (reason["cause"], reason["effect"] > 0.005) == ("limit", True)
    table = stock(volatility=0.012)
    table.iloc[-8:, :4] = table.iloc[-8:, :4].mul([1.04, 0.98] * 4, axis=0)
    reason = leading(closecall.forecast(table.drop(columns="amount"), "market", symbol=SYMBOL), "width")
    assert (reason["cause"], reason["effect"] > 0.2, reason["value"] > 2) == ("swings", True, True)


def test_what_changed_is_told_against_the_forecast_that_was_issued(tmp_path):
    earlier = closecall.forecast(stock()[:-1], "drift", symbol=SYMBOL, out=tmp_path).forecast.iloc[0]
    text = closecall.forecast(stock(), "drift", symbol=SYMBOL, out=tmp_path).summary()
    assert f"the forecast was {earlier['forecast'] / earlier['last_close'] - 1:+.2%}" in text
    assert "Of the 1 forecasts of the next close that were really issued" in text


def test_a_forecast_too_small_to_show_is_no_call():
    rows = pd.DataFrame({"last_close": 100.0, "forecast": [100.004, 100.006, 99.996], "actual": 101.0})
    hits = mark_hits(rows.assign(q025=90.0, q10=95.0, q90=105.0, q975=110.0))
    np.testing.assert_equal(hits["direction"].to_numpy(), [np.nan, 1, np.nan])
