"""Making a study ready: its budget, its stocks' bars and a spec for each. No model is trained."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from closecall.commands.common.factors import join_spec_factors
from closecall.commands.common.options import share_options
from closecall.commands.common.plan import prepare
from closecall.commands.common.recipes import derive_variants
from closecall.commands.common.spec import FitSpec
from closecall.commands.common.study import Case, Study
from closecall.commands.compare.spec import CompareSpec
from closecall.commands.compare.variants import list_recipes
from closecall.commands.reproduce.bars import find_bars, narrow_study, read_lone_stock
from closecall.commands.reproduce.budget import CHANGED, FULL, Departure, apply_budget, find_departures
from closecall.commands.reproduce.spec import ReproduceSpec
from closecall.core.errors import DataError
from closecall.core.parallel import use_workers
from closecall.data.bars import Bars
from closecall.features.selection.committee import vote
from closecall.forecasters.registry import AUTO


@dataclass(frozen=True)
class PreparedCase:
    """One stock, ready for `compare`."""

    case: Case
    bars: Bars
    spec: CompareSpec
    # The committee's, if the study has one.
    votes: pd.DataFrame


@dataclass(frozen=True)
class Setup:
    # With the budget and the user's settings applied.
    study: Study
    budget: str
    departures: list[Departure]
    stocks: list[PreparedCase]

    @property
    def size(self) -> str:
        """`full` only if nothing departs from the study's recipe."""
        return CHANGED if self.budget == FULL and self.departures else self.budget


def _find_test_start(study: Study, bars: Bars) -> pd.Timestamp:
    dates = bars.frame.index
    tested = study.test_bars or max(round(study.test_share * len(dates)), 1)
    if tested >= len(dates):
        raise DataError(
            f"{bars.source} has {len(dates):,} bars within the study's dates, and the test alone takes {tested:,}. "
            "Give a file that covers those dates."
        )
    return dates[-tested]


def _prepare_case(study: Study, case: Case, path: Path, bars: Bars, shared: Mapping[str, Any]) -> PreparedCase:
    start = _find_test_start(study, bars).date()
    spec = CompareSpec(
        data=str(path),
        symbol=case.symbol if case.is_studied else None,
        start=case.start,
        end=case.end,
        test_start=start,
        **shared,
    )
    [bars], features, votes = join_spec_factors(spec, [bars]), study.features, pd.DataFrame()
    if study.committee:
        work = prepare(replace(spec, features=features), [bars])
        with use_workers(spec.jobs):
            votes = vote(work.data.until(work.refits[0]), spec.seed, "study")
        features = ",".join(votes.query("kept").index)
    variants = study.build_variants(case, features)
    # A user's own study may already have a variant of such a name.
    variants |= {name: values for name, values in derive_variants(study, variants).items() if name not in variants}
    spec = replace(spec, variants=variants, models=(*variants, AUTO))
    # A bad setting must be refused now, and not after the stocks before it have been trained.
    list_recipes(spec)
    return PreparedCase(case, bars, spec, votes)


def set_up(study: Study, budget: str, spec: ReproduceSpec) -> Setup:
    used, shared = apply_budget(study, budget, spec.settings), share_options(replace(spec, settings={}), FitSpec)
    if (bars := read_lone_stock(Path(spec.data))) is not None:
        study, used = (narrow_study(each, bars) for each in (study, used))
    is_own = not used.cases[0].is_studied
    found = [(Path(spec.data), bars)] if bars and is_own else find_bars(Path(spec.data), used.cases)
    stocks = [_prepare_case(used, case, *each, shared) for case, each in zip(used.cases, found, strict=True)]
    return Setup(used, budget, find_departures(study, used), stocks)
