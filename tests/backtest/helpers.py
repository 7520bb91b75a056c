"""Small markets whose every price is written out."""

import numpy as np
import pandas as pd

from closecall.backtest.portfolio import backtest_portfolio
from closecall.backtest.settings import BacktestSettings, PortfolioSettings
from closecall.backtest.single_stock import backtest_stocks
from closecall.backtest.universe import list_universe
from closecall.data.bars import STANDARD_COLUMNS, Bars
from closecall.markets.instruments import Instrument, parse_instruments

UP, DOWN = 0.05, -0.05
RATES = ("commission", "minimum_commission", "stamp_duty_buy", "stamp_duty_sell", "levies", "slippage")
FREE = dict.fromkeys(RATES, 0)
# A file's first bar may be a listing day. In this year, the limit binds from the second.
MARCH_2019 = "2019-03-04"
COSTS = ["commission", "stamp_duty", "levies", "slippage"]


def stock(close, opens=None, symbol="600000.SH", dates="2024-03-04", frequency="daily", **columns):
    """Bars at the prices that traded. Without `opens`, the file has closes only."""
    index = pd.bdate_range(dates, periods=len(close)) if isinstance(dates, str) else pd.DatetimeIndex(dates)
    frame = pd.DataFrame({"close": close, "open": opens, "factor": 1.0} | columns, index.rename("date"), dtype=float)
    if "log_return" not in frame:
        frame["log_return"] = np.log(frame["close"] * frame["factor"]).diff()
    instrument = next(iter(parse_instruments(symbol)), Instrument(symbol))
    return Bars(instrument, frame.reindex(columns=STANDARD_COLUMNS), frequency, adjustment="unadjusted")


def wander(count, seed, volatility=0.02, **options):
    rng = np.random.default_rng(seed)
    close = 20 * np.exp(rng.normal(0, volatility, count).cumsum())
    return stock(close, close * np.exp(rng.normal(0, volatility / 2, count)), **options)


def forecasts(bars, moves, model="m", horizon=1):
    """A forecast move from each of the first closes. NaN leaves the row out."""
    close = bars.frame["close"].to_numpy()[: len(moves)]
    table = {"symbol": bars.symbol, "model": model, "as_of": bars.frame.index[: len(moves)], "horizon": horizon}
    return pd.DataFrame(table | {"last_close": close, "forecast": close * (1 + np.array(moves, float))}).dropna()


def trade(bars, moves, **settings):
    return backtest_stocks(forecasts(bars, moves), [bars], BacktestSettings(**settings), 0)


def score_table(stocks, scores):
    """`scores` has a list for each stock, one for each of its first bars. NaN leaves the row out."""
    tables = [
        pd.DataFrame({"symbol": bars.symbol, "model": "m", "as_of": bars.frame.index[: len(own)], "score": own})
        for bars, own in zip(stocks, scores, strict=True)
    ]
    return pd.concat(tables).dropna()


def hold(stocks, scores, holding=1, **settings):
    """Unless a test says otherwise, the rule is the plain one: hold the top, whatever it is."""
    settings = PortfolioSettings(**{"keep": 0, "avoid": False} | settings)
    universe = list_universe(stocks, settings, np.datetime64("1990-01-01"))
    return backtest_portfolio(
        scores if isinstance(scores, pd.DataFrame) else score_table(stocks, scores), universe, settings, holding, 0
    )


def line(result):
    return result.summary.iloc[0]


def deals(result):
    """Each trade as (day of the month, side, symbol)."""
    return [(each.date.day, each.side, each.symbol) for each in result.trades.itertuples()]


def cash_flow(trades):
    return trades["value"].where(~trades["side"].isin(["buy", "cover"]), -trades["value"]) - trades[COSTS].sum(axis=1)
