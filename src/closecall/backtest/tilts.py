"""How much of a portfolio's lead is only a tilt to small, cheap or calm stocks."""

import numpy as np

from closecall.backtest.ledger import YEAR
from closecall.backtest.universe import Panel
from closecall.features.cross_section import average_rows, rank_rows

TILTS = ("tilt_small", "tilt_cheap", "tilt_calm")
# With fewer stocks, three traits would explain any day's returns.
_FEWEST_STOCKS = 20


def measure_tilts(panel: Panel, is_scored: np.ndarray, weights: np.ndarray) -> dict[str, float]:
    """Return the yearly lead that each tilt gave. `weights` are the portfolio's at each close.

    Each day's returns are regressed on the stocks' ranks in the three traits at the close before. A tilt gave its
    slope times the portfolio's mean rank.
    """
    closes = slice(len(weights) - 1)
    is_counted = is_scored[closes] & panel.trading[closes]
    if not (is_enough := is_counted.sum(axis=1) >= _FEWEST_STOCKS).any():
        return dict.fromkeys(TILTS, np.nan)
    traits = [
        np.where(is_counted, each[closes], np.nan) for each in (panel.size, panel.traits.price, panel.traits.volatility)
    ]
    ranks = np.nan_to_num(np.stack([*map(rank_rows, traits)], axis=1))
    returns = np.where(is_counted, panel.worth[1 : len(weights)] / panel.worth[closes] - 1, np.nan)
    excess = np.nan_to_num(returns - average_rows(returns))
    slopes = np.linalg.pinv((ranks @ ranks.mT).astype(float), rcond=1e-4) @ (ranks @ excess[..., None])
    earned = (slopes * (ranks @ weights[closes, :, None]))[is_enough, :, 0].sum(axis=0)
    years = (panel.dates[len(weights) - 1] - panel.dates[0]) / YEAR
    return {
        name: own / years if trait.any() else np.nan
        for name, own, trait in zip(TILTS, earned, ranks.swapaxes(0, 1), strict=True)
    }
