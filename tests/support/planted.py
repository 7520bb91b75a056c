"""Bars with columns that are known to help, among useless ones."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from tests.support.simulate import RULES, simulate

USEFUL = ("slope", "weak_slope", "bowl", "step", "late", "pair_a", "pair_b")


def planted(days: int, seed: int, noise: int = 33) -> pd.DataFrame:
    """Bars with the USEFUL columns, which move the next return, and with noise of four kinds."""
    rng = np.random.default_rng([seed, 1])
    x = pd.DataFrame(rng.normal(size=(days, len(USEFUL))), columns=USEFUL)
    # In volatilities. Each effect explains about 2% of the return's variance, and the weak one 0.6%.
    drift = 0.15 * x["slope"] + 0.08 * x["weak_slope"] + 0.11 * (x["bowl"] ** 2 - 1) + 0.45 * (x["step"] > 1.2)
    drift += 0.15 * x["late"].shift(2, fill_value=0) + 0.15 * x["pair_a"] * x["pair_b"] - 0.05
    bars, truth = simulate(RULES["none"], days, seed)
    lift = np.exp((drift.shift(fill_value=0).to_numpy() * truth["sigma"]).cumsum())
    bars = bars.assign(**{name: bars[name] * lift for name in ("open", "high", "low", "close")})
    kinds = (
        lambda draws: draws,
        lambda draws: lfilter([1], [1, -0.95], draws),
        np.cumsum,
        lambda draws: np.exp(2 * draws),
    )
    useless = {f"noise{index}": kinds[index % len(kinds)](rng.normal(size=days)) for index in range(noise)}
    return bars.assign(**{name: x[name].to_numpy() for name in USEFUL}, **useless)
