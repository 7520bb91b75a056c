"""Other vendors' names and shapes give the bars that a plain file gives."""

import gzip
import json

import numpy as np
import pandas as pd
import pytest

import closecall
from closecall.data.load import load_bars
from tests.data.helpers import PRICES, one, refusal, walk, written

BARS = walk(40)
PLAIN = BARS.drop(columns="amount")
# The date, open, high, low, close and volume, and the shares in a unit of volume.
NAMES = {
    "resset": ("日期_Date,开盘价_Oppr,最高价_Hipr,最低价_Lopr,收盘价_Clpr,成交量_Trdvol", 1),
    "bloomberg": ("Dates,PX_OPEN,PX_HIGH,PX_LOW,PX_LAST,PX_VOLUME", 1),
    "crsp": ("date,OPENPRC,ASKHI,BIDLO,PRC,VOL", 1),
    "tej": ("年月日,開盤價(元),最高價(元),最低價(元),收盤價(元),成交量(千股)", 1000),
    "tej api": ("mdate,open_d,high_d,low_d,close_d,volume", 1),
    "finmind": ("date,open,max,min,close,Trading_Volume", 1),
    "nse": ("Date,Open Price,High Price,Low Price,Close Price,Total Traded Quantity", 1),
    "japanese": ("日付,始値,高値,安値,終値,出来高", 1),
    "korean": ("날짜,시가,고가,저가,종가,거래량", 1),
    "vietnamese": ("Ngày,Giá mở cửa,Giá cao nhất,Giá thấp nhất,Giá đóng cửa,Khối lượng", 1),
}


def headed(header, frame=PLAIN):
    return header + "\n" + frame.to_csv(header=False)


def check(bars, expected=PLAIN):
    assert list(bars.frame.index) == list(expected.index)
    np.testing.assert_allclose(bars.frame[expected.columns], expected)
    assert bars.own_columns == []


@pytest.mark.parametrize("respell", [str, str.upper, str.lower])
@pytest.mark.parametrize("vendor", NAMES)
def test_names(vendor, respell, tmp_path):
    header, unit = NAMES[vendor]
    check(one(written(tmp_path, headed(respell(header), PLAIN.assign(volume=PLAIN["volume"] / unit)))))


def test_an_amount_in_lacs(tmp_path):
    header = "Date,Open,High,Low,Close,Total Trade Quantity,Turnover (Lacs)"
    check(one(written(tmp_path, headed(header, BARS.assign(amount=BARS["amount"] / 1e5)))), BARS)


def test_a_refusal_suggests_columns_that_then_work(tmp_path, cli):
    table = PLAIN[["high", "close", "volume", "low", "open"]]
    path = written(tmp_path, headed("date,alpha,beta,gamma,delta,omega", table))
    message = refusal(path)
    option = message.partition('--columns "')[2].partition('"')[0]
    named = dict(pair.split("=") for pair in option.split(","))
    assert named == {"close": "beta", "open": "omega", "high": "alpha", "low": "delta", "volume": "gamma"}
    assert "its columns are: date, alpha, beta" in message
    assert f"{PLAIN['close'].iloc[-1]:.2f}" in cli("inspect", path, "--columns", option).out
    check(closecall.inspect(path, columns=named).stocks[0])


def test_a_named_column_outranks_a_known_one_and_a_missing_one_is_refused(tmp_path):
    path = written(tmp_path, PLAIN.assign(settle=PLAIN["open"]).to_csv())
    [bars] = closecall.inspect(path, columns="close=settle").stocks
    np.testing.assert_allclose(bars.frame["close"], PLAIN["open"])
    with pytest.raises(closecall.CloseCallError, match="no column 'setle'"):
        closecall.inspect(path, columns="close=setle")


def test_an_unknown_high_low_or_volume_does_not_pass_for_the_users_own(tmp_path):
    table = PLAIN.assign(volume=PLAIN["volume"] * np.tile([1, 2], 20))
    result = closecall.inspect(written(tmp_path, headed("date,open,top,bottom,close,handed", table)))
    np.testing.assert_allclose(result.stocks[0].frame[PRICES], PLAIN[PRICES])
    assert '--columns "volume=handed"' in " ".join(result.summary().split())


def test_a_wide_table_has_a_stock_in_each_column(tmp_path):
    table = pd.DataFrame({"600998.SH": BARS["close"], "sz002999": walk(40, seed=1)["close"][5:]})
    stocks = {bars.symbol: bars for bars in load_bars(written(tmp_path, table.assign(Remarks="checked").to_csv()))}
    check(stocks["600998.SH"], BARS[["close"]])
    check(stocks["002999.SZ"], walk(40, seed=1)[["close"]][5:])


def test_names_joined_to_a_ticker_as_r_writes_them(tmp_path):
    header = "Index,EXMP.Open,EXMP.High,EXMP.Low,EXMP.Close,EXMP.Volume,EXMP.Adjusted"
    check(bars := one(written(tmp_path, headed(header, PLAIN.assign(adjusted=PLAIN["close"])))))
    assert (bars.symbol, bars.adjustment) == ("EXMP", "adjusted close")


@pytest.mark.parametrize("dates", ["iso", "epoch"])
@pytest.mark.parametrize("orient", ["columns", "index", "records", "split", "table"])
def test_json_from_pandas(orient, dates, tmp_path):
    table = PLAIN.reset_index()
    if dates == "epoch":
        table["date"] = table["date"].dt.as_unit("ms").astype("int64")
    check(one(written(tmp_path, table.to_json(orient=orient, date_format="iso"), "prices.json")))


def test_json_from_tushare_and_alpha_vantage(tmp_path):
    items = [[f"{day:%Y%m%d}", *row] for day, *row in PLAIN[::-1].itertuples()]
    tushare = {"code": 0, "data": {"fields": ["trade_date", *PRICES, "vol"], "items": items}}
    check(one(written(tmp_path, gzip.compress(json.dumps(tushare).encode()), "prices.json.gz")))
    names = [f"{number}. {name}" for number, name in enumerate(PLAIN.columns, 1)]
    days = {f"{day:%Y-%m-%d}": dict(zip(names, map(str, row), strict=True)) for day, *row in PLAIN.itertuples()}
    vantage = {"Meta Data": {"2. Symbol": "EXMP"}, "Time Series (Daily)": days}
    check(bars := one(written(tmp_path, json.dumps(vantage, indent=4), "reply.json")))
    assert bars.symbol == "EXMP"
    assert "rate limit" in refusal(written(tmp_path, '{"Note": "rate limit"}', "reply.json"))


def test_metatrader_and_binance_have_no_header(tmp_path):
    rows = [f"{day:%Y.%m.%d},00:00," + ",".join(map(str, row)) for day, *row in PLAIN.itertuples()]
    check(one(written(tmp_path, "\n".join(rows), "EURUSD1440.csv")))
    # Binance went from milliseconds to microseconds in 2025.
    stamps = BARS.index.as_unit("ms").asi8 * np.repeat([1, 1000], 20)
    rows = [
        ",".join(map(str, [stamp, *row[:5], stamp + 86_399_999, row[5], 7, 1, 1, 0]))
        for stamp, row in zip(stamps, BARS.to_numpy(), strict=True)
    ]
    check(bars := one(written(tmp_path, "\n".join(rows), "BTCUSDT-1d.csv")), BARS)
    assert bars.instrument.exchange is None


def test_a_row_may_leave_off_an_empty_last_cell(tmp_path):
    expected = PLAIN.assign(volume=PLAIN["volume"].mask(np.arange(40) % 7 == 3))
    check(one(written(tmp_path, expected.to_csv().replace(",\n", "\n"))), expected)


def test_qlibs_scaled_prices_become_the_traded_ones(tmp_path):
    scaled = (PLAIN[PRICES] * 0.0371).assign(volume=PLAIN["volume"] / 0.0371, factor=0.0371).astype(np.float32)
    bars = one(written(tmp_path, scaled.add_prefix("$").to_csv()))
    np.testing.assert_allclose(bars.frame[PLAIN.columns], PLAIN, rtol=1e-6)


def test_roc_years(tmp_path):
    table = PLAIN.set_axis([f"{day.year - 1911}/{day:%m/%d}" for day in PLAIN.index])
    check(one(written(tmp_path, headed("日期,開盤價,最高價,最低價,收盤價,成交股數", table))))


def test_a_last_row_given_twice_and_an_odd_lot_row(tmp_path):
    early = PLAIN[-1:].assign(volume=PLAIN["volume"].iloc[-1] - 5000)
    check(one(written(tmp_path, pd.concat([PLAIN[:-1], early, PLAIN[-1:]]).to_csv())))
    odd = PLAIN[9:10].assign(**dict.fromkeys(PRICES, PLAIN["open"].iloc[9]), volume=3)
    check(one(written(tmp_path, pd.concat([PLAIN[:10], odd, PLAIN[10:]]).to_csv())))
    rival = walk(40, seed=3).drop(columns="amount")[9:10]
    assert "2021-01-15" in refusal(written(tmp_path, pd.concat([PLAIN[:10], rival, PLAIN[10:]]).to_csv()))


def test_an_index_columns_codes_are_indices(tmp_path):
    text = PLAIN.assign(Indexcd="000003").to_csv()
    assert (one(written(tmp_path, text)).symbol, one(tmp_path).instrument.kind) == ("000003.SH", "index")
    assert one(written(tmp_path, text.replace("Indexcd", "Stkcd"))).symbol == "000003.SZ"


def test_a_coin_is_forecast_for_weekends_at_its_own_decimals(tmp_path):
    days = pd.date_range("2021-01-01", periods=296, name="date")  # To a Saturday.
    table = (walk(296)[PRICES] / 1000).round(5).set_axis(days)
    result = closecall.forecast(written(tmp_path, table.to_csv(), "DOGE.csv"), "naive")
    assert result.forecast["target_date"].tolist() == [pd.Timestamp("2021-10-24")]
    assert f"{table['close'].iloc[-1]:.5f}" in result.summary()


def test_a_name_picks_a_stock_and_a_code_without_a_file_points_to_fetch(tmp_path, monkeypatch):
    listed = [PLAIN.assign(code="600998.SH", name="甲乙股份"), PLAIN.assign(code="002999.SZ", name="丙丁科技")]
    assert one(written(tmp_path, pd.concat(listed).to_csv()), symbol="丙丁科技").symbol == "002999.SZ"
    monkeypatch.chdir(tmp_path)
    assert "closecall fetch 600519" in refusal("600519")


def test_an_encoding_that_is_not_read_is_named(tmp_path):
    text = headed("日期,開盤價,最高價,最低價,收盤價,成交股數")
    assert "encoding" in refusal(written(tmp_path, text.encode("big5")))
