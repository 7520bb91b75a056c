"""The cost of one order: the market's tariff, with the user's own rates in place of its."""

from typing import NamedTuple

from closecall.backtest.settings import TradingSettings
from closecall.markets.fees import Tariff


class Costs(NamedTuple):
    commission: float
    stamp_duty: float
    levies: float
    slippage: float


def compute_costs(tariff: Tariff, settings: TradingSettings, value: float, shares: float, *, buying: bool) -> Costs:
    rate = tariff.commission.buy if settings.commission is None else settings.commission
    minimum = tariff.commission.minimum if settings.minimum_commission is None else settings.minimum_commission
    duty, levies = settings.stamp_duty_buy if buying else settings.stamp_duty_sell, settings.levies
    return Costs(
        max(rate * value, minimum),
        tariff.stamp_duty.on(value, shares, buying=buying) if duty is None else duty * value,
        sum(levy.on(value, shares, buying=buying) for levy in tariff.levies) if levies is None else levies * value,
        settings.slippage * value,
    )
