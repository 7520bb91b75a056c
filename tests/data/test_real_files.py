"""Real exports, which may not be redistributed. These tests skip where they are absent."""

import numpy as np
import pandas as pd
import pytest

from closecall.data.load import load_bars
from tests.data.helpers import PRICES, SHARED, one, refusal, scaled

if not SHARED.is_dir():
    pytest.skip("the real exports are not here", allow_module_level=True)

EXPECTED = pd.read_csv(SHARED / "formats" / "EXPECTED.tsv", sep="\t", index_col="file")


@pytest.mark.parametrize("name", EXPECTED.index)
def test_each_export_reads_as_expected(name):
    expected, bars = EXPECTED.loc[name], one(SHARED / "formats" / name)
    frame = bars.frame
    assert f"{frame.index[-1]:%Y-%m-%d}" == expected["last_date"]
    assert bars.frequency == ("intraday" if expected["outcome"] == "intraday" else "daily")
    assert bars.own_columns == []
    if expected["outcome"] == "trimmed":
        assert len(frame) >= expected["bars"]
        assert frame[PRICES].min().min() > 0
        assert frame["close"].pct_change().abs().max() <= 0.2
    else:
        assert (len(frame), f"{frame.index[0]:%Y-%m-%d}") == (expected["bars"], expected["first_date"])
    if expected["outcome"] != "intraday":
        assert frame[PRICES].iloc[-1].tolist() == pytest.approx(
            [expected[f"last_{price}"] for price in PRICES], abs=1e-4
        )


def test_ping_ans_bonus_issue_is_no_fall():
    frame = one(SHARED / "cases" / "000001.SZ.csv").frame
    assert frame.loc["2013-06-20", "log_return"] == pytest.approx(np.log(11.18 / 11.92))


@pytest.mark.parametrize(
    ("name", "day"), [("cases/000597.SZ_raw.csv", "2019-09-24"), ("formats/tongdaxin_sz000001.day", "2013-06-20")]
)
def test_ex_rights_falls_without_adjustment_data_are_masked(name, day):
    bars = one(SHARED / name)
    assert np.isnan(bars.frame.loc[day, "log_return"])
    assert (bars.frame["close"] * bars.frame["factor"]).pct_change()[day] == pytest.approx(0)
    assert bars.adjustment == "unadjusted"


def test_a_limit_down_day_that_adjustment_stretched_is_restored():
    assert one(SHARED / "cases" / "000928.SZ.csv").frame.loc["2020-02-03", "log_return"] == pytest.approx(
        np.log(0.9), abs=0.005
    )


@pytest.mark.parametrize(
    "name", ["cases/000928.SZ.csv", "cases/000597.SZ.csv", "formats/akshare_600519_qfq_negative.csv"]
)
def test_changing_late_akshare_prices_costs_no_history(name):
    table = pd.read_csv(SHARED / name, index_col="日期", parse_dates=True)
    for back in (200, 900, 1400):
        cut = len(table) - back
        expected = one(table.iloc[:cut]).frame
        for ratio in (0.1, 0.5, 0.75, 3, np.random.default_rng(0).uniform(0.5, 1.5, (back, 1))):
            changed = one(scaled(table, cut, ratio, ["开盘", "收盘", "最高", "最低"])).frame
            pd.testing.assert_frame_equal(changed.loc[: table.index[cut - 1]], expected, check_exact=True)


def test_the_panel_loses_only_its_suspended_days():
    panel = load_bars(SHARED / "panel")
    assert len(panel) == 130
    assert {key for bars in panel for key in bars.changes} == {"suspended", "range", "ex_date"}
    assert sum(bars.changes.get("ex_date", 0) for bars in panel) == 1


WRONG = pd.read_csv(SHARED / "wrong-returns" / "EXPECTED.tsv", sep="\t", index_col="file")


@pytest.mark.parametrize("name", WRONG.index)
def test_each_misleading_file_gives_its_true_returns(name):
    path = SHARED / "wrong-returns" / name
    if name.startswith("mistyped-last-close"):
        assert "row 501" in refusal(path)
        return
    truths = pd.read_csv(SHARED / "wrong-returns" / "TRUE_RETURNS.csv", index_col="date", parse_dates=True)
    true = truths[path.parent.name].dropna()
    errors = (one(path).frame["log_return"].reindex(true.index) - true).abs()
    assert errors.max() < 0.005
    assert errors.isna().sum() <= WRONG.loc[name, "may_mask"]


@pytest.mark.parametrize("name", ["601838.csv", "002030.csv"])
def test_real_subtractive_cuts_keep_every_bar_and_the_limit(name):
    table = pd.read_csv(SHARED / "wrong-returns" / "real" / name)
    frame = one(SHARED / "wrong-returns" / "real" / name).frame
    assert (len(frame), frame["close"].iloc[-1]) == (len(table), table["收盘"].iloc[-1])
    assert np.expm1(frame["log_return"]).abs().max() < 0.105 < table["收盘"].pct_change().abs().max()


def test_a_reverse_split_that_yahoo_missed_is_an_ex_date():
    assert one(SHARED / "wrong-returns" / "real" / "DNTH.csv").changes == {"ex_date": 1}


@pytest.mark.parametrize("name", ["close_not_split_adjusted", "headers_in_wrong_order", "futures_night_session"])
def test_a_misread_layout_is_refused_by_row(name):
    assert ", row " in refusal(SHARED / "layouts" / f"{name}.csv")


def test_the_live_row_of_a_weekly_file_is_merged():
    frame = one(SHARED / "layouts" / "weekly_with_live_row.csv").frame
    assert (len(frame), frame[PRICES].iloc[-1].tolist()) == (60, [80.25, 82, 78.62, 80.43])


LAYOUTS = pd.read_csv(SHARED / "layouts" / "EXPECTED.tsv", sep="\t", index_col="file")
# For these, the expected reading allows a refusal.
REFUSED = ("close_not_split_adjusted.csv", "headers_in_wrong_order.csv", "futures_night_session.csv")


@pytest.mark.parametrize("name", LAYOUTS.index)
def test_each_layout_reads_as_expected(name):
    if name in REFUSED:
        assert name in refusal(SHARED / "layouts" / name)
        return
    expected, stocks = LAYOUTS.loc[name], load_bars(SHARED / "layouts" / name)
    last = stocks[-1].frame.iloc[-1]
    assert sum(len(bars.frame) for bars in stocks) == expected["bars"]
    assert f"{min(bars.frame.index[0] for bars in stocks):%Y-%m-%d}" == expected["first_date"]
    assert f"{last.name:%Y-%m-%d}" == expected["last_date"]
    assert last[PRICES].tolist() == pytest.approx([expected[f"last_{price}"] for price in PRICES], nan_ok=True)
