"""The simulated files that are timed."""

import numpy as np

from tests.support.simulate import RULES, simulate

# Defaults were chosen on seeds below 100.
FIRST_SEED = 200
DAYS = 4000


def seeds(args):
    return range(FIRST_SEED, FIRST_SEED + args.seeds)


def write_stock(path, seed=FIRST_SEED, days=DAYS, useless=0, market=0.0):
    """Write `gated` bars, with so many `useless` columns of noise, and return their truth."""
    bars, truth = simulate(RULES["gated"], days, seed, market)
    noise = np.random.default_rng(seed).normal(size=(useless, days))
    bars.assign(**{f"noise{index}": each for index, each in enumerate(noise)}).to_csv(path, float_format="%.8g")
    return truth


def write_list(folder, stocks, days=DAYS):
    """A folder of stocks that move together about as much as large A-shares do."""
    folder.mkdir()
    for index in range(stocks):
        write_stock(folder / f"{600000 + index}.SH.csv", FIRST_SEED + index, days, market=0.45)
    return folder
