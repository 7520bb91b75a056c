"""The blend for a ranking. It starts from the pretrained network's score, and adds members as they earn it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from closecall.core.parallel import parallel_map
from closecall.data.bars import Bars
from closecall.features.cross_section import FEWEST_STOCKS
from closecall.features.dataset import Dataset
from closecall.forecasters.auto.evidence import DOUBTED, MOST_DOUBT, TRUSTED, estimate_weight
from closecall.forecasters.auto.members import REFITS, Candidate, earn_weights, predict_blend, run_holdout
from closecall.forecasters.auto.start import Start
from closecall.forecasters.learner import MANY_ROWS, Fit, Learner, State, is_too_short
from closecall.forecasters.pretrained.history import is_stock_of
from closecall.forecasters.pretrained.scores import read_scores
from closecall.forecasters.pretrained.vintages import Vintage

# Neighbouring dates share most of their label, so beyond this many rows the quick members skip some.
_ENOUGH_ROWS = 50_000
# Beside the network, members must raise the return of the best fifth by so many standard errors.
_PROOF, _BEST = 2.5, 0.8
_LEAST_TRUST = 0.25


def can_learn_ranking(data: Dataset) -> bool:
    return (
        len(data.origins) > 0
        and pd.Series(data.dates[data.origins]).value_counts().max() >= FEWEST_STOCKS
        and not is_too_short(data)
    )


def are_at_home(vintages: Sequence[Vintage], stocks: Sequence[Bars]) -> bool:
    """Whether most of the stocks are of a market that the network learnt from."""
    markets = vintages[-1].metadata.trusted_markets if vintages and stocks[0].frequency == "daily" else ()
    return 2 * sum(is_stock_of(bars.instrument, markets) for bars in stocks) >= len(stocks)


def read_held_scores(vintages: Sequence[Vintage], data: Dataset) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows that the members may be judged on, and the network's scores there."""
    if not can_learn_ranking(data):
        return np.zeros(0, int), np.zeros(0)
    rows = data.split(data.labelled, REFITS[0] if len(data.labelled) < MANY_ROWS else REFITS[-1])[1]
    return rows, np.nan_to_num(read_scores(data, rows, vintages))


def _thin(data: Dataset) -> Dataset:
    step = np.clip(len(data.labelled) // _ENOUGH_ROWS, 1, data.holding)
    # At random, since every fifth date would always be the same weekday.
    days = pd.factorize(data.dates, sort=True)[0]
    is_kept = np.random.default_rng(0).integers(step, size=days.max() + 1) == 0
    return replace(data, volatility=np.where(is_kept[days], data.volatility, np.nan))


def _pays_more(blend: np.ndarray, alone: np.ndarray, data: Dataset, rows: np.ndarray) -> bool:
    """A smaller squared error mostly comes from the worst stocks, from which a holder earns nothing."""
    places = pd.DataFrame(np.hstack([blend[rows], alone[rows]])).groupby(data.dates[rows]).rank(pct=True).to_numpy()
    changes = np.subtract(*(places > _BEST).T, dtype=float) * data.future[rows, 0]
    gains = np.bincount(data.number_periods(rows), changes)
    return bool(gains.sum() > _PROOF * np.sqrt(np.sum((gains - gains.mean()) ** 2)))


def fit_ranking(
    make_members: Callable[..., dict[str, Learner[Any]]], vintages: Sequence[Vintage], data: Dataset, seed: int
) -> Fit:
    """With too few stocks or dates to learn from, the network ranks alone."""

    def pack(members: list[State], weight: float) -> State:
        return {"members": members} | Start(vintages, np.full(2, weight), np.zeros(2)).to_state()

    if vintages and not can_learn_ranking(data):
        return Fit.without_training(pack([], 1.0), 1)
    blend, weight = np.zeros((len(data), 1)), 0.0
    is_home = are_at_home(vintages, [data.sources[stock].bars for stock in np.unique(data.stock)])
    if vintages:
        (rows, scores), prior = read_held_scores(vintages, data), TRUSTED if is_home else DOUBTED
        weight = estimate_weight(scores, data.future[rows, 0], data.number_periods(rows), MOST_DOUBT, prior)
        weight = weight if scores.any() else float(is_home)
        blend[rows, 0] = weight * scores
    is_led = weight >= _LEAST_TRUST
    # The LSTM would take most of the run, to learn from a few stocks what the network learnt from thousands.
    learners = make_members(is_light=is_led, has_lstm=not is_led)
    if is_led:
        thinned = _thin(data)
        candidates = [Candidate(name, learner, thinned) for name, learner in learners.items()]
    else:
        # Ranking has many weak effects. A useless member costs little, and an average of unlike ones gains most.
        candidates = [Candidate(name, learner, data, most_doubt=1) for name, learner in learners.items()]
    holdouts = parallel_map(partial(run_holdout, seed), candidates[::-1])[::-1]
    alone = blend.copy()
    earned = [each for each in earn_weights(holdouts, blend) if each[1].any()]
    if is_led and not _pays_more(blend, alone, data, holdouts[0].rows):
        earned = []
    members = parallel_map(lambda each: each[0].to_member(each[1]), earned)
    history = [epoch for holdout in holdouts for epoch in holdout.history]
    return replace(Fit.without_training(pack(members, weight), 1), history=history)


def predict_ranking(state: State, data: Dataset, rows: np.ndarray) -> np.ndarray:
    start = Start.from_state(state)
    weight = start.mean_weights[0]
    scores = weight * np.nan_to_num(read_scores(data, rows, start.vintages))[:, None] if weight else 0
    return predict_blend(state["members"], data, rows, scores)
