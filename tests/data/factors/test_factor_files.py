import numpy as np
import pandas as pd
import pytest

from closecall.core.errors import DataError
from closecall.data.factors.periods import parse_label
from closecall.features.factors import read_factors
from tests.support.factors import known, only, prices, written
from tests.support.samples import real


@pytest.mark.parametrize(
    ("labels", "last", "months"),
    [
        ("2022-10|2022/10|2022.10|202210|2022M10|2022年10月份|2022年1-10月|10/2022|Oct 2022|Oct-22", "2022-10", 1),
        ("2023Q3|2023-q3|Q3 2023|3Q23|2023年第1-3季度|2023年第三季度|2023年前三季度|2023三季报", "2023-09", 3),
        ("2023H1|2023年上半年|2023中报", "2023-06", 6),
        ("1951|1951年|FY1951|1951年报", "1951-12", 12),
    ],
)
def test_period_labels(labels, last, months):
    assert {parse_label(label) for label in labels.split("|")} == {(np.datetime64(last).astype(int), months)}


@pytest.mark.parametrize("text", ["2022-13", "2022-10-05", "20221005", "600519", "2020.1", "3.5", ""])
def test_other_text_is_no_label(text):
    assert parse_label(text)[1] == 0


FILES = {
    "akshare cpi": ("\ufeff月份,全国-同比增长\n2022年10月份,2.1\n2022年09月份,2.8", "month", "2022-12-02"),
    "akshare gdp": ("季度,国内生产总值-同比增长\n2023年第1-3季度,5.2\n2023年第1-2季度,5.5", "quarter", "2023-11-01"),
    "older gdp": ("季度,国内生产总值-同比增长\n2021-03-01,18\n2020-12-01,2\n2020-09-01,1", "quarter", "2021-05-02"),
    "akshare lpr": ("TRADE_DATE,LPR1Y\n2023-06-20,3.55\n2023-07-20,3.55\n2023-11-20,3.45", "day", "2023-11-21"),
    "release days": ("日期,今值\n2023-01-12,1.8\n2023-02-10,2.1\n2023-03-09,1\n2023-04-11,", "day", "2023-03-10"),
    "first of month": ("observation_date,PCE\n2023-01-01,1\n2023-02-01,2\n2023-03-01,3", "month", "2023-06-02"),
    "first of quarter": ("DATE,GDP\n2022-07-01,1\n2022-10-01,2\n2023-01-01,3", "quarter", "2023-07-31"),
    "fiscal quarters": ("date,sales\n2022-08-01,1\n2022-11-01,2\n2023-02-01,3", "quarter", "2023-08-30"),
    "last trading day": ("trade_date,m2\n20230131,1\n20230228,2\n20230428,3\n20230331,4", "month", "2023-07-02"),
    "every 15th": ("date,m2\n2023-01-15,1\n2023-02-15,2\n2023-03-15,3", "month", "2023-06-02"),
    "years": ("year,births\n2020,1\n2021,2", "year", "2022-11-02"),
    "first of year": ("date,births\n2020-01-01,1\n2021-01-01,2", "year", "2022-11-02"),
    "weeks": ("date,claims\n2023-01-07,1\n2023-01-14,2\n2023-01-21,3\n2023-01-28,4", "week", "2023-02-12"),
    "year and month": ("year,month,m2\n2022,12,1\n2023,1,2\n2023,2,3", "month", "2023-05-02"),
    "year and quarter": ("year,quarter,sales\n2022,Q4,1\n2023,Q1,2", "quarter", "2023-07-31"),
    "year month day": ("year,month,day,epu\n2023,1,30,1\n2023,1,31,2\n2023,2,1,3\n2023,2,2,3", "day", "2023-02-03"),
    "october cut short": ("month,m2\n2022.08,1\n2022.09,2\n2022.1,3", "month", "2023-01-02"),
    "shipping is no ppi": ("month,shipping\n2023-02,1\n2023-03,2", "month", "2023-06-02"),
    "accounts undated": ("end_date,roe\n20230930,1\n20231231,2", "quarter", "2024-05-01"),
    "month and release": ("month,release_date,cpi\n2023-02,2023-03-09,1\n2023-03,2023-04-11,2", "day", "2023-04-12"),
    "release left empty": ("end_date,ann_date,roe\n20230930,20231020,1\n20231231,,2", "day", "2024-05-01"),
    "actual announcement": ("ann_date,f_ann_date,end_date,roe\n20230420,20240418,20230331,1", "day", "2024-04-19"),
    "baostock": ("code,pubDate,statDate,roeAvg\nsh.600000,2017-08-30,2017-06-30,0.07", "day", "2017-08-31"),
    "baostock money": ("statYear,statMonth,m2Month\n2022,12,1\n2023,01,2\n2023,02,3", "month", "2023-05-02"),
    "csmar": ("Stkcd,Accper,Annodt,Eranb\n600000,2017-12-31,2018-06-29,0.07", "day", "2018-06-30"),
    "unknown release": (
        "date,seen_date,x\n" + "\n".join(f"2023-03-0{day},2023-03-1{day},{day}" for day in (1, 2, 3)),
        "day",
        "2023-03-14",
    ),
    "time apart": ("ann_date,ann_time,x\n2023-03-01,14:30,1", "time", "2023-03-01 14:30:01"),
    "midnight": ("ann_date,x\n2023-03-01 00:00:00,1", "day", "2023-03-02"),
    "midnight in utc": ("date,x\n2023-02-28T16:00:00Z,1\n2023-03-01T16:00:00Z,2", "day", "2023-03-03"),
    "unix dates": ("timestamp,x\n1677628800,1\n1677715200,2", "day", "2023-03-03"),
    "no header": ("2023-03-01,1.5\n2023-03-02,2.5", "day", "2023-03-03"),
    "pandas series": (",0\n2023-03-01,1.5\n2023-03-02,2.5", "day", "2023-03-03"),
    "any header": ("Title\n\nTag;Zins\n13.03.2023;1,5\n14.03.2023;2,5\nQuelle: Bank", "day", "2023-03-15"),
    "wind": (
        "指标名称,中国:CPI:当月同比\n频率,月\n指标ID,M0000612\n更新时间,2024-01-12\n2023-11-30,-0.5\n2023-12-31,-0.3\n"
        "数据来源：Wind",
        "month",
        "2024-02-01",
    ),
}


@pytest.mark.parametrize("case", FILES)
def test_when_the_last_value_became_known(case, tmp_path):
    text, dating, expected = FILES[case]
    factor = only(written(tmp_path, text))
    assert (factor.dating, known(factor)[-1]) == (dating, expected)


@pytest.mark.parametrize("damaged", ["(月份,51.13", "年,51", "date,-0.3"])
def test_a_damaged_first_row_is_not_taken_for_the_header(damaged, tmp_path):
    factor = only(written(tmp_path, f"月份,cpi\n{damaged}\n2022年9月份,2.8\n2022年10月份,2.1"))
    assert (factor.name, list(factor.values), known(factor)[-1]) == ("cpi", [2.8, 2.1], "2022-12-02")


@pytest.mark.parametrize(("header", "name"), [("date,rate", "rate"), ("date,0", "factor"), ("date,600519", "600519")])
def test_a_title_that_names_a_period_is_not_taken_for_the_header(header, name, tmp_path):
    factor = only(written(tmp_path, f"Period,Daily\n{header}\n2023-03-01,1.5\n2023-03-02,2.5"))
    assert (factor.name, factor.dating) == (name, "day")


def test_each_column_has_its_own_period(tmp_path):
    days = pd.date_range("2022-01-01", "2023-06-30")
    count = pd.Series(np.arange(len(days)) + 0.5, days)
    frame = pd.DataFrame({"rate": count, "m2": count[days.is_month_end], "sales": count[days.is_quarter_end]})
    assert [factor.dating for factor in read_factors([frame], {})] == ["day", "month", "quarter"]


@pytest.mark.parametrize(
    ("rows", "periods", "expected"),
    [("B", "MS", "2023-06-02"), ("B", "ME", "2023-06-02"), ("B", "QS", "2023-07-31"), ("MS", "QS", "2023-07-31")],
)
def test_a_figure_copied_onto_finer_rows_waits_for_its_release(rows, periods, expected):
    figures = pd.Series(1.0, pd.date_range("2020-01-01", "2023-03-31", freq=periods)).cumsum()
    copied = figures.reindex(pd.date_range("2020-02-03", "2023-03-31", freq=rows), method="ffill")
    factor = only(copied.to_frame("sales"))
    assert (known(factor)[-1], factor.values[-1]) == (expected, figures.iloc[-1])


def test_the_user_sets_a_lag_by_factor_or_by_file(tmp_path):
    path = written(tmp_path, "month,m2,loans\n2023-02,1,2\n2023-03,2,3", "money.csv")
    m2, loans = read_factors([path], {"money": {"lag": "20d"}, "m2": {"lag": 15}})
    assert (known(m2)[-1], known(loans)[-1]) == ("2023-04-16", "2023-04-21")


def test_tushare_flags_are_no_factors_and_an_undated_correction_is_dropped(tmp_path):
    text = """,ts_code,ann_date,end_date,report_type,comp_type,revenue,update_flag
0,600519.SH,20230426,20230331,1,1,99,1
1,600519.SH,20230426,20230331,1,1,10,0
2,600519.SH,20230426,20230331,6,1,7,0
3,000001.SZ,20230425,20230331,1,2,20,1"""
    factor = only(written(tmp_path, text))
    assert (factor.name, factor.symbols, list(factor.values)) == ("revenue", ("000001.SZ", "600519.SH"), [20, 10])


def test_files_of_different_stocks_make_one_factor(tmp_path):
    written(tmp_path, "ann_date,roe\n20230426,1", "600519_accounts.csv")
    written(tmp_path, "code,ann_date,roe\n858,20230427,2", "more.csv")
    factor = only(tmp_path)
    assert (factor.name, factor.symbols, list(factor.values)) == ("roe", ("600519.SH", "000858.SZ"), [1, 2])


def test_names_tell_files_apart(tmp_path):
    headers = {"a": "rate,lead time", "b": "rate,x", "oil": "value,note"}
    paths = [written(tmp_path, f"date,{names}\n2023-03-01,1,2", f"{stem}.csv") for stem, names in headers.items()]
    names = {factor.name for factor in read_factors([*paths, paths[0]], {})}
    assert names == {"a:rate", "b:rate", "lead_time", "x", "oil:value", "note"}


def test_bars_give_their_returns_and_their_own_columns():
    frame = prices(pd.bdate_range("2023-03-01", periods=3), "000300.SH").assign(pe=[1, 2, 3])
    returns, own = read_factors([frame], {})
    assert np.allclose(returns.values, np.diff(np.log(frame["close"])))
    assert (known(returns)[-1], known(own)[-1]) == ("2023-03-03 07:00:00", "2023-03-03 16:00:00")


def test_posts_are_told_from_readings_at_fixed_hours():
    hours = pd.date_range("2023-03-01", periods=200, freq="h")
    scattered = hours + pd.to_timedelta(np.random.default_rng(0).integers(0, 3000, 200), "s")
    kinds = [only(pd.DataFrame({"time": times, "x": np.arange(200.0) ** 2})).kind for times in (hours, scattered)]
    assert kinds == ["series", "posts"]
    assert only(pd.DataFrame({"date": hours.normalize(), "score": 0.5, "likes": 3})).name == "score"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("cpi,ppi\n1.5,2\n2.5,3", "no column of dates"),
        ("date,cpi\n", "a header but no rows"),
        ("date,cpi\nspring,1\nsummer,2", "row 2: 'spring' in column 'date' is not a date"),
        ("end_date,ann_date,x\n20230331,soon,1", "'soon' in column 'ann_date' is not a date"),
        ("month,cpi\n2023-01,1\n2023-13,2\n2023-03,3", "row 3: '2023-13'"),
        ("date,cpi\n2023-01-05,1\n,2\n2023-01-09,3", "row 3: an empty cell"),
        ("date,cpi\n01/02/2023,1\n01/03/2023,2", "day-first or month-first"),
        ("date,cpi\n2023-01-05,1\n2023-01-06,2p\n2023-01-09,3", "row 3: '2p' in column 'cpi' is not a number"),
        ("month,cpi\n2023-01,1\n2023-02,1,5,6\n2023-03,3", "row 3: .* has 4 cells"),
        ("date,title\n2023-01-05,Good news", "cannot read 1 of the texts"),
        ("month,cpi\n2023-01,1\n2023-01,2", "rows 2 and 3: two values of cpi for 2023-01-31"),
    ],
)
def test_refusals(text, message, tmp_path):
    with pytest.raises(DataError, match=message):
        read_factors([written(tmp_path, text)], {})


@pytest.mark.parametrize(
    ("file", "count", "name", "values", "last_value", "last_known"),
    [
        ("china_cpi_ppi_pmi_monthly.xlsx", 5, "中国:CPI:同比", 242, 1.3, "2026-04-01"),
        ("china_gdp_quarterly.xlsx", 1, "中国:GDP:不变价:同比", 132, 4.5, "2026-02-01"),
        ("china_lpr_tsf_monthly.xlsx", 4, "贷款市场报价利率(LPR):5年", 79, 3.5, "2026-04-01"),
        ("shibor_daily.csv", 8, "on", 1497, None, "2022-02-22"),
        ("us_frbsf_news_sentiment_daily.xlsx", 1, "News_Sentiment", 16234, 0.005859251, "2024-07-01"),
        ("guba_000573_post_sentiment.xlsx", 1, "guba_000573_post_sentiment", 8374, None, "2016-10-10 15:24:56"),
    ],
)
def test_real_files(file, count, name, values, last_value, last_known):
    factors = {factor.name: factor for factor in read_factors([real(f"factors/{file}")], {})}
    factor = factors[name]
    assert (len(factors), len(factor.values), known(factor)[-1]) == (count, values, last_known)
    assert last_value is None or factor.values[-1] == pytest.approx(last_value)
    assert factor.kind == ("posts" if "guba" in file else "series")


@pytest.mark.parametrize("columns", [("SECUCODE", "SECURITY_CODE"), ("S_INFO_WINDCODE",)])
def test_accounts_from_eastmoney_and_wind_describe_only_their_stock(columns):
    codes = dict(zip(columns, ("600519.SH", "600519"), strict=False))
    frame = pd.DataFrame({**codes, "ORG_CODE": 1, "NOTICE_DATE": ["2023-04-26", "2023-08-03"], "profit": [1.0, 2.0]})
    assert only(frame).symbols == ("600519.SH",)
