"""Scoring a list on its test dates and on its last one, with models that are trained now or were saved."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from closecall.backtest.settings import BacktestSettings
from closecall.commands.common.factors import join_spec_factors
from closecall.commands.common.plan import Plan, Workload, prepare
from closecall.commands.common.saved_model import admit_model, check_inputs
from closecall.commands.rank.spec import HOLDING, RankSpec
from closecall.core.errors import DataError
from closecall.data.bars import Bars, find_last_date
from closecall.data.universe import Membership
from closecall.evaluation.caveats import Reliance
from closecall.evaluation.leaks import audit_ranking, list_outside, name_inputs
from closecall.evaluation.ranking import join_scores, tabulate_scores
from closecall.evaluation.walk_forward import HISTORY_COLUMNS, Walk, is_pretrained, replay, walk_forward
from closecall.features.cross_section import FEWEST_STOCKS, build_ranking
from closecall.features.dataset import Dataset
from closecall.forecasters.archive import SavedModel, blame_damage
from closecall.forecasters.auto.ranking import are_at_home
from closecall.forecasters.pretrained.inputs import REACH
from closecall.forecasters.pretrained.weights_setting import SHIPPED, load_weights
from closecall.forecasters.registry import AUTO, MARKET

Members = Sequence[Membership] | None


@dataclass(frozen=True)
class Scoring:
    plan: Plan
    stocks: list[Bars]
    # Every stock, over the test at least.
    data: Dataset
    # Its predictions are the test's scores.
    walk: Walk
    latest: pd.DataFrame
    audit: Callable[[pd.DataFrame], Mapping[str, Reliance]]
    # A loaded model has none.
    work: Workload | None = None


def _choose_features(spec: RankSpec, stocks: list[Bars]) -> str:
    if features := spec.features:
        return f"ranking,{features}" if features.lstrip()[:1] in ("+", "-") else features
    # The network reads more than the set `ranking` does, so beside it that set only costs time.
    weights = spec.model_settings.get(AUTO, {}).get("weights", SHIPPED)
    is_led = {
        name: name == MARKET or (name == AUTO and are_at_home(load_weights(weights), stocks)) for name in spec.names
    }
    return "base" if all(is_led.values()) else "ranking"


def _build_test(
    walk: Walk, stocks: list[Bars], inputs: Sequence[str], holding: int, members: Members, since: np.datetime64
) -> Dataset:
    if any(fit.learner.needs_inputs(fit.state) for _, fit in walk.fits):
        return build_ranking(stocks, inputs, holding, members, since)
    return build_ranking([bars.keep_since(since, REACH) for bars in stocks], (), holding, members, since)


def _score_last_date(walk: Walk, data: Dataset) -> pd.DataFrame:
    """Every stock with enough bars gets its score from the fit that has seen the most."""
    if not len(data.origins):
        raise DataError("No date has two stocks with more than 20 bars each. Give longer histories of the same dates.")
    rows = data.origins[data.dates[data.origins] == data.dates[data.origins].max()]
    return join_scores([tabulate_scores(fit, data, rows) for fit in walk.latest.values()])


def _check_stocks(spec: RankSpec, work: Workload) -> None:
    data = work.data
    counts = np.unique(data.dates[(data.volatility > 0) & (data.dates <= work.refits[0])], return_counts=True)[1]
    if (most := counts.max(initial=0)) < FEWEST_STOCKS:
        remedy = "Give more stocks of the same years, or rank daily bars with the pretrained network: --models market."
        raise DataError(
            f"Training needs at least {FEWEST_STOCKS} stocks on a date before the test, and the most is {most}. "
            + (f"Check the symbols and dates in {spec.members}." if spec.members else remedy)
        )


def train_models(spec: RankSpec, stocks: list[Bars], members: Members) -> Scoring:
    holding, features = spec.horizon or HOLDING, _choose_features(spec, stocks)
    filled = replace(spec, horizon=holding, features=features)
    work = prepare(filled, join_spec_factors(spec, stocks), build=partial(build_ranking, members=members), steps=1)
    learners, since, last = {name: work.learners[name] for name in spec.names}, work.refits[0], find_last_date(stocks)
    if not is_pretrained(learners, work.data.until(since)):
        _check_stocks(spec, work)
    # The fit for today's ranking is one more refit, at the last bar.
    walk = walk_forward(learners, work.data, [*work.refits, last], spec.seed, None)
    data = _build_test(walk, work.stocks, work.data.names, holding, members, since) if work.is_sampled else work.data
    scores = join_scores(replay([each for each in walk.fits if each[0] < last], data, tabulate_scores))
    audit = partial(audit_ranking, learners, work.data, work.refits, spec.seed)
    return Scoring(
        work.plan, work.stocks, data, replace(walk, predictions=scores), _score_last_date(walk, data), audit, work
    )


def apply_saved_model(spec: RankSpec, stocks: list[Bars], members: Members, model: SavedModel) -> Scoring:
    stocks, path, fit = admit_model(spec, model, stocks), Path(spec.load or ""), model.forecasters[0]
    walk = Walk(pd.DataFrame(), pd.DataFrame(columns=HISTORY_COLUMNS), {fit.name: np.nan}, {fit.name: fit})
    since = max(fit.seen_until, np.datetime64(spec.test_start or date.min, "s"))
    walk = replace(walk, fits=[(since, fit)])
    with blame_damage(path):
        data = _build_test(walk, stocks, model.inputs, model.horizon, members, min(since, find_last_date(stocks)))
        check_inputs(model, data.filled_names(), path)
        walk = replace(walk, predictions=join_scores(replay(walk.fits, data, tabulate_scores)))
        latest = _score_last_date(walk, data)
        is_suspect = any(row["verdict"] == "suspect" for row in model.record)
    # Nothing can be trained again here, so the model is as suspect as it was when it was saved.
    outside = name_inputs(list_outside(model.needed))
    reliance = {fit.name: Reliance(outside, is_suspect)} if outside else {}
    plan = Plan((fit.name,), model.features, model.horizon, spec.refit_dates, spec.model_settings, BacktestSettings())
    return Scoring(plan, stocks, data, walk, latest, lambda _: reliance)
