"""Write daily bars whose true next-day mean and volatility are known.

    python -m tests.support.simulate OUT.csv --signal NAME [--days 4000] [--seed 0]

OUT.truth.csv holds, for each date, the mean and the standard deviation of that day's log return
as they stood at the close before. With `none` no forecast can beat the last close. Otherwise a
forecast's recovery is 1 - mean((forecast - mean)^2) / mean(mean^2) over log returns: 1 is the
oracle and 0 is the last close.
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

# A rule maps past standardised returns and past volume scores to the next mean, in units of volatility.
Rule = Callable[[np.ndarray, np.ndarray], float]

RULES: dict[str, Rule] = {
    "none": lambda z, v: 0.0,
    "linear": lambda z, v: -0.22 * z[-1] + 0.16 * z[-4],
    # Moves go on after heavy volume and reverse after light volume.
    "gated": lambda z, v: 0.6 * np.tanh(z[-3:].sum() / 1.5) * np.tanh(1.5 * v[-1]),
    # A strong one-lag signal, which anything that learns must find.
    "strong": lambda z, v: 0.6 * z[-1],
    # A sharp fall bounces, and nothing else matters.
    "threshold": lambda z, v: 0.8 * (z[-1] < -1.2),
    # A month's move slowly comes undone.
    "slow-reversal": lambda z, v: -0.075 * z[-25:].sum(),
    # Prices rise after heavy volume two days before.
    "volume-lead": lambda z, v: 0.45 * np.tanh(v[-2]),
    # Moves go on in calm spells and reverse in wild ones.
    "regime": lambda z, v: 0.3 * z[-1] * (1 if np.abs(z[-10:]).mean() < 0.75 else -1),
    # Three moves in one direction are followed by one against it.
    "streak": lambda z, v: -0.6 * np.sign(z[-1]) * (abs(np.sign(z[-3:]).sum()) == 3),
    # A week's move comes undone only once it is large.
    "overshoot": lambda z, v: -0.6 * np.sign(z[-7:].sum()) * (abs(z[-7:].sum()) > 3),
    # The rules below were held back: no default was chosen with them in sight.
    # A week's move on heavy volume comes undone.
    "exhaustion": lambda z, v: -0.7 * np.tanh(z[-5:].sum() / 2) * (v[-5:].mean() > 0.4),
    # A close above all of the month's others goes on up, and one below them goes on down.
    "breakout": lambda z, v: 0.45 * (int((z[:-21:-1].cumsum() > 0).all()) - int((z[:-21:-1].cumsum() < 0).all())),
    # A move goes on only if it agrees with the one two days before.
    "echo": lambda z, v: 0.4 * z[-1] * (z[-1] * z[-3] > 0),
}
BURN_IN = 200


def simulate(rule: Rule, days: int, seed: int, market: float = 0) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the bars and their truth, with GJR-GARCH volatility and Student-t shocks.

    `market` is the share of the shocks' variance that is the same for all seeds of one hundred.
    """
    rng = np.random.default_rng(seed)
    n = days + BURN_IN
    common = np.random.default_rng([seed // 100, 1]).standard_t(7, n)
    shock = (np.sqrt(1 - market) * rng.standard_t(7, n) + np.sqrt(market) * common) * np.sqrt(5 / 7)
    z, volume, mean, sigma = np.zeros(n), np.zeros(n), np.zeros(n), np.full(n, 0.016)
    for t in range(30, n):
        last = sigma[t - 1] * shock[t - 1]
        sigma[t] = np.sqrt(5e-6 + (0.04 + 0.06 * (last < 0)) * last**2 + 0.91 * sigma[t - 1] ** 2)
        drift = rule(z[:t], volume[:t])
        mean[t], z[t] = drift * sigma[t], drift + shock[t]
        volume[t] = 0.7 * volume[t - 1] + 0.25 * (abs(shock[t]) - 0.76) + 0.68 * rng.normal()

    returns = z * sigma
    steps = np.linspace(0, 1, 41)[1:]
    walk = rng.normal(size=(n, steps.size)).cumsum(axis=1) / np.sqrt(steps.size)
    path = (walk - steps * walk[:, -1:]) * sigma[:, None] + steps * returns[:, None]
    price = 100 * np.exp((returns.cumsum() - returns)[:, None] + path)
    dates = pd.bdate_range(end="2024-12-31", periods=n, name="date")
    bars = pd.DataFrame(
        {
            "open": price[:, 0],
            "high": price.max(axis=1),
            "low": price.min(axis=1),
            "close": price[:, -1],
            "volume": np.round(2e6 * np.exp(0.4 * volume)),
        },
        index=dates,
    )
    truth = pd.DataFrame({"mean": mean, "sigma": sigma}, index=dates)
    return bars[BURN_IN:], truth[BURN_IN:]


def recovery(predictions: pd.DataFrame, truth: pd.DataFrame) -> float:
    """The share of the true mean that one model's next-day predictions found."""
    mean = truth["mean"].loc[pd.to_datetime(predictions["target_date"])].to_numpy()
    forecast = np.log(predictions["forecast"] / predictions["last_close"]).to_numpy()
    return float(1 - np.mean((forecast - mean) ** 2) / np.mean(mean**2))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.add_argument("--signal", choices=RULES, required=True)
    parser.add_argument("--days", type=int, default=4000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    bars, truth = simulate(RULES[args.signal], args.days, args.seed)
    bars.to_csv(args.out, float_format="%.8g")
    truth.to_csv(args.out.with_suffix(".truth.csv"), float_format="%.8g")


if __name__ == "__main__":
    main()
