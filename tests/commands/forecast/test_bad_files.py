"""One bad file never costs the others, and a stock that is behind is never current."""

import os
import sys
from pathlib import Path
from typing import get_args

import numpy as np
import pandas as pd
import pytest

import closecall
from closecall.core.errors import DataError
from closecall.data.load import load_panel
from closecall.data.skipped import Kind
from closecall.report.phrases import load_phrases
from tests.support.samples import bars

GOOD = [f"60000{number}.SH" for number in range(4)]
BAD = "600519.SH"
pytestmark = pytest.mark.usefixtures("cli")


def stock(seed=9):
    """To Tuesday, 2024-12-31."""
    return bars(days=200, seed=seed)


def with_bar(frame, date, **values):
    return pd.concat([frame, frame[-1:].assign(**values).set_axis(pd.DatetimeIndex([date], name="date"))])


def filled(frame, *dates):
    for date in dates:
        frame = with_bar(frame, date, volume=0, **dict.fromkeys(("open", "high", "low"), frame["close"].iloc[-1]))
    return frame


def rescaled(frame, rows, factor, shares=1):
    frame = frame.astype(float)
    frame.iloc[rows, :4] *= factor
    frame.iloc[rows, frame.columns.get_loc("volume")] *= shares
    return frame


def table(**stocks):
    return pd.concat([frame.assign(symbol=symbol) for symbol, frame in stocks.items()])


def statuses(result):
    return dict(result.forecast[["symbol", "status"]].to_numpy())


@pytest.fixture
def folder(cli):
    Path("list").mkdir()
    for seed, symbol in enumerate(GOOD):
        stock(seed).to_csv(f"list/{symbol}.csv")
    return Path("list")


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    """The good stocks' result, and its model."""
    path = tmp_path_factory.mktemp("model") / "ridge.zip"
    return closecall.forecast(table(**{symbol: stock(n) for n, symbol in enumerate(GOOD)}), "ridge", save=path), path


def assert_untouched(result, alone):
    numbers = [each.forecast.query("symbol in @GOOD").filter(regex="^(forecast|q|p_up)") for each in (result, alone)]
    np.testing.assert_allclose(*numbers, rtol=1e-6)
    assert {statuses(result)[symbol] for symbol in GOOD} == {"ok"}


FILES = {
    "empty": (b"", "is empty"),
    "truncated": (stock().to_csv().encode()[:-45], "cells"),
    "binary": (np.random.default_rng(0).bytes(3000), "600519.SH.csv"),
    "broken workbook": (b"PK\x03\x04" + bytes(200), "600519.SH.csv"),
    "no rows": (
        "600519 贵州茅台 日线 前复权\n日期\t开盘\t最高\t最低\t收盘\t成交量\n数据来源:通达信\n".encode("gbk"),
        "no bars",
    ),
    "stray": (b"name,phone\nLi,123\n", "no header"),
    "weekly": (stock().iloc[4::5].to_csv().encode(), "weekly"),
    "constant": ((stock() * 0 + 10).to_csv().encode(), "never changes"),
    "short": (stock()[-10:].to_csv().encode(), "more than 10 bars"),
    "last bar in cents": (rescaled(stock(), -1, 100).to_csv().encode(), "on 2024-12-31, which looks"),
    "a slip on a busy day": (rescaled(stock(), -1, 10, 8).to_csv().encode(), "decimal point"),
    "last bar too small": (rescaled(stock(), -1, 0.1).to_csv().encode(), "decimal point"),
    "mistyped close": (
        stock().assign(close=stock()["close"] * np.r_[[1] * 199, 1.5]).to_csv().encode(),
        "row 201",
    ),
    "mistyped year": (with_bar(stock(), "2025-12-31").to_csv().encode(), "long after"),
    "future": (stock().shift(40_000, freq="D").to_csv().encode(), "future"),
}


@pytest.mark.parametrize("kind", FILES)
def test_a_bad_file_is_listed_and_changes_nothing_else(kind, folder, alone):
    content, reason = FILES[kind]
    (folder / f"{BAD}.csv").write_bytes(content)
    for result in (closecall.forecast(folder, "ridge"), closecall.forecast(folder, load=alone[1])):
        assert_untouched(result, alone[0])
        (skipped,) = result.skipped
        assert (skipped.source, skipped.symbol) == (f"{BAD}.csv", BAD)
        assert reason in skipped.reason and "list" + os.sep not in skipped.reason
        (line,) = result.forecast.query("symbol == @BAD").itertuples()
        assert (line.status, line.note, np.isnan(line.forecast)) == ("skipped", skipped.reason, True)


@pytest.mark.parametrize("symbol", [BAD, "00700.HK", "prices"])
@pytest.mark.parametrize("columns", [slice(None), ["close"]])
def test_a_misscaled_bar_reaches_no_journal_and_the_mended_file_does(symbol, columns):
    closecall.forecast(stock()[:-1][columns], "drift", symbol=symbol, out="out")
    with pytest.raises(DataError, match="decimal point"):
        closecall.forecast(rescaled(stock(), -1, 100)[columns], "drift", symbol=symbol, out="out")
    journal = closecall.forecast(stock()[columns], "drift", symbol=symbol, out="out").journal
    assert [*journal["actual"][:2], *journal["last_close"][2:]] == pytest.approx([stock()["close"].iloc[-1]] * 4)


@pytest.mark.parametrize(("factor", "shares"), [(0.1, 10), (20, 0.05), (0.05, 200), (9, 300)])
def test_a_real_split_crash_or_surge_is_not_misscaled(factor, shares):
    assert statuses(closecall.forecast(rescaled(stock(), -1, factor, shares), "drift", symbol="AAPL")) == {"AAPL": "ok"}


def test_a_slip_before_the_last_bar_costs_two_returns_and_no_forecast():
    sound, slipped = (closecall.forecast(frame, "naive", symbol=BAD) for frame in (stock(), rescaled(stock(), -3, 100)))
    assert statuses(slipped) == {BAD: "ok"}
    np.testing.assert_allclose(slipped.forecast[["q10", "q90"]], sound.forecast[["q10", "q90"]], rtol=0.01)


def test_nor_is_a_split_that_the_file_states_or_that_is_past():
    stated = rescaled(stock(), -1, 0.1)[["close"]].assign(adj_close=stock()["close"])
    for frame in (stated, rescaled(stock(), slice(-3, None), 0.1)):
        assert statuses(closecall.forecast(frame, "drift", symbol="AAPL")) == {"AAPL": "ok"}


def test_a_reason_is_led_by_its_gist_in_chinese(folder):
    stock()[-5:].to_csv(folder / f"{BAD}.csv")
    assert "K线太少" in closecall.forecast(folder, "drift", lang="zh").summary()
    assert {f"skipped_{kind}" for kind in get_args(Kind)} <= set(load_phrases())


def test_the_command_line_lists_them_and_studies_still_refuse(folder, cli):
    (folder / "000002.SZ.csv").write_bytes(b"")
    stock().shift(30, freq="D")[-5:].to_csv(folder / f"{BAD}.csv")
    for command in (["inspect"], ["forecast", "--model", "drift"]):
        outcome = cli(*command, folder, "--end", "2024-12-31")
        said = " ".join(outcome.out.split())
        assert outcome.status == 0 and "000002.SZ.csv is empty" in said and f"{BAD}.csv has no bars" in said
    written = pd.read_csv("closecall-out/forecast.csv", dtype=str)
    assert written["status"].tolist() == ["ok"] * 8 + ["skipped"] * 2
    assert written["horizon"].fillna("").tolist() == ["1"] * 8 + [""] * 2
    assert set(pd.read_csv("closecall-out/journal.csv")["symbol"]) == set(GOOD)
    assert cli("compare", folder, "--models", "drift").refused("is empty")
    assert cli("forecast", folder, "--model", "drift", "--symbol", GOOD[1]).status == 0
    assert cli("forecast", folder, "--model", "drift", "--symbol", "000002").refused("is empty")


def test_a_folder_of_only_bad_files_is_refused(cli):
    Path("list").mkdir()
    Path("list/a.csv").write_bytes(b"")
    stock()[-5:].to_csv("list/b.csv")
    assert cli("forecast", "list").refused("None of the 2", "a.csv is empty", "more than 10 bars")


@pytest.mark.parametrize("error", [PermissionError(13, "Permission denied"), ZeroDivisionError("a fault")])
def test_a_locked_file_or_a_fault_in_a_reader_is_skipped_too(error, folder, monkeypatch):
    opened = Path.open

    def held(self, *arguments, **options):
        if self.name == f"{GOOD[0]}.csv":
            raise error
        return opened(self, *arguments, **options)

    monkeypatch.setattr(Path, "open", held)
    read = load_panel(folder, skip=True)
    assert [each.symbol for each in read.stocks] == GOOD[1:]
    assert error.args[-1] in read.skipped[0].reason


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_file_name_that_is_not_text_is_no_obstacle(folder):
    stock().to_csv(folder / os.fsdecode("中.csv".encode("gbk")))
    assert list(statuses(closecall.forecast(folder, "drift", out="out")).values()) == ["ok"] * 5


def test_the_commonest_frequency_wins_whatever_sorts_first(folder):
    stock().iloc[4::5].to_csv(folder / f"0_weekly_{GOOD[0]}.csv")
    read = closecall.inspect(folder)
    assert ([each.frequency for each in read.stocks], len(read.skipped)) == (["daily"] * 4, 1)


@pytest.mark.parametrize("older", [f"{GOOD[0]}.csv", f"{GOOD[0]} (1).csv"])
def test_of_two_exports_the_later_is_used_and_the_other_named(older, folder, alone):
    stock(0).to_csv(folder / f"{GOOD[0]} (1).csv")
    stock(0)[:-1].to_csv(folder / older)
    result = closecall.forecast(folder, load=alone[1])
    assert set(result.forecast.dropna(subset="forecast")["status"]) == {"ok"}
    assert [(each.source, "has later bars" in each.reason) for each in result.skipped] == [(older, True)]


def test_a_saved_model_skips_a_file_without_its_inputs_but_takes_a_new_listing(folder, alone):
    stock()[["close"]].to_csv(folder / f"{BAD}.csv")
    stock()[-25:].assign(own=1.0).to_csv(folder / "600520.SH.csv")
    result = closecall.forecast(folder, load=alone[1])
    assert_untouched(result, alone[0])
    assert [(each.symbol, "needs the input" in each.reason) for each in result.skipped] == [(BAD, True)]
    # One that was trained with that file repeats its forecasts.
    trained = closecall.forecast(folder, "ridge", save="mixed.zip")
    pd.testing.assert_frame_equal(closecall.forecast(folder, load="mixed.zip").forecast, trained.forecast)
    assert not trained.skipped


def test_one_bad_symbol_of_a_long_table_is_skipped(alone):
    broken = stock().astype({"close": object})
    broken.iloc[50, broken.columns.get_loc("close")] = "oops"
    long = table(**{symbol: stock(n) for n, symbol in enumerate(GOOD)}, **{BAD: broken})
    Path("long.csv").write_text(long.to_csv(lineterminator="\n") + ",,,,,,\n")
    result = closecall.forecast("long.csv", load=alone[1])
    assert_untouched(result, alone[0])
    assert [(each.symbol, "row 852: 'oops'" in each.reason) for each in result.skipped] == [(BAD, True)]
    with pytest.raises(DataError, match="oops"):
        closecall.compare("long.csv", "drift")


@pytest.mark.parametrize("symbol", [BAD, "00700.HK"])
def test_one_file_with_an_early_bar_moves_no_date_and_makes_none_stale(symbol, folder):
    stock().to_csv(folder / f"{symbol}.csv")
    before = closecall.forecast(folder, "ridge")
    with_bar(stock(), "2025-01-02").to_csv(folder / f"{symbol}.csv")
    result = closecall.forecast(folder, "ridge")
    pd.testing.assert_frame_equal(*(each.forecast.drop(columns="note") for each in (result, before)))
    assert result.plan.refit_dates == before.plan.refit_dates
    assert result.model.forecasters[0].seen_until == np.datetime64("2024-12-31")
    assert "2025-01-02" in result.forecast.query("symbol == @symbol")["note"].iloc[0]
    assert f"{symbol}: the bar of 2025-01-02 is left out" in result.summary()


def test_a_file_that_is_days_ahead_shows_that_the_others_are_old(folder):
    with_bar(with_bar(stock(), "2025-01-02"), "2025-01-03").to_csv(folder / f"{BAD}.csv")
    assert statuses(closecall.forecast(folder, "drift")) == dict.fromkeys(GOOD, "stale") | {BAD: "ok"}


@pytest.mark.parametrize(
    ("symbol", "last", "shanghai", "status"),
    [
        ("000002.SZ", "2024-12-30", "2024-12-31", "stale"),
        ("00700.HK", "2024-12-19", "2024-12-20", "stale"),
        ("00700.HK", "2024-12-24", "2024-12-26", "ok"),  # Christmas.
        ("AAPL", "2024-12-30", "2024-12-31", "ok"),  # Not yet open.
        ("AAPL", "2024-12-27", "2024-12-31", "stale"),
        ("mine", "2024-12-30", "2024-12-31", "ok"),
        ("mine", "2024-12-26", "2024-12-31", "stale"),
    ],
)
def test_a_stock_is_judged_by_its_own_markets_calendar(symbol, last, shanghai, status):
    result = closecall.forecast(table(**{BAD: stock()[:shanghai], symbol: stock(1)[:last]}), "drift", out="out")
    assert statuses(result) == {BAD: "ok", symbol: status}
    assert (symbol in set(result.journal["symbol"])) == (status == "ok")


def test_rows_without_trading_at_the_end_are_a_suspension_unless_the_market_was_shut():
    suspended = closecall.forecast(filled(stock(), "2025-01-02"), "drift", symbol=BAD, out="out")
    assert (statuses(suspended), len(suspended.journal)) == ({BAD: "stale"}, 0)
    assert statuses(closecall.forecast(filled(stock(), "2025-01-01"), "drift", symbol=BAD)) == {BAD: "ok"}
    # Or has not opened yet.
    filled(stock(), "2025-01-02").to_csv(f"{BAD}.csv")
    os.utime(f"{BAD}.csv", (pd.Timestamp("2025-01-02 09:00", tz="Asia/Shanghai").timestamp(),) * 2)
    assert statuses(closecall.forecast(f"{BAD}.csv", "drift")) == {BAD: "ok"}


def test_a_week_is_the_same_whichever_day_dates_it():
    fridays = bars(days=1000).resample("W-FRI").last()[:-1]
    result = closecall.forecast(table(**{BAD: fridays, GOOD[0]: fridays.shift(-4, freq="D")}), "drift")
    assert set(statuses(result).values()) == {"ok"}


def test_dates_past_the_last_known_holiday_are_estimates():
    from exchange_calendars.exchange_calendar_xshg import XSHGExchangeCalendar

    known = XSHGExchangeCalendar.bound_max()
    frame = stock().set_axis(pd.bdate_range(end=known - pd.Timedelta(days=7), periods=200, name="date"))
    lines = closecall.forecast(frame, "drift", symbol=BAD, horizon=8).forecast
    assert (lines["date_is_estimate"] == (lines["target_date"] > known)).all()
    assert lines["date_is_estimate"].nunique() == 2
