import numpy as np
import pandas as pd
import pytest

from closecall.core.errors import DataError
from closecall.data.load import load_bars
from closecall.features.factors import join_factors, read_factors
from closecall.features.volatility import compute_volatility
from tests.support.factors import first_seen, joined, only, prices

MARCH = pd.bdate_range("2023-03-01", "2023-03-31")
YEARS = pd.bdate_range("2019-01-01", "2023-12-29")


def published(stamp):
    return pd.DataFrame({"ann_date": [stamp], "x": [1.0]})


@pytest.mark.parametrize(
    ("stamp", "symbol", "expected"),
    [
        ("2023-03-08 14:59:59", "600519.SH", 8),
        ("2023-03-08 15:00:00", "600519.SH", 9),
        ("2023-03-08", "600519.SH", 9),
        ("2023-03-10", "600519.SH", 13),
        ("2023-03-08 15:30", "00700.HK", 8),
        ("2023-03-08 15:30", "mystery", 9),
        ("2023-03-08T07:30:00Z", "600519.SH", 9),
        ("2023-03-08T06:30:00Z", "600519.SH", 8),
        ("2023-03-08 08:30 EST", "600519.SH", 9),
        ("2023-03-09T04:30:00+08:00", "AAPL", 8),
        # New York's clocks went forward on 12 March.
        ("2023-03-15T04:30:00+08:00", "AAPL", 15),
    ],
)
def test_a_value_is_usable_from_the_first_close_after_it(stamp, symbol, expected):
    assert first_seen(published(stamp), MARCH, symbol) == f"2023-03-{expected:02}"


def test_the_user_names_the_zone():
    assert first_seen(published("2023-03-08 08:30"), MARCH, zone="America/New_York") == "2023-03-09"


def test_a_half_day_closes_early():
    days = pd.to_datetime(["2023-11-21", "2023-11-22", "2023-11-24", "2023-11-27"])
    assert first_seen(published("2023-11-24 14:00"), days, "AAPL") == "2023-11-27"


def test_a_false_us_ticker_gets_the_earliest_close():
    assert first_seen(published("2023-07-05 15:30"), pd.bdate_range("2023-07-03", periods=5), "BYD") == "2023-07-06"


def test_intraday_bars_see_what_came_before_their_stamp():
    times = [day + pd.Timedelta(hours=hour) for day in MARCH for hour in (10.5, 11.5, 14, 15)]
    assert first_seen(published("2023-03-08 11:30"), times) == "2023-03-08 14:00:00"
    assert first_seen(published("2023-03-08"), times) == "2023-03-09 10:30:00"


def jumping(dates, symbol, on):
    frame = prices(dates, symbol, seed=1)
    frame.loc[frame["date"] >= on, ["high", "low", "close"]] *= 1.08
    return frame


@pytest.mark.parametrize(
    ("index", "stock", "expected"),
    [
        ("000300.SH", "600519.SH", 22),
        ("000300.SH", "AAPL", 22),
        ("^HSI", "600519.SH", 23),
        ("^GSPC", "600519.SH", 23),
        ("^GSPC", "00700.HK", 23),
        ("^GSPC", "AAPL", 22),
        ("gold", "600519.SH", 23),
    ],
)
def test_another_close_arrives_when_it_happened(index, stock, expected):
    moves = joined(jumping(MARCH, index, "2023-03-22"), MARCH, stock)["return"]
    assert moves["2023-03-15":].idxmax().day == expected


def test_moves_over_a_holiday_are_gathered_and_weekly_bars_wait_for_friday():
    holiday = MARCH[(MARCH < "2023-03-21") | (MARCH > "2023-03-24")]
    assert joined(jumping(MARCH, "^GSPC", "2023-03-22"), holiday)["return"]["2023-03-15":].idxmax().day == 27
    mondays = pd.date_range("2022-06-06", "2023-03-27", freq="W-MON")
    assert joined(jumping(mondays, "000300.SH", "2023-03-20"), MARCH)["return"].idxmax().day == 24


@pytest.mark.parametrize(("hours", "expected"), [((10.5, 11.5, 14, 15), "11:30"), ((9.5, 10.5, 13, 14), "13:00")])
def test_an_intraday_bar_stamped_with_its_start_is_not_yet_known(hours, expected):
    times = pd.DatetimeIndex([day + pd.Timedelta(hours=hour) for day in MARCH for hour in hours])
    moves = joined(jumping(times, "000300.SH", times[61]), times)["return"]
    assert f"{moves[20:].idxmax():%H:%M}" == expected


def test_posts_are_cut_at_the_close():
    stamps = ["08 09:00", "08 14:59", "08 15:01", "11 10:00", "12 20:00", "13 09:30"]
    posts = pd.DataFrame({"time": [f"2023-03-{stamp}" for stamp in stamps], "score": [1, 2, -4, 3, 4, 8]})
    forms = joined(posts.sample(frac=1, random_state=0), MARCH)
    assert {day.day: tone for day, tone in forms["tone"].dropna().items()} == {8: 1.5, 9: -4, 13: 5}
    assert [day.day for day in forms["count"].dropna().index[[0, -1]]] == [8, 24]
    assert forms["count"]["2023-03-10"] < forms["count"]["2023-03-09"] < forms["count"]["2023-03-08"]


def test_a_value_goes_stale_by_its_own_rhythm():
    # Daily at first, then monthly, as the loan prime rate was.
    dates = pd.bdate_range("2019-01-01", "2019-08-19").append(
        pd.date_range("2019-08-01", periods=24, freq="MS").shift(19, "D")
    )
    source = pd.DataFrame({"trade_date": dates, "lpr": np.arange(len(dates))})
    values = joined(source, YEARS, form="raw")["raw"]
    assert values["2020":"2021-10-01"].notna().all()
    assert values["2021-10-04":].isna().all()
    assert joined(source, YEARS, form="raw", stale=5)["raw"].last_valid_index() == pd.Timestamp("2021-07-23")


def accounts(symbol="600519.SH", seed=0):
    ends = pd.date_range("2013-03-31", "2023-09-30", freq="QE")
    quarters = pd.Series(100 + np.random.default_rng(seed).normal(0, 5, len(ends)), ends)
    totals = quarters.groupby(ends.year).cumsum().to_numpy()
    return pd.DataFrame(
        {"ts_code": symbol, "ann_date": ends + pd.Timedelta(days=25), "end_date": ends, "sales": totals}
    )


def restated(end, on):
    row = accounts().query("end_date == @pd.Timestamp(@end)").assign(ann_date=pd.Timestamp(on))
    return pd.concat([accounts(), row.assign(sales=row["sales"] * 1.1)], ignore_index=True)


@pytest.mark.parametrize(("end", "first_change"), [("2021-03-31", "2021-06-02"), ("2020-06-30", "2021-07-26")])
def test_a_restatement_changes_nothing_before_its_date(end, first_change):
    # An older period's restatement is no news until the next report is compared with it.
    changed = (joined(restated(end, "2021-06-01"), YEARS) != joined(accounts(), YEARS)).any(axis=1)
    assert changed.idxmax() == pd.Timestamp(first_change)


def test_year_to_date_totals_lose_their_sawtooth():
    forms = joined(accounts(), YEARS)
    by_quarter = forms["level"].groupby((forms.index - pd.Timedelta(days=26)).quarter).mean()
    assert np.ptp(by_quarter) < 1.5


def test_each_stock_gets_its_own_figures():
    stocks = load_bars(pd.concat([prices(YEARS, symbol) for symbol in ("000858.SZ", "600000.SH", "600519.SH")]))
    table = pd.concat([accounts(), accounts("000858.SZ", seed=1)[5:]], ignore_index=True)
    first, absent, last = (bars.frame["factor:sales.level"] for bars in join_factors(stocks, [only(table)]))
    assert first.equals(joined(accounts("000858.SZ", seed=1)[5:], YEARS, "000858.SZ")["level"])
    assert last.equals(joined(accounts(), YEARS)["level"])
    assert absent.isna().all()


def test_trends_and_units_do_not_reach_the_model():
    trend = pd.DataFrame(
        {"date": YEARS, "x": np.exp(np.random.default_rng(0).normal(0.003, 0.01, len(YEARS)).cumsum())}
    )
    forms = joined(trend, YEARS)
    assert np.allclose(forms["2020":"2020"].std(), forms["2023":].std(), atol=0.3)
    assert np.allclose(forms, joined(trend.assign(x=trend["x"] * 1e9 + 5e9), YEARS), atol=1e-4, equal_nan=True)


def test_the_forms_are_as_documented():
    days = pd.bdate_range("2012-01-02", "2023-12-29")
    values = pd.Series(np.random.default_rng(0).normal(size=len(days)).cumsum(), days)
    forms = joined(values.to_frame("x"), YEARS)
    for name, moves in {"level": values - values.ewm(halflife=120).mean().shift(), "change": values.diff()}.items():
        assert np.allclose(forms[name], (moves / compute_volatility(moves).shift()).shift()[YEARS], atol=1e-5)


def test_a_rate_that_never_moved_is_at_zero_until_it_does():
    forms = joined(pd.DataFrame({"date": MARCH, "rate": np.where(MARCH.day < 21, 4.35, 4.1)}), MARCH)
    assert (forms["2023-03-07":"2023-03-21"] == 0).all(axis=None)
    assert forms.loc["2023-03-22"].tolist() == [-6, -6]


def test_later_rows_and_bars_change_nothing_earlier():
    rng = np.random.default_rng(0)
    moments = YEARS[0] + pd.to_timedelta(np.sort(rng.integers(0, 1800 * 86_400, 5000)), "s")
    months = pd.date_range("2018-01-31", "2023-11-30", freq="ME")
    tables = {
        "time": pd.DataFrame({"time": moments, "score": rng.normal(size=5000)}),
        "month": pd.DataFrame({"month": months, "m2": rng.normal(size=len(months)).cumsum()}),
        "ann_date": restated("2021-03-31", "2021-06-10"),
        "date": prices(YEARS, "^GSPC", seed=3),
    }
    whole = join_factors(load_bars(prices(YEARS, "600519.SH")), read_factors(list(tables.values()), {}))[0].frame
    for cut in pd.to_datetime(["2020-02-14", "2021-06-09"]):
        earlier = read_factors([table[table[key] <= cut + pd.Timedelta(hours=15)] for key, table in tables.items()], {})
        part = join_factors(load_bars(prices(YEARS[cut >= YEARS], "600519.SH")), earlier)[0].frame
        assert part.filter(like="factor:").iloc[-1].drop("factor:score.tone").notna().all()
        pd.testing.assert_frame_equal(part, whole[:cut], check_exact=True)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (accounts("000858.SZ"), "describes 000858.SZ, and the bars are of 600519.SH"),
        (accounts()[:8], "known from 2013-04-26 to 2015-01-26.* the bars run from 2023-03-01 to 2023-03-31"),
        (accounts()[-5:-3], "has 2 values of sales"),
    ],
)
def test_no_overlap_names_its_cause(source, message):
    with pytest.raises(DataError, match=message):
        joined(source, MARCH)
