from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import closecall
from tests.forecasters.pretrained.samples import make_table
from tests.support.references import standard_error
from tests.support.samples import bars

pytestmark = pytest.mark.xdist_group("ranking")
DATES = pd.bdate_range("2021-01-04", periods=420)
OPTIONS = {"test_start": DATES[320], "features": "return,volume,momentum", "horizon": 1}


def panel(lag=2, stocks=16, seed=0):
    """Each stock's return partly undoes its own of `lag` days before. All share the market's."""
    rng = np.random.default_rng(seed)
    own = rng.normal(0, 0.015, (len(DATES), stocks))
    for day in range(lag, len(DATES)):
        own[day] -= 0.3 * own[day - lag] * bool(lag)
    close = 30 * np.exp((own + rng.normal(0, 0.01, (len(DATES), 1))).cumsum(axis=0))
    table = pd.DataFrame(close, DATES.rename("date"), [f"6000{number:02}.SH" for number in range(stocks)])
    table = table.melt(var_name="symbol", value_name="close", ignore_index=False).reset_index()
    return table.assign(volume=rng.integers(10**5, 10**6, len(table)))


@cache
def ranked():
    return closecall.rank(panel(), "ridge", **OPTIONS)


@pytest.mark.parametrize("model", ["auto", "ridge", "lightgbm", "lstm"])
def test_an_order_that_is_there_is_found(model):
    settings = {"seeds": 1} if model in ("auto", "lstm") else {}
    line = closecall.rank(panel(), model, settings=settings, **OPTIONS).metrics.iloc[0]
    assert line["rank_ic"] > 0.15
    assert line["verdict"] == "better"
    assert line["quintile5"] > line["quintile3"] > line["quintile1"]


@pytest.mark.parametrize("lag", [0, 1])
def test_nothing_is_earned_from_noise_or_from_the_return_before_the_fill(lag):
    line = closecall.rank(panel(lag), "ridge", **OPTIONS).metrics.iloc[0]
    # A reversal after one day leaves an echo of 0.09 after two.
    assert abs(line["rank_ic"]) < 0.09 * lag + 2 * line["rank_ic_error"]


def test_forward_return_is_from_the_next_close_to_the_one_after():
    closes = panel().pivot(index="date", columns="symbol", values="close")
    found = ranked().scores.pivot(index="as_of", columns="symbol", values="forward_return")
    np.testing.assert_allclose(found, (closes.shift(-2) / closes.shift(-1) - 1)[DATES[319] :])


def test_statistics_agree_with_scipy():
    days, line = [table for _, table in ranked().scores.dropna().groupby("as_of")], ranked().metrics.iloc[0]
    for name, correlate in (("ic", stats.pearsonr), ("rank_ic", stats.spearmanr)):
        daily = np.array([correlate(table["score"], table["forward_return"]).statistic for table in days])
        expected = [daily.mean(), standard_error(daily, 1), daily.mean() / daily.std(ddof=1)]
        assert line[[name, f"{name}_error", f"{name}ir"]].tolist() == pytest.approx(expected)
    best = [table.nlargest(3, "score")["forward_return"].mean() - table["forward_return"].mean() for table in days]
    assert line["quintile5"] == pytest.approx(np.mean(best))


def test_later_bars_listings_and_delistings_change_no_earlier_score():
    table, cut = panel(), DATES[360]
    later = table["date"] > cut
    changed = table.assign(
        close=table["close"].mask(later, table["close"] * 1.05), volume=table["volume"].mask(later, 7)
    )
    changed = changed[~(later & changed["symbol"].isin(["600003.SH", "600007.SH"]))]
    listed = table[later & (table["symbol"] == "600001.SH")].assign(symbol="600099.SH")
    before, after = (
        closecall.rank(each, "ridge", test_start=DATES[320]).scores.set_index(["as_of", "symbol"])["score"]
        for each in (table, pd.concat([changed, listed]))
    )
    pd.testing.assert_series_equal(after[:cut], before[:cut], atol=1e-7)
    assert "600099.SH" in after[DATES[-1]]
    assert "600003.SH" not in after[DATES[-1]]


def test_a_stock_is_scored_before_a_suspension_but_that_return_is_not():
    table = panel()
    halted = table[~((table["symbol"] == "600002.SH") & table["date"].between(DATES[350], DATES[354]))]
    own = closecall.rank(halted, "ridge", **OPTIONS).scores.query("symbol == '600002.SH'").set_index("as_of")
    assert own["forward_return"][DATES[347] : DATES[355]].isna().to_dict() == {
        DATES[347]: False,
        DATES[348]: True,
        DATES[349]: True,
        DATES[355]: False,
    }


MEMBERS = {
    "spells": "symbol,start,end\n{all}600000,2021-01-01,2022-04-29\n600001,2022-05-02,\n600500,2021-01-01,\n",
    "qlib": "{all}SH600000\t2021-01-01\t2022-04-29\nSH600001\t2022-05-02\t2099-12-31\n"
    "SH600500\t2021-01-01\t2099-12-31\n",
    "changes": "股票代码,纳入日期,剔除日期\n{all}600000.SH,20210101,20220502\n600001.SH,20220502,\n"
    "600500.SH,20210101,\n",
    "lists": "index_code,con_code,trade_date\n{all}399300.SZ,600000.SH,20210101\n399300.SZ,600001.SH,20220502\n"
    "399300.SZ,600500.SH,20220502\n",
}
ROWS = {
    "spells": "{},2021-01-01,\n",
    "qlib": "SH{}\t2021-01-01\t2099-12-31\n",
    "changes": "{}.SH,20210101,\n",
    "lists": "399300.SZ,{0}.SH,20210101\n399300.SZ,{0}.SH,20220502\n",
}


@pytest.mark.parametrize("layout", MEMBERS)
def test_only_members_are_ranked(layout, tmp_path):
    others = "".join(ROWS[layout].format(600000 + number) for number in range(2, 15))
    (tmp_path / "members.txt").write_text(MEMBERS[layout].format(all=others), "utf-8")
    result = closecall.rank(panel(), "ridge", members=tmp_path / "members.txt", **OPTIONS)
    span = result.scores.groupby("symbol")["as_of"].agg(["min", "max"])
    assert span["max"]["600000.SH"] == pd.Timestamp("2022-04-29")
    assert span["min"]["600001.SH"] == pd.Timestamp("2022-05-02")
    assert "600015.SH" not in span.index
    assert "1 members have no bars, such as 600500.SH" in result.summary()
    assert "hindsight" not in result.summary()


def test_the_command_writes_its_files_and_repeats(cli):
    panel().to_csv("panel.csv", index=False)
    outcome = cli("rank", "panel.csv", "--models", "ridge", "--features", "minimal", "--set", "portfolio.top=4")
    assert "hindsight" in outcome.out
    scores, today = (pd.read_csv(f"closecall-out/{name}.csv") for name in ("scores", "ranking"))
    assert list(scores) == ["symbol", "model", "as_of", "score", "forward_return"]
    assert sorted(today["symbol"]) == sorted(scores[-16:]["symbol"])
    assert today["score"].is_monotonic_decreasing
    assert today["symbol"][0] in outcome.out
    assert pd.read_csv("closecall-out/backtest.csv")["top"].tolist() == [4]
    assert cli("rank", "--config", "closecall-out/run.toml", "--out", "again").status == 0
    assert Path("again/scores.csv").read_bytes() == Path("closecall-out/scores.csv").read_bytes()


def test_what_cannot_be_ranked_is_refused(cli):
    panel(stocks=9).to_csv("few.csv", index=False)
    panel().to_csv("panel.csv", index=False)
    Path("mixed").mkdir()
    for number in range(12):
        bars(seed=number)[:: 5 if number == 7 else 1].to_csv(f"mixed/6000{number:02}.SH.csv")
    Path("others.csv").write_text("symbol,start\n000002.SZ,2020-01-01\n")
    Path("bad.csv").write_text("symbol,start\n600000.SH,soon\n")
    Path("none.csv").write_text("symbol,start,end\n")
    assert cli("rank", "panel.csv", "--members", "none.csv").refused("no members")
    assert cli("rank", "few.csv", "--models", "ridge").refused("at least 10 stocks", "the most is 9")
    assert cli("rank", "mixed/600000.SH.csv").refused("at least 2 stocks", "got 1")
    assert "Skipped: 600007.SH.csv has weekly bars" in cli("rank", "mixed", "--models", "ridge").out
    assert pd.read_csv("closecall-out/unranked.csv")[["symbol", "reason"]].values.tolist() == [["600007.SH", "skipped"]]
    assert cli("rank", "panel.csv", "--models", "garch").refused("cannot rank")
    assert cli("rank", "panel.csv", "--set", "backtest.capital=5").refused("portfolio.capital")
    assert cli("rank", "panel.csv", "--members", "others.csv").refused("others.csv", "got 0")
    assert cli("rank", "panel.csv", "--members", "bad.csv").refused("row 2", "soon")


def test_dates_with_a_lone_stock_are_not_ranked():
    table = panel().assign(size=1e4 + np.random.default_rng(0).normal(size=16 * len(DATES)))
    ragged = table[(table["symbol"] == "600000.SH") | table["date"].between(DATES[60], DATES[-2])]
    result = closecall.rank(ragged, "ridge", **OPTIONS | {"features": "return,size"})
    assert (len(result.today), result.today["as_of"].max()) == (16, DATES[-2])
    assert result.scores["score"].abs().max() < 2


def test_the_horizon_is_the_holding_period():
    result = closecall.rank(panel(lag=4), "ridge", **OPTIONS | {"horizon": 5})
    closes = panel(lag=4).pivot(index="date", columns="symbol", values="close")
    found = result.scores.pivot(index="as_of", columns="symbol", values="forward_return")
    np.testing.assert_allclose(found, (closes.shift(-6) / closes.shift(-1) - 1)[DATES[319] :])
    # The planted effect is over three bars after the purchase.
    decay = result.decay.set_index("day")
    assert decay["rank_ic"][:3].mean() > 0.08 > 0.04 > abs(decay["rank_ic"][10:].mean())
    assert (decay["best"] - decay["worst"])[:3].min() > 0


def test_the_years_add_up_to_the_whole():
    result = closecall.rank(panel(), "ridge", **OPTIONS | {"test_start": DATES[200]})
    assert result.years["year"].tolist() == [2021, 2022]
    assert (1 + result.years["return"]).prod() - 1 == pytest.approx(result.portfolio.summary["total_return"].item())


def test_todays_ranking_comes_from_a_fit_that_has_seen_the_latest_bars():
    # The effect begins only with the test.
    noise, signal = (panel(lag).set_index(["date", "symbol"]) for lag in (0, 2))
    moves = [np.log(each["close"]).groupby("symbol").diff().fillna(0) for each in (noise, signal)]
    moves = moves[0].where(noise.index.get_level_values("date") < DATES[120], moves[1])
    table = noise.assign(close=30 * np.exp(moves.groupby("symbol").cumsum())).reset_index()
    result = closecall.rank(table, "ridge", **OPTIONS | {"test_start": DATES[120]})
    truth = -moves[DATES[-1]]
    assert result.today.set_index("symbol")["score"].corr(truth) > 0.8
    assert result.scores[-16:].set_index("symbol")["score"].corr(truth) < 0.6


@pytest.mark.parametrize("model", ["auto", "ridge", "market"])
def test_a_saved_model_repeats_its_ranking_and_scores_only_later_dates(model, tmp_path):
    table, path = panel(), tmp_path / "model.zip"
    trained = closecall.rank(table, model, end=DATES[340], save=path, **OPTIONS | {"test_start": DATES[250]})
    again = closecall.rank(table, load=path, end=DATES[340])
    pd.testing.assert_frame_equal(again.today, trained.today, atol=1e-6)
    assert "record saved with the model" in again.summary()
    assert again.record["excess"].item() == pytest.approx(trained.record["excess"].item())
    later = closecall.rank(table, load=path)
    assert later.scores["as_of"].min() == DATES[340]
    assert "its record since it was saved" in later.summary()


def test_a_model_is_not_used_for_what_it_was_not_trained_for(cli):
    panel().to_csv("panel.csv", index=False)
    closecall.rank("panel.csv", "ridge", save="rank.zip", **OPTIONS)
    closecall.forecast("panel.csv", "ridge", symbol="600000.SH", save="forecast.zip")
    assert cli("forecast", "panel.csv", "--load", "rank.zip").refused("saved by rank")
    assert cli("rank", "panel.csv", "--load", "forecast.zip").refused("saved by forecast")
    assert cli("rank", "panel.csv", "--load", "rank.zip", "--horizon", 5).refused("a horizon of 1")
    assert cli("rank", "panel.csv", "--load", "rank.zip", "--end", "2022-01-31").refused("already knows")


def test_two_short_files_are_ranked_without_training(tmp_path):
    table = panel(stocks=2)
    result = closecall.rank(table[table["date"] >= DATES[-21]], out=tmp_path)
    assert result.today["rank"].tolist() == [1, 2]
    assert "too few unseen dates" in result.summary()
    # The network reads each stock alone, so its rivals change no score.
    more = closecall.rank(
        panel(stocks=2)
        .query("date >= @DATES[-21]")
        .pipe(lambda own: pd.concat([own, panel(seed=1).query("symbol > '600005'")])),
        "market",
    )
    assert more.today.set_index("symbol")["score"][result.today["symbol"]].tolist() == result.today["score"].tolist()


def test_what_cannot_be_bought_is_named():
    def make(number, **options):
        return (
            make_table(300, number, "2021-01-04", **options)
            .drop(columns="is_st")
            .assign(symbol=f"6000{number:02}.SH", name="")
        )

    up, st, likely, new, thin, halted, *plain = (
        make(n, **({"limit": 0.05, "volatility": 0.04} if n == 2 else {"volatility": 0.01})) for n in range(8)
    )
    up.loc[up.index[-1], ["high", "close"]] = up["close"].iloc[-2] * 1.1
    likely.iloc[-1, :4] = likely["close"].iloc[-2] * np.array([1, 1.01, 0.99, 1])
    thin[["volume", "amount"]] /= 1000
    tables = [up, st.assign(name="*ST海润"), likely, new[-40:], thin, halted[:-3], *plain]
    result = closecall.rank(pd.concat(tables).reset_index(), "market")
    assert result.today.sort_values("symbol")["obstacle"].tolist() == [
        "limit up",
        "st",
        "likely st",
        "new",
        "thin",
        "",
        "",
    ]
    assert result.unranked[["symbol", "reason"]].values.tolist() == [["600005.SH", "suspended"]]
    assert "Suspended or not updated (1)" in result.summary()
