"""What an order costs, by market and date. docs/reference/backtest.md says how sure each rate is."""

import math
from dataclasses import dataclass
from functools import lru_cache

from closecall.markets.instruments import Instrument, Market, get_market, is_b_share, is_hong_kong_fund


@dataclass(frozen=True)
class Charge:
    """`buy` and `sell` are shares of the order's value, or money a share. A side with no rate pays nothing."""

    buy: float
    sell: float
    per_share: bool = False
    fixed: float = 0.0
    minimum: float = 0.0
    maximum: float = math.inf
    rounded_up: bool = False

    def on(self, value: float, shares: float, *, buying: bool) -> float:
        rate = self.buy if buying else self.sell
        amount = rate * (shares if self.per_share else value) + self.fixed
        if self.rounded_up:
            amount = math.ceil(round(amount, 6))
        return min(max(amount, self.minimum), self.maximum)


@dataclass(frozen=True)
class Tariff:
    """The charges in force on one day."""

    commission: Charge
    stamp_duty: Charge
    levies: tuple[Charge, ...]


# Each charge by the day it took effect. The first of a table also stands for all earlier days.
Dated = dict[str, Charge]
_FREE = Charge(0, 0)


def _charge_both(rate: float) -> Charge:
    return Charge(rate, rate)


_MAINLAND_STAMP_DUTY: Dated = {
    "1991-10-01": _charge_both(0.003),
    "1997-05-12": _charge_both(0.005),
    "1998-06-12": _charge_both(0.004),
    "2001-11-16": _charge_both(0.002),
    "2005-01-24": _charge_both(0.001),
    "2007-05-30": _charge_both(0.003),
    "2008-04-24": _charge_both(0.001),
    "2008-09-19": Charge(0, 0.001),
    "2023-08-28": Charge(0, 0.0005),
}
_TRANSFER_FEE: Dated = {"2015-08-01": _charge_both(0.00002), "2022-04-29": _charge_both(0.00001)}
# Shanghai charged on par value, which is about one yuan a share.
_SHANGHAI_TRANSFER_FEE: Dated = {
    "1990-12-19": Charge(0.0005, 0.0005, per_share=True),
    "2012-06-01": Charge(0.000375, 0.000375, per_share=True),
    **_TRANSFER_FEE,
}
_SHENZHEN_TRANSFER_FEE: Dated = {"1990-12-01": _charge_both(0.0000255), **_TRANSFER_FEE}
# B-shares pay a settlement fee in place of the transfer fee, in their own currency.
_B_SHARE_SETTLEMENT_FEES = {"SH": _charge_both(0.0005), "SZ": Charge(0.0005, 0.0005, maximum=500)}
_SHANGHAI_B_COMMISSION = Charge(0.00025, 0.00025, minimum=1)

_HONG_KONG_STAMP_DUTY: Dated = {
    since: Charge(rate, rate, rounded_up=True)
    for since, rate in (("2001-09-01", 0.001), ("2021-08-01", 0.0013), ("2023-11-17", 0.001))
}
_SFC_LEVY: Dated = {"2014-11-01": _charge_both(0.000027)}
_AFRC_LEVY: Dated = {"2001-09-01": _FREE, "2022-01-01": _charge_both(0.0000015)}
_HKEX_TRADING_FEE: Dated = {
    "2001-09-01": Charge(0.00005, 0.00005, fixed=0.5),
    "2023-01-01": _charge_both(0.0000565),
}
_HKSCC_SETTLEMENT_FEE: Dated = {
    "2001-09-01": Charge(0.00002, 0.00002, minimum=2, maximum=100),
    "2025-06-30": _charge_both(0.000042),
}

_SEC_FEE: Dated = {
    since: Charge(0, per_million / 1e6)
    for since, per_million in (
        ("2019-04-16", 20.70),
        ("2020-02-18", 22.10),
        ("2021-02-25", 5.10),
        ("2022-05-14", 22.90),
        ("2023-02-27", 8.00),
        ("2024-05-22", 27.80),
        ("2025-05-14", 0),
        ("2026-04-04", 20.60),
    )
}
_FINRA_2026 = Charge(0, 0.000195, per_share=True, maximum=9.79)
_FINRA_FEE: Dated = {"2026-01-01": _FINRA_2026, "2026-10-01": _FREE, "2027-01-01": _FINRA_2026}

# Commissions are negotiated, so these are assumptions. Where the market is not known, one stands for every charge.
_COMMISSIONS: dict[Market, Charge] = {
    "mainland": Charge(0.00025, 0.00025, minimum=5),
    "hong_kong": Charge(0.0003, 0.0003, minimum=3),
    "united_states": _FREE,
    "index": _charge_both(0.0003),
    "unknown": _charge_both(0.001),
}


def _get_in_force(table: Dated, day: str) -> Charge:
    return table[max((since for since in table if since <= day), default=min(table))]


@lru_cache(maxsize=4096)
def get_tariff(instrument: Instrument, day: str) -> Tariff:
    market = get_market(instrument)
    stamp_duty = _FREE
    levies: list[Dated] = []
    if is_b_share(instrument):
        commission = _SHANGHAI_B_COMMISSION if instrument.exchange == "SH" else _COMMISSIONS[market]
        settlement = _B_SHARE_SETTLEMENT_FEES[str(instrument.exchange)]
        return Tariff(commission, _get_in_force(_MAINLAND_STAMP_DUTY, day), (settlement,))
    if market == "mainland" and instrument.kind not in ("fund", "bond"):
        stamp_duty = _get_in_force(_MAINLAND_STAMP_DUTY, day)
        levies = [_SHANGHAI_TRANSFER_FEE if instrument.exchange == "SH" else _SHENZHEN_TRANSFER_FEE]
    elif market == "hong_kong":
        stamp_duty = _FREE if is_hong_kong_fund(instrument) else _get_in_force(_HONG_KONG_STAMP_DUTY, day)
        levies = [_SFC_LEVY, _AFRC_LEVY, _HKEX_TRADING_FEE, _HKSCC_SETTLEMENT_FEE]
    elif market == "united_states":
        levies = [_SEC_FEE, _FINRA_FEE]
    return Tariff(_COMMISSIONS[market], stamp_duty, tuple(_get_in_force(table, day) for table in levies))
