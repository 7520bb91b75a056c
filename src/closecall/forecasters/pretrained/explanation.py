"""What moves the network's forecast: how it changes when a group of inputs is given the stock's usual values."""

import re
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from closecall.forecasters.pretrained.history import History
from closecall.forecasters.pretrained.inputs import REACH
from closecall.forecasters.pretrained.network import forward_ensemble, forward_score
from closecall.forecasters.pretrained.readings import read_inputs
from closecall.forecasters.pretrained.vintages import Vintage, choose_vintages

# An input is in the first group that its name fits. The others, such as the market, are the same every day.
_GROUPS = {
    "move": r"return_lag0|return_size|move|share_of_limit",
    "limit": r".*limit.*|sealed.*|one_price.*",
    "volume": r".*volume.*|turnover.*|amount.*",
    "swings": r"volatility|.*variance.*|range.*|best.*|worst.*",
    "gap": r"gap.*",
    "position": r"(high|low)_lag0|close.*|shadow.*|vwap.*",
    "week": r"return_lag.*|(high|low)_lag.*|(below|above|momentum|body).*_(5|10)",
    "trend": r"(below|above|momentum|direction|body_20).*",
    "calendar": r".*day|pause.*",
}
CAUSES = tuple(_GROUPS)
USUAL_BARS = 250
_Q10, _Q90 = 1, 5


class Effects(NamedTuple):
    """What each of the CAUSES adds one bar ahead, at one close."""

    mean: np.ndarray  # a log return
    width: np.ndarray  # to the logarithm of the 80% range
    score: float
    vintage: Vintage


@cache
def _mark_groups(names: tuple[str, ...]) -> np.ndarray:
    """Return (CAUSES, inputs)."""
    fits = [next((cause for cause, rule in _GROUPS.items() if re.fullmatch(rule, name)), "") for name in names]
    return np.array(
        [
            [fit == cause and not name.startswith("has_") for fit, name in zip(fits, names, strict=True)]
            for cause in CAUSES
        ]
    )


def explain_stock(history: History, vintages: Sequence[Vintage]) -> list[Effects | None]:
    """Return the effects at the last close and at the one before, or None where the network cannot forecast."""
    inputs, found = read_inputs(history[-REACH - 2 :], vintages), list[Effects | None]()
    usual, limit = np.median(inputs.values[-USUAL_BARS:], axis=0), CAUSES.index("limit")
    for row, index in zip((-1, -2), choose_vintages(vintages, history.dates[[-1, -2]]), strict=True):
        if index < 0 or not np.isfinite(unit := inputs.volatility[row]):
            found.append(None)
            continue
        values, groups = inputs.values[row].astype(float), _mark_groups(inputs.names).copy()
        # A close at the limit is also a large move that ended at its extreme. Those cannot be taken away apart.
        if any(values[inputs.names.index(f"limit_{side}_streak")] for side in ("up", "down")):
            parts = [CAUSES.index("move"), CAUSES.index("position")]
            groups[limit], groups[parts] = groups[[limit, *parts]].any(axis=0), False
        members = vintages[index].members
        outputs = forward_ensemble(members, np.vstack([values, np.where(groups, usual, values)]))
        widths = np.log((outputs.quantiles[:, _Q90] - outputs.quantiles[:, _Q10]).clip(1e-3))
        width = widths[0] - widths[1:]
        # Its outputs are in trailing volatilities, so those widen the range too.
        width[CAUSES.index("swings")] += np.log(unit / np.nanmedian(inputs.volatility[-USUAL_BARS:]))
        mean, score = unit * (outputs.steps[0, 0] - outputs.steps[1:, 0]), forward_score(members, values[None])[0]
        found.append(Effects(mean, width, float(score), vintages[index]))
    return found
