"""Making a study ready: its budget, its stocks' bars and a spec for each. No model is trained."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from closecall.core.errors import DataError
from closecall.core.parallel import use_workers
from closecall.data.bars import Bars
from closecall.features.selection.committee import vote
from closecall.forecasters.registry import AUTO
from closecall.jobs.compare_spec import CompareSpec
from closecall.jobs.factors import with_factors
from closecall.jobs.plan import plan
from closecall.jobs.studies.bars import find_bars
from closecall.jobs.studies.budget import CHANGED, FULL, Departure, budgeted, departures
from closecall.jobs.studies.study import Case, Study
from closecall.jobs.variants import recipes


@dataclass(frozen=True)
class Prepared:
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
    stocks: list[Prepared]

    @property
    def size(self) -> str:
        """`full` only if nothing departs from the study's recipe."""
        return CHANGED if self.budget == FULL and self.departures else self.budget


def _test_start(study: Study, bars: Bars) -> pd.Timestamp:
    dates = bars.frame.index
    tested = study.test_bars or max(round(study.test_share * len(dates)), 1)
    if tested >= len(dates):
        raise DataError(
            f"{bars.source} has {len(dates):,} bars within the study's dates, and the test alone takes {tested:,}. "
            "Give a file that covers those dates."
        )
    return dates[-tested]


def _prepared(study: Study, case: Case, path: Path, bars: Bars, common: CompareSpec) -> Prepared:
    own = {"data": str(path), "symbol": case.symbol, "start": case.start, "end": case.end}
    spec = common.model_copy(update=own | {"test_start": _test_start(study, bars).date()})
    [bars], features, votes = with_factors(spec, [bars]), study.features, pd.DataFrame()
    if study.committee:
        planned = plan(spec.model_copy(update={"features": features}), [bars])
        with use_workers(spec.jobs):
            votes = vote(planned.data.until(planned.refits[0]), spec.seed, "study")
        features = ",".join(votes.query("kept").index)
    variants = study.variants_for(case, features)
    spec = spec.model_copy(update={"variants": variants, "models": (*variants, AUTO)})
    # A bad setting must be refused now, and not after the stocks before it have been trained.
    recipes(spec)
    return Prepared(case, bars, spec, votes)


def set_up(study: Study, budget: str, settings: Mapping[str, Any], common: CompareSpec) -> Setup:
    """`common` holds the options that all stocks share, and in `data` the place of their files."""
    used = budgeted(study, budget, settings)
    found = find_bars(Path(common.data or ""), used.cases)
    stocks = [_prepared(used, case, *each, common) for case, each in zip(used.cases, found, strict=True)]
    return Setup(used, budget, departures(study, used), stocks)
