"""The settings of the backtest and of the ranked portfolio. Rates are fractions: 0.0003 is 0.03%."""

from typing import Annotated

from pydantic import AfterValidator, Field

from closecall.core.settings import Settings


def _fraction(rate: float) -> float:
    if rate > 0.02:
        raise ValueError("it should be a fraction of the order's value, at most 0.02. Write 0.03% as 0.0003")
    return rate


Rate = Annotated[float, Field(ge=0), AfterValidator(_fraction)]


class TradingSettings(Settings):
    """A setting left at None takes the market's own dated value."""

    capital: float = Field(1_000_000, ge=1, le=1e13, description="Cash at the start, in the stock's currency")
    risk_free: float = Field(0, ge=-0.05, le=0.5, description="Yearly rate that cash earns and Sharpe ratios subtract")
    commission: Rate | None = Field(None, description="The broker's share of each order")
    minimum_commission: float | None = Field(None, ge=0, description="The least that the broker charges for an order")
    stamp_duty_buy: Rate | None = Field(None, description="Stamp duty on purchases, on every date")
    stamp_duty_sell: Rate | None = Field(None, description="Stamp duty on sales, on every date")
    levies: Rate | None = Field(None, description="One rate for transfer, exchange and regulators' fees, on each side")
    slippage: Rate = Field(0.0005, description="How much worse than the quoted price each order fills")
    participation: float = Field(0.1, gt=0, le=1, description="The largest share of a day's volume that an order fills")
    lot: int | None = Field(None, ge=0, le=10**6, description="Shares in a board lot; 0 trades fractions")


class BacktestSettings(TradingSettings):
    horizon: int = Field(1, ge=1, le=250, description="Trade on the forecast for this many bars ahead")
    threshold: float | None = Field(
        None, ge=0, le=1, description="The forecast move that sets off an order; by default, half a round trip's cost"
    )
    long_only: bool = Field(True, description="On a forecast fall, hold cash; if false, sell short")
    borrow_rate: float = Field(0.08, ge=0, le=1, description="Yearly fee on the value of shares sold short")


class PortfolioSettings(TradingSettings):
    top: int | None = Field(None, ge=1, description="Stocks held; by default a tenth of a long list, at most 50")
    swaps: int | None = Field(
        None, ge=1, description="The most stocks sold on a date; by default `top` over the horizon"
    )
    keep: float | None = Field(
        None, ge=0, le=1, description="A holding stays while in this best share; by default 0.5, or 0 with `swaps`"
    )
    avoid: bool = Field(True, description="Pass over stocks that closed at a limit, or are ST, newly listed or thin")
    write_off_days: int = Field(365, ge=1, le=36_500, description="Days without a bar until a stock counts as delisted")
    recovery: float = Field(1, ge=0, le=1, description="The share of its last close that a delisted stock returns")
