import numpy as np
import pytest

from closecall.backtest.costs import compute_costs
from closecall.backtest.settings import BacktestSettings, PortfolioSettings
from closecall.core.errors import SettingError
from closecall.markets.fees import get_tariff
from closecall.markets.instruments import Instrument, parse_instruments
from closecall.markets.lots import get_lot, is_t_plus_one


def instrument(symbol):
    return next(iter(parse_instruments(symbol)), Instrument(symbol))


def cost(symbol, day, side, value, shares, **rates):
    settings = BacktestSettings(**{"slippage": 0} | rates)
    return sum(compute_costs(get_tariff(instrument(symbol), day), settings, value, shares, buying=side == "buy"))


@pytest.mark.parametrize(
    ("symbol", "day", "side", "value", "shares", "expected"),
    [
        ("600000.SH", "2023-08-28", "sell", 100_000, 10_000, 25 + 50 + 1),
        ("600000.SH", "2023-08-25", "sell", 100_000, 10_000, 25 + 100 + 1),
        ("600000.SH", "2023-08-25", "buy", 100_000, 10_000, 25 + 1),
        ("600000.SH", "2023-08-28", "buy", 1_000, 100, 5 + 0.01),
        ("000002.SZ", "2022-04-28", "buy", 100_000, 10_000, 25 + 2),
        ("000002.SZ", "2008-09-18", "buy", 100_000, 10_000, 25 + 100 + 2.55),
        ("000002.SZ", "2008-09-19", "buy", 100_000, 10_000, 25 + 2.55),
        ("000002.SZ", "1991-01-29", "buy", 100_000, 10_000, 25 + 300 + 2.55),
        ("600000.SH", "2007-05-30", "buy", 100_000, 10_000, 25 + 300 + 5),
        ("600000.SH", "2012-06-01", "buy", 100_000, 10_000, 25 + 3.75),
        ("510300.SH", "2023-08-28", "sell", 100_000, 10_000, 25),
        # Commission, stamp duty rounded up, SFC, AFRC, trading fee, settlement fee.
        ("00700.HK", "2025-06-30", "buy", 50_100, 100, 15.03 + 51 + 1.3527 + 0.07515 + 2.83065 + 2.1042),
        ("00700.HK", "2021-08-02", "sell", 50_000, 100, 15 + 65 + 1.35 + 0 + 3 + 2),
        ("00700.HK", "2023-11-17", "buy", 10_000_000, 100, 3000 + 10_000 + 270 + 15 + 565 + 100),
        ("AAPL", "2026-05-04", "buy", 1_000_000, 5_000, 0),
        ("AAPL", "2026-05-04", "sell", 1_000_000, 5_000, 20.6 + 0.975),
        ("AAPL", "2026-05-04", "sell", 1_000_000, 500_000, 20.6 + 9.79),
        ("AAPL", "2026-11-02", "sell", 1_000_000, 5_000, 20.6),
        ("000300.SH", "2024-01-02", "sell", 100_000, 25, 30),
        ("my prices", "2024-01-02", "sell", 100_000, 25, 100),
    ],
)
def test_an_order_costs_what_the_tables_of_its_date_say(symbol, day, side, value, shares, expected):
    assert cost(symbol, day, side, value, shares) == pytest.approx(expected)


def test_each_rate_can_be_replaced_alone():
    def selling(**rates):
        return cost("600000.SH", "2023-08-28", "sell", 100_000, 10_000, **rates)

    assert selling(commission=0) == pytest.approx(5 + 50 + 1)
    assert selling(minimum_commission=40) == pytest.approx(40 + 50 + 1)
    assert selling(stamp_duty_sell=0) == pytest.approx(25 + 1)
    assert selling(stamp_duty_buy=0.01) == pytest.approx(76)
    assert selling(levies=0.0001) == pytest.approx(25 + 50 + 10)
    assert selling(slippage=0.001) == pytest.approx(176)


@pytest.mark.parametrize(
    ("symbol", "affordable", "bought"),
    [
        ("600000.SH", 399.9, 300),
        ("300750.SZ", 99, 0),
        ("688981.SH", 199, 0),
        ("688981.SH", 201.7, 201),
        ("920163.BJ", 101.2, 101),
        ("113050.SH", 29, 20),
        ("AAPL", 0.3 / 0.1, 3),
    ],
)
def test_lots(symbol, affordable, bought):
    assert get_lot(instrument(symbol)).within(affordable) == bought


def test_t_plus_one_binds_the_mainland_from_1995():
    days = np.array(["1994-12-30", "1995-01-03"], "datetime64[D]")
    assert is_t_plus_one(instrument("600000.SH"), days).tolist() == [False, True]
    assert not any(is_t_plus_one(instrument(symbol), days).any() for symbol in ("00700.HK", "AAPL", "113050.SH"))


def test_a_rate_typed_in_percent_is_refused_with_the_remedy():
    with pytest.raises(SettingError, match=r"commission = '0.025'.*Write 0.03% as 0.0003"):
        BacktestSettings.parse({"commission": "0.025"}, "backtest setting")


def test_settings_read_text_and_describe_themselves():
    assert BacktestSettings.parse({"capital": "5e5", "long_only": "false"}, "x") == BacktestSettings(
        capital=500_000, long_only=False
    )
    assert all(
        each.description for kind in (BacktestSettings, PortfolioSettings) for each in kind.model_fields.values()
    )
