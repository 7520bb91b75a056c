import numpy as np
import pytest

from closecall.markets.instruments import Instrument, parse_instruments
from closecall.markets.limits import get_price_limits


@pytest.mark.parametrize(
    ("symbol", "spellings"),
    [
        ("600519.SH", "600519 sh600519 sh.600519 600519.SS 600519.XSHG SH#600519 SHSE.600519"),
        ("000001.SZ", "sz000001 000001.XSHE 000001.sz"),
        ("000001.SH", "sh000001 000001.SS 999999"),
        ("000300.SH", "000300"),
        ("920163.BJ", "920163 bj920163"),
        ("900901.SH", "900901"),
        ("00700.HK", "00700 0700.HK 700.hk HK.00700 31#00700"),
        ("AAPL", "AAPL aapl.us 105.AAPL AAPL.O NASDAQ:AAPL"),
        ("BRK-B", "BRK-B BRK.B"),
    ],
)
def test_vendors_spellings_have_one_canonical_symbol(symbol, spellings):
    assert {tuple(parse_instruments(spelling)) for spelling in spellings.split()} == {tuple(parse_instruments(symbol))}
    assert [instrument.symbol for instrument in parse_instruments(symbol)] == [symbol]


def test_shared_digits_have_two_readings_and_other_words_none():
    assert [(found.symbol, found.kind) for found in parse_instruments("000905")] == [
        ("000905.SH", "index"),
        ("000905.SZ", "stock"),
    ]
    assert [parse_instruments(text) for text in ("", "gated", "BTC-USD", "7203.T", "202401")] == [[]] * 5


@pytest.mark.parametrize(
    ("symbol", "day", "normal", "special"),
    [
        ("600000", "1996-12-13", np.nan, np.nan),
        ("600000", "1996-12-16", 0.1, 0.1),
        ("600000", "2026-07-03", 0.1, 0.05),
        ("600000", "2026-07-06", 0.1, 0.1),
        ("300750", "2020-08-21", 0.1, 0.05),
        ("300750", "2020-08-24", 0.2, 0.2),
        ("688001", "2022-01-04", 0.2, 0.2),
        ("920163", "2025-11-03", 0.3, 0.3),
        ("399001", "2022-01-04", np.nan, np.nan),
        ("00700", "2022-01-04", np.nan, np.nan),
    ],
)
def test_limits_by_board_and_date(symbol, day, normal, special):
    dates = np.datetime64(day) + np.arange(-9, 1)
    found = [get_price_limits(parse_instruments(symbol)[0], dates, np.full(10, is_st))[-1] for is_st in (0, 1)]
    np.testing.assert_equal(found, [normal, special])


def test_new_listings_and_unknown_markets_have_no_limit():
    dates = np.datetime64("2022-01-03") + np.arange(7)
    np.testing.assert_equal(get_price_limits(parse_instruments("688001")[0], dates), [np.nan] * 5 + [0.2] * 2)
    assert np.isnan(get_price_limits(Instrument("x"), dates)).all()
