"""Fit on the past, forecast what follows, and refit."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from closecall.core.errors import DataError
from closecall.core.parallel import parallel_map
from closecall.core.splits import TEST_SHARE, find_latest, format_date
from closecall.evaluation.fit_cache import FitCache
from closecall.evaluation.predictions import concat_by_stock, tabulate_settled
from closecall.features.dataset import WARM_UP, Dataset
from closecall.forecasters.forecaster import Forecaster, fit_forecaster
from closecall.forecasters.learner import Learner, count_training_dates, is_too_short
from closecall.forecasters.registry import NAIVE

Tabulate = Callable[[Forecaster, Dataset, np.ndarray], pd.DataFrame]
DatedFit = tuple[np.datetime64, Forecaster]
HISTORY_COLUMNS = ("model", "refit_date", "seed", "epoch", "train_loss", "validation_loss")


@dataclass(frozen=True)
class Walk:
    predictions: pd.DataFrame
    history: pd.DataFrame
    fit_seconds: dict[str, float]
    # Each model's fit at the last refit date.
    latest: dict[str, Forecaster]
    # Every fit, with the close from which it forecasts.
    fits: list[DatedFit] = field(default_factory=list)


def check_length(past: Dataset, first_refit: np.datetime64) -> None:
    if is_too_short(past):
        bars = count_training_dates(past.horizon) + WARM_UP + past.horizon
        raise DataError(
            f"There are {len(np.unique(past.dates))} bars up to {format_date(first_refit)}, where the test begins, "
            f"and a horizon of {past.horizon} needs {bars} usable ones to learn from (about "
            f"{int(bars / (1 - TEST_SHARE)) + 1} in all). "
            "Give a longer history, a later --test-start or a shorter --horizon."
        )


def choose_fold_inputs(data: Dataset, seed: int, refit: np.datetime64) -> Sequence[str]:
    """The inputs that a fit at this date reads."""
    if not data.by_committee:
        return data.names
    from closecall.features.selection.committee import select_inputs

    return select_inputs(data.until(refit), seed)


@dataclass(frozen=True)
class _Fold:
    name: str
    learner: Learner[Any]
    refit: np.datetime64
    inputs: Sequence[str]
    rows: np.ndarray  # to forecast from


def _fit_fold(fold: _Fold, past: Dataset, seed: int, cache: FitCache | None) -> tuple[Forecaster, float]:
    key = cache.key(fold.learner, past, seed) if cache else None
    if cache and key and (kept := cache.read(key, fold.name, fold.learner, past)):
        return kept
    started = time.perf_counter()
    forecaster = fit_forecaster(fold.name, fold.learner, past, seed)
    seconds = time.perf_counter() - started
    if cache and key:
        cache.write(key, forecaster, seconds)
    return forecaster, seconds


def _run_fold(
    data: Dataset, seed: int, tabulate: Tabulate | None, cache: FitCache | None, fold: _Fold
) -> tuple[Forecaster, pd.DataFrame | None, float]:
    forecaster, seconds = _fit_fold(fold, data.until(fold.refit).select_inputs(fold.inputs), seed, cache)
    return forecaster, tabulate(forecaster, data, fold.rows) if tabulate and len(fold.rows) else None, seconds


def is_pretrained(learners: Mapping[str, Learner[Any]], data: Dataset) -> bool:
    """Whether the models that are tested can all forecast without a history to learn from."""
    tested = [learner for name, learner in learners.items() if name != NAIVE]
    return bool(tested) and not any(learner.needs_training(data) for learner in tested)


def check_learners(learners: Mapping[str, Learner[Any]], data: Dataset, first_refit: np.datetime64) -> None:
    past = data.until(first_refit)
    if not is_pretrained(learners, past):
        check_length(past, first_refit)
    for learner in learners.values():
        learner.check(past)
    for learner in learners.values():
        learner.warm_up(past)


def _select_origins(learners: Iterable[Learner[Any]], data: Dataset) -> np.ndarray:
    # A ranking is wanted from every close, and a forecast only where it can be scored.
    origins = data.origins if data.ranking else data.origins[data.origins < data.last[data.origins]]
    # All models are scored on the same dates, so none is on those that one's weights have seen.
    for first in filter(None, (learner.find_first_date() for learner in learners)):
        origins = origins[data.dates[origins] >= first]
    return origins


def walk_forward(
    learners: Mapping[str, Learner[Any]],
    data: Dataset,
    refits: Sequence[np.datetime64],
    seed: int,
    tabulate: Tabulate | None = tabulate_settled,
    cache: FitCache | None = None,
) -> Walk:
    """Fit each model at each refit date on the bars up to it, and forecast from every close until the next.

    Without `tabulate` it only fits, and `replay` can forecast other stocks with those fits.
    """
    check_learners(learners, data, refits[0])
    inputs = parallel_map(partial(choose_fold_inputs, data, seed), refits)
    origins = _select_origins(learners.values(), data)
    work, planned = [], np.array(refits, data.dates.dtype)
    for name, learner in learners.items():
        own = np.union1d(
            planned, np.array([date for date in learner.list_refits(data) if date > planned[0]], planned.dtype)
        )
        folds = find_latest(own, data.dates[origins])
        for index, (refit, before) in enumerate(zip(own, find_latest(planned, own), strict=True)):
            work.append(_Fold(name, learner, refit, inputs[before], origins[folds == index]))
    results = parallel_map(partial(_run_fold, data, seed, tabulate, cache), work, "fits")
    tables, history, fit_seconds, latest = [], list[dict[str, Any]](), dict.fromkeys(learners, 0.0), {}
    for fold, (fit, table, seconds) in zip(work, results, strict=True):
        latest[fit.name] = fit
        history += [{"model": fit.name, "refit_date": fit.seen_until, **epoch} for epoch in fit.history]
        if table is not None:
            tables.append(table)
        if len(fold.rows) and fold.refit < data.dates.max():
            fit_seconds[fit.name] += seconds
    fits = [(fold.refit, fit) for fold, (fit, *_) in zip(work, results, strict=True)]
    return Walk(concat_by_stock(tables), pd.DataFrame(history, columns=HISTORY_COLUMNS), fit_seconds, latest, fits)


def replay(fits: Sequence[DatedFit], data: Dataset, tabulate: Tabulate = tabulate_settled) -> list[pd.DataFrame]:
    """Forecast from each close with each model's latest fit by then."""
    origins, tables = _select_origins([fit.learner for _, fit in fits], data), []
    for name in dict.fromkeys(fit.name for _, fit in fits):
        dates, own = zip(*(each for each in fits if each[1].name == name), strict=True)
        folds = find_latest(np.array(dates), data.dates[origins])
        tables += [tabulate(own[fold], data, origins[folds == fold]) for fold in np.unique(folds[folds >= 0])]
    return tables
