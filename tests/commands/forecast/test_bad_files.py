"""One bad file never costs the others, and a stock that is behind is never current."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import closecall
from closecall.core.errors import DataError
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


def test_a_reason_is_given_in_chinese(folder):
    stock()[-5:].to_csv(folder / f"{BAD}.csv")
    assert "只有 5 根。请提供更长的历史数据。" in closecall.forecast(folder, "drift", lang="zh").summary()
