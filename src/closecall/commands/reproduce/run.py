"""Run a study's recipe on each of its stocks, beside the last close and `auto`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from closecall.commands.common.evaluation import Evaluation
from closecall.commands.common.function import command
from closecall.commands.common.options import share_options
from closecall.commands.common.output import FIT_CACHE, check_output
from closecall.commands.common.request import parse_spec
from closecall.commands.common.spec import RunSpec
from closecall.commands.common.study import Search, Study, load_study, resolve_variant
from closecall.commands.common.tally import tally_predictions
from closecall.commands.compare.result import CompareResult
from closecall.commands.compare.run import run_comparison
from closecall.commands.compare.spec import CompareSpec
from closecall.commands.reproduce import figures
from closecall.commands.reproduce.budget import FULL, QUICK
from closecall.commands.reproduce.files import export_configs, name_files
from closecall.commands.reproduce.result import ExportResult, ReproduceResult
from closecall.commands.reproduce.setup import PreparedCase, Setup, set_up
from closecall.commands.reproduce.spec import ReproduceSpec
from closecall.commands.reproduce.swarm_table import score_swarms
from closecall.commands.tune.result import TuneResult
from closecall.commands.tune.run import run_tuning
from closecall.commands.tune.spec import TuneSpec
from closecall.core.errors import SettingError
from closecall.forecasters.registry import AUTO, make_learner
from closecall.search.lookup import locate_search


@command(ReproduceSpec)
def reproduce(spec: ReproduceSpec) -> ReproduceResult | ExportResult:
    """Returns:
        A ReproduceResult, whose `figures` table sets the published figures beside those found here. With `export`
        and no `out`, an ExportResult.

    Example:
        >>> import closecall
        >>> download = closecall.fetch("000001.SZ", start="2019-01-01", end="2019-12-31", out="closecall-data")
        >>> closecall.reproduce("lstm-sweeps", export="sweeps.toml").paths[0].name
        'sweeps.toml'
    """
    if spec.quick and spec.budget not in (None, QUICK):
        raise SettingError(f"--quick and --budget {spec.budget} name two budgets. Drop one.")
    study = load_study(spec.study)
    check_output(spec, spec.out, name_files(study))
    setup = set_up(study, QUICK if spec.quick else spec.budget or FULL, spec)
    if spec.export:
        paths = export_configs(setup, Path(spec.export))
        if not spec.out:
            return ExportResult(spec, setup, paths)
    return _run_study(spec, setup)


def _run_study(spec: ReproduceSpec, setup: Setup) -> ReproduceResult:
    study, comparisons, tunings = setup.study, list[CompareResult](), dict[tuple[str, str], TuneResult]()
    for stock in setup.stocks:
        symbol = stock.case.symbol
        own = {
            name: _tune(each, stock) for name, each in study.searches.items() if symbol in (each.symbols or [symbol])
        }
        tunings |= {(symbol, name): tuning for name, tuning in own.items()}
        comparisons.append(run_comparison(_add_winners(study, stock.spec, own), [stock.bars]))
    scores = _stack(figures.compute_scores(own.metrics, own.predictions, own.stocks[0]) for own in comparisons)
    repeats = _stack(figures.add_scaled_scores(own.runs, own.stocks[0]) for own in comparisons)
    votes = {stock.case.symbol: stock.votes.rename_axis("feature").reset_index() for stock in setup.stocks}
    evaluation = _join([own.evaluation for own in comparisons], spec.seed)
    return ReproduceResult(
        spec=spec,
        stocks=evaluation.stocks,
        plan=comparisons[0].plan,
        evaluation=evaluation,
        setup=setup,
        comparisons=comparisons,
        tunings=tunings,
        figures=figures.compare_figures(study, scores).assign(budget=setup.size),
        scores=scores.assign(budget=setup.size),
        steps=figures.tabulate_steps(study, scores).assign(budget=setup.size),
        stability=figures.measure_stability(study, repeats),
        best_points=figures.find_best_points(study, scores),
        trials=_stack_by_key({key: tuning.trials for key, tuning in tunings.items()}, ["symbol", "search"]),
        votes=_stack_by_key(votes if study.committee else {}, ["symbol"]),
        functions=score_swarms(study.functions, spec.seed) if study.functions else pd.DataFrame(),
        variants=_stack(own.variants for own in comparisons),
        runs=_stack(own.runs for own in comparisons),
    )


def _tune(search: Search, stock: PreparedCase) -> TuneResult:
    values = resolve_variant(stock.spec.variants, search.variant) | search.trial_settings
    model, features = values.pop("model"), values.pop("features")
    fixed = {name: value for name, value in values.items() if name not in search.space}
    options = share_options(stock.spec, RunSpec)
    options |= search.model_dump(include={"search", "trials", "particles", "literal", "space"})
    options |= {"models": [model], "features": features, "model_settings": {model: fixed}, "folds": 1}
    patience = getattr(make_learner(model, fixed).settings, "patience", 0)
    spec = parse_spec(TuneSpec, options | {"trial_patience": max(patience, 1)})

    def locate(identity: dict[str, Any]) -> Path | None:
        return locate_search(Path(spec.out, FIT_CACHE), identity, search.trials) if spec.out else None

    return run_tuning(spec, [stock.bars], locate)


def _add_winners(study: Study, spec: CompareSpec, tunings: Mapping[str, TuneResult]) -> CompareSpec:
    variants = spec.variants | {
        name: {"model": study.searches[name].variant} | {setting: tuning.best[setting] for setting in tuning.space}
        for name, tuning in tunings.items()
    }
    return replace(spec, variants=variants, models=(*variants, AUTO))


def _stack(tables: Iterable[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables, ignore_index=True)


def _stack_by_key(tables: Mapping[Any, pd.DataFrame], keys: Sequence[str]) -> pd.DataFrame:
    return pd.concat(tables, names=keys).reset_index(keys).reset_index(drop=True) if tables else pd.DataFrame()


def _join(evaluations: list[Evaluation], seed: int) -> Evaluation:
    """Each stock keeps its own verdicts, so that they are those of its own config."""
    if len(evaluations) == 1:
        return evaluations[0]
    stocks, predictions = [own.stocks[0] for own in evaluations], _stack(own.predictions for own in evaluations)
    tally = tally_predictions(predictions, stocks, evaluations[0].backtest.settings, seed)
    return Evaluation(
        stocks,
        predictions,
        tally.sums,
        _stack(own.metrics for own in evaluations),
        _stack(own.history.assign(symbol=own.stocks[0].symbol) for own in evaluations),
        tally.backtest,
        _stack(own.factor_effects for own in evaluations),
        # A leak in one stock's fit taints that model's verdict over the list.
        dict(
            sorted((item for own in evaluations for item in own.reliance.items()), key=lambda item: item[1].is_suspect)
        ),
    )
