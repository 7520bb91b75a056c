from dataclasses import dataclass
from typing import Any

from closecall.commands.common.options import inherit
from closecall.commands.forecast.spec import ForecastSpec


@dataclass(frozen=True, kw_only=True, eq=False)
class DemoSpec(ForecastSpec):
    """Forecast the S&P 500, from the bars of 1999 to 2018 that are already installed."""

    horizon: int | None = inherit(ForecastSpec, "horizon", default=5, help="How many bars ahead to forecast.")
    # The demo has its own prices, whatever a config names.
    data: Any = inherit(ForecastSpec, "data", fronts=("config",))
    symbol: str | None = inherit(ForecastSpec, "symbol", fronts=("config",))
    load: str | None = inherit(ForecastSpec, "load", fronts=())
