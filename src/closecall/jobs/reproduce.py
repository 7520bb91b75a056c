"""Run a study's recipe on each of its stocks, beside the last close and `auto`."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from closecall.backtest.single_stock import backtest_stocks
from closecall.forecasters.registry import AUTO, make_learner
from closecall.jobs.compare import run_compare
from closecall.jobs.compare_spec import COMPARE_ONLY, CompareSpec
from closecall.jobs.studies import figures
from closecall.jobs.studies.setup import Prepared, Setup
from closecall.jobs.studies.study import Search, Study, inherited
from closecall.jobs.studies.swarm_table import function_table
from closecall.jobs.tune import Tuning, run_tune
from closecall.jobs.tune_spec import TuneSpec
from closecall.jobs.variants import Experiment


@dataclass(frozen=True)
class Reproduction:
    setup: Setup
    # All the stocks' tables in one. Its spec is the first stock's.
    run: Experiment
    # Each stock's own, with the searches' winners among the variants.
    runs: list[Experiment]
    # By symbol and search.
    tunings: dict[tuple[str, str], Tuning]
    # metrics.csv, and the scores that only the studies use.
    scores: pd.DataFrame
    figures: pd.DataFrame
    stability: pd.DataFrame
    best_points: pd.DataFrame
    functions: pd.DataFrame


def _tuned(search: Search, stock: Prepared, cache: Path | None) -> Tuning:
    values = inherited(stock.spec.variants, search.variant) | search.trial_settings
    model, features = values.pop("model"), values.pop("features")
    fixed = {name: value for name, value in values.items() if name not in search.space}
    options = {name: value for name, value in stock.spec if name not in COMPARE_ONLY}
    options |= search.model_dump(include={"search", "trials", "particles", "literal", "space"})
    options |= {"models": [model], "features": features, "settings": {model: fixed}, "folds": 1}
    patience = getattr(make_learner(model, fixed).settings, "patience", 0)
    spec = TuneSpec.parse(options | {"trial_patience": max(patience, 1)}, "search option")
    return run_tune(spec, [stock.bars], cache and cache / search_folder(spec, stock.bars.frame.to_numpy().tobytes()))


def search_folder(spec: TuneSpec, bars: bytes) -> str:
    """One for each distinct search, so that one under another budget is neither refused nor lost."""
    fields = list(spec.model_dump(exclude={"data", "jobs", "ray", "lang", "paper"}).items())
    # Searches of format 1 are found by a digest that has these four in this place.
    place = [name for name, _ in fields].index("plugins")
    fields[place:place] = [("variants", {}), ("seeds", 1), ("baseline", None), ("predictions", None)]
    return f"search-{hashlib.sha256(repr(dict(fields)).encode() + bars).hexdigest()[:16]}"


def _with_winners(study: Study, stock: Prepared, tunings: Mapping[str, Tuning]) -> CompareSpec:
    variants = stock.spec.variants | {
        name: {"model": study.searches[name].variant}
        | {setting: tuning.best_settings[setting] for setting in study.searches[name].space}
        for name, tuning in tunings.items()
    }
    return stock.spec.model_copy(update={"variants": variants, "models": (*variants, AUTO)})


def _stacked(runs: list[Experiment], table: Callable[[Experiment], pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(map(table, runs), ignore_index=True)


def _joined(runs: list[Experiment]) -> Experiment:
    """Each stock keeps its own verdicts, so that they are those of its own config."""
    if len(runs) == 1:
        return runs[0]
    tables = {
        name: pd.concat([getattr(run, name) for run in runs], ignore_index=True)
        for name, value in vars(runs[0]).items()
        if isinstance(value, pd.DataFrame)
    }
    tables["history"] = _stacked(runs, lambda run: run.history.assign(symbol=run.stocks[0].symbol))
    spec, stocks = runs[0].spec, [run.stocks[0] for run in runs]
    traded = backtest_stocks(tables["predictions"], stocks, spec.backtest, spec.seed)
    return replace(runs[0], stocks=stocks, backtest=traded, fits=[], **tables)


def run_reproduction(setup: Setup, cache: Path | None = None) -> Reproduction:
    """Fits and searches are kept under `cache`, so that a stopped run goes on."""
    study, runs, tunings = setup.study, list[Experiment](), dict[tuple[str, str], Tuning]()
    for stock in setup.stocks:
        own = {
            name: _tuned(search, stock, cache)
            for name, search in study.searches.items()
            if stock.case.symbol in (search.symbols or [stock.case.symbol])
        }
        tunings |= {(stock.case.symbol, name): tuning for name, tuning in own.items()}
        runs.append(run_compare(_with_winners(study, stock, own), [stock.bars], cache))
    scores = _stacked(runs, lambda run: figures.study_scores(run.metrics, run.predictions, run.stocks[0]))
    repeats = _stacked(runs, lambda run: figures.with_scaled_scores(run.runs, run.stocks[0]))
    return Reproduction(
        setup,
        _joined(runs),
        runs,
        tunings,
        scores,
        figures.side_by_side(study, scores),
        figures.stability(study, repeats),
        figures.best_points(study, scores),
        function_table(study.functions, runs[0].spec.seed) if study.functions else pd.DataFrame(),
    )
