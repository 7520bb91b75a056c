"""From a spec and its bars to a plan, and the dataset, refit dates and learners that it needs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime, time
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from closecall.backtest.settings import BacktestSettings
from closecall.commands.common.evaluation import Audit, Evaluation, evaluate
from closecall.commands.common.factors import check_learnable, keep_used_factors
from closecall.commands.common.spec import RunSpec
from closecall.commands.common.tally import Tally, tally_predictions
from closecall.core.errors import DataError, SettingError
from closecall.core.splits import TEST_SHARE, choose_refit_dates, find_split_date, format_date
from closecall.core.text import split_list
from closecall.data.bars import Bars, list_dates
from closecall.evaluation.caveats import Reliance
from closecall.evaluation.leaks import audit_inputs
from closecall.evaluation.walk_forward import Walk
from closecall.features.catalogue import COMMITTEE, OWN, choose_inputs, list_explicit_inputs
from closecall.features.dataset import WARM_UP, Dataset, build_dataset
from closecall.features.factors import list_aliases
from closecall.features.sampling import draw_stocks
from closecall.forecasters.learner import Learner
from closecall.forecasters.registry import NAIVE, make_learner
from closecall.forecasters.validation import validate_network

# From the stocks, the names of the inputs and the horizon.
Build = Callable[[list[Bars], list[str], int], Dataset]


@dataclass(frozen=True)
class Plan:
    """What a spec came to on its bars, with every default filled in."""

    models: tuple[str, ...]
    features: str
    horizon: int
    refit_dates: tuple[datetime, ...]
    # By model.
    settings: dict[str, dict[str, Any]]
    backtest: BacktestSettings

    def record(self) -> dict[str, Any]:
        """Return the plan as a config holds it."""
        refits = [moment.date() if moment.time() == time() else moment for moment in self.refit_dates]
        return vars(self) | {"refit_dates": refits, "backtest": self.backtest.model_dump(exclude_none=True)}


@dataclass(frozen=True)
class Workload:
    """A plan, and the dataset and learners that carry it out."""

    plan: Plan
    stocks: list[Bars]
    data: Dataset
    refits: list[np.datetime64]
    learners: dict[str, Learner[Any]]

    def evaluate(
        self, walk: Walk, seed: int, audit: Audit | None = None, *, tally: Tally | None = None, needs_test: bool = True
    ) -> Evaluation:
        """Score a walk, or its `tally`. Without an `audit`, the inputs of the workload's own learners are audited."""
        tally = tally or tally_predictions(walk.predictions, self.stocks, self.plan.backtest, seed)
        if tally.scores.empty and needs_test:
            raise self._reject_test()
        return evaluate(walk, tally, self.stocks, audit or partial(self._audit, seed), self.plan.horizon)

    @property
    def is_sampled(self) -> bool:
        """Whether the dataset holds only some of the stocks."""
        return len(self.data.symbols) < len(self.stocks)

    def _audit(self, seed: int, metrics: pd.DataFrame) -> Mapping[str, Reliance]:
        return audit_inputs(
            self.learners, self.data, self.refits, seed, metrics[metrics["symbol"].isin(self.data.symbols)]
        )

    def _reject_test(self) -> DataError:
        seen = max(filter(None, (each.find_first_date() for each in self.learners.values())), default=self.refits[0])
        if seen > self.refits[0]:
            return DataError(f"The pretrained network has seen the bars up to {seen}. Give newer ones to test it on.")
        if not len(self.data.labelled):
            return DataError(f"A test needs more than {WARM_UP + 1} bars. Give a longer history.")
        return DataError(
            f"No forecast after {format_date(self.refits[0])} has a known outcome. Use an earlier --test-start."
        )


def size_learner(model: str, settings: Mapping[str, Any], data: Dataset, first_refit: np.datetime64) -> Learner[Any]:
    """Make a learner with the defaults for as many rows as the first fit has."""
    learner = make_learner(model, settings, len(data.split_at(data.labelled, first_refit)[0]))
    validate_network(model, learner, len(data.names), data.horizon)
    return learner


def _build_inputs(spec: RunSpec, stocks: list[Bars], features: str, build: Build) -> Dataset:
    own = list(dict.fromkeys(column for bars in stocks for column in bars.own_columns))
    factors = list_aliases(stocks[0].factors)
    data = build(stocks, choose_inputs(features, own, factors), spec.horizon or 1)
    data = replace(data, by_committee=COMMITTEE in split_list(features.lower()))
    # A set may name inputs that a file cannot give, and they are passed over. One named outright must be there.
    if missing := [name for name in list_explicit_inputs(features, own, factors) if name not in data.filled_names()]:
        raise DataError(
            f"--features asks for {missing[0].removeprefix(OWN)}, but the bars give no value for it. "
            "Leave it out, or see with `closecall inspect` which columns were read."
        )
    return data


def _check_own_columns(data: Dataset, last_refit: np.datetime64) -> None:
    """A column that begins inside the test would be ignored by every fit, and so pass for useless."""
    own = [name for name in data.names if name.startswith(OWN)]
    filled = data.select_inputs(own).until(last_refit).filled_names() if own else []
    if late := [name for name in own if name not in filled]:
        raise DataError(
            f"Your column {late[0].removeprefix(OWN)} has no value in the training bars, which end on "
            f"{format_date(last_refit)}. Give a longer history of it, a later --test-start, or more --folds."
        )


def _choose_refits(spec: RunSpec, stocks: list[Bars]) -> list[np.datetime64]:
    dates = list_dates(stocks)
    last, seen = dates.max(), np.datetime64(spec.seen_until or datetime.min, "s")
    if spec.refit_dates:
        refits = [moment for moment in np.array(spec.refit_dates, "datetime64[s]") if moment < last]
        if not refits:
            raise SettingError(
                f"The config's first refit date, {spec.refit_dates[0]:%Y-%m-%d}, leaves no bar to test on: the last "
                f"is {format_date(last)}. Pass --test-start or --folds to choose the dates anew."
            )
    elif spec.test_start:
        refits = choose_refit_dates(dates, np.datetime64(spec.test_start, "s"), spec.folds)
    else:
        unseen = dates[dates > max(seen, find_split_date(dates, TEST_SHARE))]
        refits = choose_refit_dates(dates, unseen.min() if len(unseen) else None, spec.folds)
    if (dates[dates > refits[0]] <= seen).any():
        raise SettingError(
            f"These settings were chosen on the bars up to {format_date(seen)}, so they cannot be scored from "
            f"{format_date(refits[0])} on. Give newer bars, or a --test-start after {format_date(seen)}."
        )
    return refits


def prepare(spec: RunSpec, stocks: list[Bars], *, build: Build = build_dataset, steps: int = 0) -> Workload:
    """With the number of `steps` that a fit predicts, a long list is fitted on a draw of its stocks."""
    trading, features = BacktestSettings(**spec.backtest), spec.features or "base"
    if spec.ray and spec.plugins:
        raise SettingError("--ray cannot run a plugin, which the cluster's machines do not have. Drop --ray.")
    if trading.horizon > (spec.horizon or 1):
        raise SettingError(f"backtest.horizon = {trading.horizon} is beyond the forecasts. Raise --horizon to it.")
    refits = _choose_refits(spec, stocks)
    data = _build_inputs(spec, draw_stocks(stocks, refits[0], steps, spec.seed) if steps else stocks, features, build)
    stocks = keep_used_factors(stocks, data)
    _check_own_columns(data, refits[-1])
    check_learnable(data, stocks[0].factors, refits[-1])
    learners = {
        name: size_learner(name, spec.model_settings.get(name, {}), data, refits[0]) for name in (*spec.names, NAIVE)
    }
    settings = {name: values for name, learner in learners.items() if (values := learner.settings.model_dump())}
    plan = Plan(spec.names, features, spec.horizon or 1, tuple(np.array(refits).tolist()), settings, trading)
    return Workload(plan, stocks, data, refits, learners)
