"""A run's outside factors: joining them, and finding what they were worth."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from closecall.commands.common.spec import FactorSpec
from closecall.core.errors import DataError, reject_name
from closecall.core.splits import TEST_SHARE, find_split_date, format_date
from closecall.data.bars import FACTOR, Bars, list_dates
from closecall.data.factors.factor import Factor
from closecall.evaluation.factor_effect import WITHOUT
from closecall.evaluation.fit_cache import FitCache
from closecall.evaluation.predictions import concat_by_stock
from closecall.evaluation.walk_forward import Walk, walk_forward
from closecall.features.dataset import Dataset
from closecall.features.factors import join_factors, list_columns, read_factors
from closecall.forecasters.learner import Learner

# Posts seldom cover many years, so their test takes a larger share.
_COVERED_TEST, _FEWEST_COVERED = 0.3, 40


def join_spec_factors(spec: FactorSpec, stocks: list[Bars]) -> list[Bars]:
    factors = read_factors(spec.factors, spec.factor_settings)
    names = dict.fromkeys(name for factor in factors for name in (factor.name, *factor.stems))
    if strange := [name for name in spec.factor_settings if name not in names]:
        raise reject_name("factor", strange[0], names)
    return join_factors(stocks, factors)


def list_given_settings(factors: tuple[Factor, ...]) -> dict[str, dict[str, Any]]:
    """Return what the user set, by each factor's own name, which outlasts the name of its file."""
    return {factor.name: given for factor in factors if (given := factor.settings.model_dump(exclude_unset=True))}


def keep_used_factors(stocks: list[Bars], data: Dataset) -> list[Bars]:
    """Return the bars, listing only the factors that --features chose."""
    used = tuple(factor for factor in stocks[0].factors if set(list_columns(factor)) & set(data.names))
    return [replace(bars, factors=used) for bars in stocks]


def check_learnable(data: Dataset, used: tuple[Factor, ...], last_refit: np.datetime64) -> None:
    """A file that begins inside the test would be ignored by every fit, and then reported as useless."""
    filled = set(data.until(last_refit).filled_names()) if used else set()
    learnable = {factor.source for factor in used if filled & set(list_columns(factor))}
    if late := [factor for factor in used if factor.source not in learnable]:
        raise DataError(
            f"{late[0].source} has no overlap with the training bars, which end on {format_date(last_refit)}: "
            f"no value of {late[0].name} is usable by then. "
            "Give a longer history of it, a later --test-start, or more --folds."
        )


def add_twins(
    walk: Walk,
    learners: Mapping[str, Learner[Any]],
    data: Dataset,
    refits: list[np.datetime64],
    seed: int,
    cache: FitCache | None = None,
) -> Walk:
    """Add, beside each model that read factors, the same model on the same dates without them."""
    plain = [name for name in data.names if not name.startswith(FACTOR)]
    twins = {name + WITHOUT: learner for name, learner in learners.items() if learner.reads_inputs}
    if not twins or len(plain) in (0, len(data.names)):
        return walk
    other = walk_forward(twins, data.select_inputs(plain), refits, seed, cache=cache)
    return Walk(
        concat_by_stock([walk.predictions, other.predictions]),
        pd.concat([walk.history, other.history], ignore_index=True),
        walk.fit_seconds | other.fit_seconds,
        walk.latest,
    )


def find_covered_test(stocks: list[Bars]) -> tuple[date, date] | None:
    """Return the first and last date for a test of posts, if they end before the usual test would begin."""
    counted = [list_columns(factor)[0] for factor in stocks[0].factors if factor.kind == "posts"]
    dates = np.unique(np.concatenate([bars.frame.index[bars.frame[counted].notna().any(axis=1)] for bars in stocks]))
    if len(dates) < _FEWEST_COVERED or dates[-1] > find_split_date(list_dates(stocks), TEST_SHARE):
        return None
    first, last = dates[[int((1 - _COVERED_TEST) * len(dates)), -1]].astype("datetime64[D]").tolist()
    return first, last
