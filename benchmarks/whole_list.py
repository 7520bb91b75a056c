"""How often the whole list's test says `better` of a model that is exactly as good as the last close.

python -m benchmarks.whole_list [--lists 400]
"""

import argparse

import numpy as np
import pandas as pd
from scipy import stats
from scipy.signal import lfilter

from benchmarks.running import print_table
from closecall.evaluation.metrics import BETTER, squared_error_gain
from closecall.evaluation.significance import LEVEL, diebold_mariano
from closecall.evaluation.whole_list import LOOKS, by_date, fewest_dates, score_list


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


def one_look(table):
    own = table[table["model"] == "model"]
    p_values = [
        stats.ttest_1samp(squared_error_gain(part), 0, alternative="greater").pvalue
        for _, part in own.groupby("horizon")
    ]
    return (score_list(table)["verdict"] == BETTER).any(), min(p_values) * len(p_values) < LEVEL


def each_evening(table):
    gain = by_date(table).loc["model", "gain"].to_numpy()
    lowest = min(diebold_mariano(gain[:count], 1)[0] for count in range(fewest_dates(1), len(gain) + 1))
    return lowest * LOOKS < LEVEL, lowest < LEVEL


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lists", type=int, default=400)
    seeds, rows = range(1000, 1000 + parser.parse_args().lists), []
    for name, judge, dates, horizons in (
        ("600 dates, horizon 1", one_look, 600, (1,)),
        ("250 dates, horizons 1 to 5", one_look, 250, (1, 2, 3, 4, 5)),
        ("60 dates, horizons 1 to 5", one_look, 60, (1, 2, 3, 4, 5)),
        ("Each evening for 250 dates, horizon 1", each_evening, 250, (1,)),
    ):
        rates = np.mean([judge(forecasts(seed, 50, dates, horizons)) for seed in seeds], axis=0)
        rows.append([name, *(f"{rate:.1%}" for rate in rates)])
    print_table(["Record", "False `better`", "Without the allowance"], rows)


if __name__ == "__main__":
    main()
