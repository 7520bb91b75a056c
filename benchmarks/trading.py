"""CPU time of the backtest and the ranked portfolio, and how often the Sharpe interval holds the truth.

python -m benchmarks.trading
"""

import time

import numpy as np
import pandas as pd

from closecall.backtest.performance import measure_performance
from closecall.backtest.portfolio import backtest_portfolio
from closecall.backtest.settings import BacktestSettings, PortfolioSettings
from closecall.backtest.single_stock import backtest_stocks
from closecall.data.load import load_bars
from tests.support.simulate import RULES, simulate

STOCKS, DAYS, RUNS = 130, 900, 1000


def speed(rng: np.random.Generator) -> None:
    """Random forecasts trade on most days, which is the slow case."""
    stocks = [load_bars(simulate(RULES["none"], 2000, n)[0], symbol=f"600{n:03}.SH")[0] for n in range(STOCKS)]
    table = pd.concat(
        pd.DataFrame({"symbol": bars.symbol, "model": "random", "as_of": bars.frame.index[-DAYS:]}) for bars in stocks
    )
    noise = rng.normal(0, 0.01, len(table))
    table = table.assign(horizon=1, last_close=1.0, forecast=1 + noise, score=noise)
    started = time.process_time()
    backtest_stocks(table, stocks, BacktestSettings(), 0)
    between = time.process_time()
    backtest_portfolio(table, stocks, PortfolioSettings(), 0)
    print(f"backtest: {(between - started) / STOCKS:.3f} s a stock and model, {DAYS} days")
    print(f"top_k: {time.process_time() - between:.2f} s for {STOCKS} stocks")


def coverage(rng: np.random.Generator, days: int) -> None:
    """Fat-tailed returns with a daily Sharpe ratio of 0.05."""
    dates, truth, held = pd.date_range("2020-01-01", periods=days + 1).to_numpy(), 0.05 * np.sqrt(365.25), 0
    for seed in range(RUNS):
        equity = np.cumprod([1, *(1 + 0.01 * (0.05 + rng.standard_t(5, days) * np.sqrt(3 / 5)))])
        found = measure_performance(dates, equity, equity, 0, seed)
        held += found["sharpe_low"] < truth < found["sharpe_high"]
    print(f"{days} days: the 95% interval held the true ratio in {held / RUNS:.1%} of {RUNS} runs")


if __name__ == "__main__":
    speed(np.random.default_rng(1))
    for length in (60, 250, DAYS):
        coverage(np.random.default_rng(length), length)
