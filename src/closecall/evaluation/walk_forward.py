"""Fit on the past, forecast what follows, and refit."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from closecall.core.errors import DataError
from closecall.core.parallel import parallel_map
from closecall.core.progress import task
from closecall.core.splits import TEST_SHARE, day, fold_of
from closecall.evaluation.predictions import prediction_table, settled
from closecall.features.dataset import WARM_UP, Dataset
from closecall.forecasters.forecaster import Forecaster, fit_forecaster
from closecall.forecasters.learner import Learner

HISTORY_COLUMNS = ("model", "refit_date", "seed", "epoch", "train_loss", "validation_loss")


@dataclass(frozen=True)
class Walk:
    predictions: pd.DataFrame
    history: pd.DataFrame
    fit_seconds: dict[str, float]
    # Each model's fit at the last refit date.
    latest: dict[str, Forecaster]


def check_length(data: Dataset, first_refit: np.datetime64) -> None:
    past = data.until(first_refit)
    needed = 50 + 10 * data.horizon
    if len(np.unique(past.dates[past.labelled])) < needed:
        bars = needed + WARM_UP + data.horizon
        raise DataError(
            f"There are {len(np.unique(past.dates))} bars up to {day(first_refit)}, where the test begins, and a "
            f"horizon of {data.horizon} needs {bars} usable ones to learn from (about "
            f"{int(bars / (1 - TEST_SHARE)) + 1} in all). "
            "Give a longer history, a later --test-start or a shorter --horizon."
        )


def walk_forward(
    learners: Mapping[str, Learner[Any]], data: Dataset, refits: Sequence[np.datetime64], seed: int
) -> Walk:
    """Fit each model at each refit date on the bars up to it, and forecast from every close until the next."""
    check_length(data, refits[0])
    for learner in learners.values():
        learner.check(data.until(refits[0]))
    origins = data.origins[data.ahead[data.origins, 0] >= 0]
    folds = fold_of(data.dates[origins], refits)
    work = [(name, fold) for name in learners for fold in range(len(refits))]

    with task("fits", len(work)) as advance:

        def run(item: tuple[str, int]) -> tuple[Forecaster, pd.DataFrame | None, float]:
            (name, fold), started = item, time.perf_counter()
            forecaster = fit_forecaster(name, learners[name], data.until(refits[fold]), seed)
            seconds, rows = time.perf_counter() - started, origins[folds == fold]
            table = prediction_table(forecaster, data, rows) if len(rows) else None
            advance()
            return forecaster, table, seconds

        results = parallel_map(run, work)

    history = [
        {"model": forecaster.name, "refit_date": forecaster.seen_until, **epoch}
        for forecaster, _, _ in results
        for epoch in forecaster.history
    ]
    return Walk(
        settled([table for _, table, _ in results if table is not None]),
        pd.DataFrame(history, columns=HISTORY_COLUMNS),
        {
            name: sum(took for fit, table, took in results if fit.name == name and table is not None)
            for name in learners
        },
        {forecaster.name: forecaster for forecaster, _, _ in results},
    )
