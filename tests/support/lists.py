"""Forecasts for a simulated list of stocks that move together."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter


def forecasts(seed, stocks=20, dates=250, horizons=(1,), signal=0.05, boldness=2):
    """A predictions table of stocks whose returns, and whose true means, have a correlation of 0.5.

    The model forecasts `boldness` times the true mean. At 2, its expected squared error equals the last close's.
    """
    rng, longest = np.random.default_rng(seed), max(horizons)

    def together():
        return (rng.standard_t(5, (dates + longest, 1)) + rng.standard_t(5, (dates + longest, stocks))) * 0.3**0.5

    volatility = rng.uniform(0.01, 0.03, stocks)
    means, noise = signal * lfilter([0.6], [1, -0.8], together(), axis=0), together()
    days, tables = pd.bdate_range("2020-01-01", periods=dates + longest).to_numpy(), []
    for horizon in horizons:
        mean = means[:dates] * volatility * horizon**0.5
        outcome = mean + sum(noise[step : step + dates] for step in range(horizon)) * volatility
        spread = np.tile(volatility * horizon**0.5, dates)
        shared = {"symbol": np.tile([f"S{index}" for index in range(stocks)], dates), "horizon": horizon}
        shared |= {"as_of": days[:dates].repeat(stocks), "target_date": days[horizon : horizon + dates].repeat(stocks)}
        shared |= {"last_close": 1.0, "actual": np.exp(outcome.ravel())}
        shared |= {name: np.exp(z * spread) for name, z in (("q025", -2), ("q10", -1.2), ("q90", 1.2), ("q975", 2))}
        for model, forecast in (("model", np.exp(boldness * mean.ravel())), ("naive", 1.0)):
            tables.append(pd.DataFrame(shared | {"model": model, "forecast": forecast}))
    return pd.concat(tables, ignore_index=True)
