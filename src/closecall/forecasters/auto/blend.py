"""The blend. To the pretrained network, it adds each member in turn as far as held-out rows justify."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from pydantic import Field

from closecall.core.parallel import has_cluster, parallel_map
from closecall.core.settings import Settings
from closecall.features.dataset import Dataset
from closecall.forecasters.auto.common_move import remove_market
from closecall.forecasters.auto.members import (
    NETWORK,
    REFITS,
    SPARSE,
    Candidate,
    Holdout,
    earn_weights,
    make_member_learner,
    move_toward,
    predict_blend,
    run_holdout,
)
from closecall.forecasters.auto.per_stock import fit_stock_members
from closecall.forecasters.auto.ranges import find_recalled_rows, fit_ranges, predict_error_quantiles
from closecall.forecasters.auto.ranking import fit_ranking, predict_ranking, read_held_scores
from closecall.forecasters.auto.sparse import Sparse, SparseSettings
from closecall.forecasters.auto.start import AWAY, Start, fit_start, mark_home, remove_start, select_vintages
from closecall.forecasters.learner import (
    MANY_ROWS,
    NORMAL,
    VALIDATION_SHARE,
    Fit,
    Learner,
    Prediction,
    State,
    is_too_short,
    thin_rows,
)
from closecall.forecasters.pretrained.model import Market, MarketSettings
from closecall.forecasters.pretrained.panel import read_rows
from closecall.forecasters.pretrained.weights_setting import SHIPPED, WeightsSetting, identify_weights, load_weights
from closecall.forecasters.registry import AUTO, register_learner
from closecall.forecasters.tabular.design import to_returns

_SPARSE = Sparse(SparseSettings(window=10))
# A pattern in the whole market's moves often ends with the bull or bear run that showed it, so it needs more proof.
_MARKET_DOUBT = 0.01
# Like the network, the members claim no drift further ahead than this.
_LEARNT_STEPS = 20
# Many rows can prove a gain too small to matter, and starting a network costs each later forecast most of a second.
_WORTH_STARTING = 0.001
# On many rows these do about as well as the members' own defaults, in half the time or less.
_LIGHTER: dict[str, dict[str, Any]] = {
    "lightgbm": {"trees": 80, "leaves": 12, "column_share": 0.6, "learning_rate": 0.15},
    NETWORK: {"shared_steps": 48, "batch_size": 1024, "epochs": 7, "patience": 2},
}


class AutoSettings(Settings):
    seeds: int = Field(3, ge=0, le=100, description="LSTMs averaged, where the trees call for them; 0 for none")
    units: int = Field(16, ge=1, le=2048, description="of the LSTM")
    weights: WeightsSetting = Field(SHIPPED, description="of the pretrained network: as for market, or none")


@register_learner(AUTO, AutoSettings)
class Auto(Learner[AutoSettings]):
    """The pretrained network, with sparse effects, ridge, boosted trees and LSTMs added as their record bears out."""

    space = {"units": (8, 16, 32), "seeds": (0, 3, 6)}

    def _make_members(self, data: Dataset, *, is_light: bool, has_lstm: bool = True) -> dict[str, Learner[Any]]:
        """The simplest comes first: a later one gets weight only for what the earlier ones missed."""
        settings: dict[str, dict[str, Any]] = {"ridge": {}, "lightgbm": {}}
        if has_lstm and self.settings.seeds:
            settings[NETWORK] = {
                **self.settings.model_dump(exclude={"weights"}),
                "validation": REFITS[-1],
                "quantile_weight": 0,
            }
        if is_light:
            settings = {name: values | _LIGHTER.get(name, {}) for name, values in settings.items()}
        return {name: make_member_learner(name, values, len(data.labelled)) for name, values in settings.items()}

    def _try_members(self, data: Dataset, blend: np.ndarray, seed: int) -> list[tuple[Holdout, np.ndarray]]:
        """Move the `blend` of held-out steps toward each member in turn, and return the weights that they earn."""
        learners = self._make_members(data, is_light=(many := len(data.labelled) >= MANY_ROWS), has_lstm=False)
        apart = remove_market(data)
        # The first is never doubted, since it shrinks itself to nothing on noise.
        own = [
            Candidate(SPARSE, _SPARSE, apart or data, most_doubt=1),
            Candidate("ridge", learners["ridge"], apart or data),
            Candidate("lightgbm", learners["lightgbm"], apart or data, is_slow=many),
        ]
        whole = [replace(each, data=data, most_doubt=_MARKET_DOUBT) for each in own[:2] if apart]
        holdouts = parallel_map(partial(run_holdout, seed), own + whole)
        earned = earn_weights(holdouts[: len(own)], blend)
        # Unless the trees have found what the simple members cannot say, an LSTM only adds noise, and doubles the time.
        if self.settings.seeds and earned[-1][1].any():
            lstm = self._make_members(data, is_light=many)[NETWORK]
            least_gain = _WORTH_STARTING if many else -np.inf
            candidate = Candidate(NETWORK, lstm, apart or data, is_slow=True, least_gain=least_gain)
            earned += earn_weights([run_holdout(seed, candidate)], blend)
        return earned + earn_weights(holdouts[len(own) :], blend)

    def needs_training(self, data: Dataset) -> bool:
        vintages = select_vintages(load_weights(self.settings.weights), data)
        return not (vintages and (data.ranking or mark_home(vintages, data, np.arange(len(data))).any()))

    def check(self, data: Dataset) -> None:
        if is_too_short(data) and not self.needs_training(data):
            Market(MarketSettings(weights=self.settings.weights)).check(data)

    def list_refits(self, data: Dataset) -> list[np.datetime64]:
        vintages = select_vintages(load_weights(self.settings.weights), data)
        # A fit from before the first vintage has no network, so a new one must take over then.
        return [data.dates[data.dates >= min(each.seen_until for each in vintages)].min()] if vintages else []

    def identify_sources(self, data: Dataset) -> bytes:
        return identify_weights(self.settings.weights, data)

    def warm_up(self, past: Dataset) -> None:
        if not (vintages := select_vintages(load_weights(self.settings.weights), past)):
            return
        if past.ranking:
            read_held_scores(vintages, past)
        elif len(past.symbols) > 1 and len(past.origins) and not has_cluster():
            read_rows(past, past.origins, vintages)

    def needs_inputs(self, state: State) -> bool:
        return bool(state["members"])

    def fit(self, data: Dataset, seed: int) -> Fit:
        vintages = select_vintages(load_weights(self.settings.weights), data)
        if data.ranking:
            return fit_ranking(partial(self._make_members, data), vintages, data, seed)
        near = replace(data, horizon=_LEARNT_STEPS) if data.horizon > _LEARNT_STEPS else data
        start = fit_start(vintages, near)
        if is_too_short(data) and start.vintages:
            return Fit.without_training({"members": [], "ranges": None} | start.to_state(), data.horizon)
        rest = remove_start(near, start.predict_steps(near, near.origins, to_learn_from=True))
        first, *others = self._try_members(rest, blend := np.zeros(near.future.shape), seed)
        history = [epoch for holdout, _ in others for epoch in holdout.history]
        earned = [first, *(each for each in others if each[1].any())]
        members = parallel_map(lambda each: each[0].to_member(each[1]), earned)

        quick = _predict_quick_steps(members, near, near.origins)
        # The pool's held-out forecasts where it has them. Before those, its quick members can hardly overfit.
        is_held_out = np.isin(np.arange(len(near)), first[0].rows)[:, None]
        pooled = np.where(is_held_out, blend, quick)
        for member, holdout in fit_stock_members(_SPARSE, rest, pooled, seed):
            own_rows = near.rows_by_symbol()[member["symbol"]]
            rows = own_rows[holdout.rows]
            blend[rows] = move_toward(blend[rows], holdout.steps, member["weights"])
            members.append(member)
            quick[own_rows] = _predict_quick_steps(members, holdout.candidate.data, holdout.candidate.data.origins)

        # On other instruments the network comes last, and gets weight only for what the members missed.
        start = start.weigh_mean(AWAY, np.where(is_held_out, blend, quick), near)
        blend, quick = (np.pad(each, ((0, 0), (0, data.horizon - near.horizon))) for each in (blend, quick))
        earlier, held = data.split(data.labelled, VALIDATION_SHARE)
        held, base = thin_rows(held, data.horizon), start.predict_steps(data, data.origins)
        errors = _compute_errors(data, base + quick, data.origins)
        trial, final = parallel_map(lambda rows: fit_ranges(data, rows, errors), [earlier, data.labelled])
        own = _add_ranges(trial, data, errors, held, (base + blend)[held])
        start = start.weigh_ranges(own, data, held)
        state = {"members": members, "ranges": final} | start.to_state()
        return Fit(state, held, start.blend_ranges(own, data, held), history)

    def predict(self, state: State, data: Dataset, rows: np.ndarray) -> Prediction:
        if data.ranking:
            return Prediction(predict_ranking(state, data, rows))
        steps, start = predict_blend(state["members"], data, rows), Start.from_state(state)
        if state["ranges"] is None:
            mean = to_returns(start.predict_steps(data, rows)[rows], data, rows)
            return start.blend_ranges(Prediction(mean, mean[..., None] + NORMAL * data.unit[rows, :, None]), data, rows)
        recalled = find_recalled_rows(state["ranges"], data, rows)
        known = recalled[data.volatility[recalled] > 0]
        base, quick = start.predict_steps(data, known), _predict_quick_steps(state["members"], data, known)
        errors = _compute_errors(data, base + quick, np.intersect1d(recalled, data.origins, assume_unique=True))
        return start.blend_ranges(_add_ranges(state["ranges"], data, errors, rows, base[rows] + steps), data, rows)


def _predict_quick_steps(members: list[State], data: Dataset, rows: np.ndarray) -> np.ndarray:
    """Return (all rows, horizon): the blend without its slow members. The ranges learn from its errors."""
    steps = np.zeros(data.future.shape)
    quick = [member for member in members if not member["is_slow"]]
    steps[rows] = predict_blend(quick, data, rows)
    return steps


def _compute_errors(data: Dataset, steps: np.ndarray, rows: np.ndarray) -> np.ndarray:
    errors = np.full(steps.shape, np.nan)
    errors[rows] = (data.future[rows] - to_returns(steps[rows], data, rows)) / data.unit[rows]
    return errors


def _add_ranges(ranges: State, data: Dataset, errors: np.ndarray, rows: np.ndarray, steps: np.ndarray) -> Prediction:
    mean = to_returns(steps, data, rows)
    errors = predict_error_quantiles(ranges, data, errors, rows)
    return Prediction(mean, mean[..., None] + errors * data.unit[rows, :, None])
