"""Forecast with a saved model, and score it on the dates that it has not seen."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from closecall.backtest.settings import BacktestSettings
from closecall.commands.common.evaluation import evaluate
from closecall.commands.common.plan import Plan
from closecall.commands.forecast.fingerprints import check_code
from closecall.commands.forecast.spec import ForecastSpec
from closecall.commands.forecast.table import Outlook, date_forecasts
from closecall.core.errors import ModelFileError, SettingError
from closecall.core.splits import format_date
from closecall.data.bars import FACTOR, Bars
from closecall.data.factors.load import load_factors
from closecall.evaluation import metrics
from closecall.evaluation.caveats import Reliance, mark_reliance, restore_caveats
from closecall.evaluation.leaks import list_outside, name_inputs, select_incredible
from closecall.evaluation.list_metrics import is_too_early, restore_scores
from closecall.evaluation.predictions import concat_by_stock, tabulate_predictions
from closecall.evaluation.verdict import Verdict
from closecall.evaluation.walk_forward import HISTORY_COLUMNS, Walk
from closecall.features.catalogue import OWN
from closecall.features.dataset import Dataset, build_dataset
from closecall.features.factors import join_factors, list_columns, parse_factor_name
from closecall.forecasters.archive import SavedModel, reject_damaged

_FEWEST_FRESH = 60


def _has_settings(model: SavedModel, settings: dict[str, dict[str, Any]]) -> bool:
    name, own = model.forecasters[0].name, model.forecasters[0].learner.settings
    given = own.parse(own.model_dump() | settings.get(name, {}), f"{name} setting")
    return set(settings) <= {name} and given.model_dump(context="saved") == own.model_dump(context="saved")


def _check_options(spec: ForecastSpec, model: SavedModel, path: Path) -> None:
    name, seen = model.forecasters[0].name, model.forecasters[0].seen_until
    clashes = {
        "--model": spec.models not in ((), (name,)),
        "--features": spec.features not in (None, model.features),
        "--factors": bool(spec.factors) and not any(name.startswith(FACTOR) for name in model.inputs),
        # The run.toml of the run that trained it repeats its settings and its test, which is no clash.
        "--set": bool(spec.settings)
        or not _has_settings(model, spec.model_settings)
        or spec.factor_settings not in ({}, model.factor_settings),
        "--folds": spec.folds != 1 and not spec.refit_dates,
    }
    if clash := next((option for option, given in clashes.items() if given), None):
        raise SettingError(f"--load only predicts, with the {name} model in {path} as it was trained. Drop {clash}.")
    if (spec.horizon or 0) > model.horizon:
        raise SettingError(
            f"--horizon {spec.horizon} is beyond the {model.horizon} that {path} was trained for. "
            "Ask for fewer bars, or train it again with that horizon."
        )
    if spec.test_start and not spec.refit_dates and np.datetime64(spec.test_start) <= seen:
        raise SettingError(
            f"{path} has seen the bars up to {format_date(seen)}, so --test-start {spec.test_start} would score it "
            "on its own training. Choose a later date, or none."
        )


def _join_its_factors(spec: ForecastSpec, model: SavedModel, stocks: list[Bars], path: Path) -> list[Bars]:
    """Join the model's own factors, under the lags that it was trained with."""
    needed = [name for name in model.needed if name.startswith(FACTOR)]
    given = load_factors(spec.factors, model.factor_settings)
    offered = {column for factor in given for column in list_columns(factor)}
    if missing := dict.fromkeys(parse_factor_name(name) for name in needed if name not in offered):
        gives = f", and --factors gives {', '.join(factor.name for factor in given)}" if given else ""
        raise ModelFileError(
            f"{path} needs the factors {', '.join(missing)}{gives}. Pass --factors for each file that it was trained "
            "with, under the same column and file names."
        )
    return join_factors(stocks, [factor for factor in given if set(list_columns(factor)) & set(needed)])


def _check_bars(model: SavedModel, data: Dataset, stocks: list[Bars], path: Path) -> None:
    if stocks[0].frequency != model.frequency:
        raise ModelFileError(
            f"{path} was trained on {model.frequency} bars, and these are {stocks[0].frequency}. Train a new model."
        )
    if data.dates.max() < (seen := model.forecasters[0].seen_until):
        raise ModelFileError(
            f"{path} has seen the bars up to {format_date(seen)}, but these end on {format_date(data.dates.max())}, "
            "so it would forecast what it already knows. Give newer bars, or train a model on these."
        )
    filled = data.filled_names()
    if missing := [name for name in model.needed if name not in filled]:
        raise ModelFileError(
            f"{path} needs the input {missing[0].removeprefix(OWN)}, for which these bars give no value. "
            "Give a file with the columns that it was trained on, or train a model on this one."
        )


def apply_saved_model(spec: ForecastSpec, stocks: list[Bars], model: SavedModel) -> Outlook:
    _check_options(spec, model, path := Path(spec.load or ""))
    stocks = _join_its_factors(spec, model, stocks, path)
    data = build_dataset(stocks, model.inputs, model.horizon)
    _check_bars(model, data, stocks, path)
    check_code(model, path)
    horizon = spec.horizon or model.horizon
    rows = np.union1d(data.origins[data.dates[data.origins] >= model.forecasters[0].seen_until], data.latest)
    is_latest = np.isin(rows, data.latest).repeat(data.horizon)
    try:
        tables = [tabulate_predictions(forecaster, data, rows) for forecaster in model.forecasters]
        table = date_forecasts([each[is_latest] for each in tables], data, stocks)
        record, whole = _restore_record(model), restore_scores(model.list_record)
    except (AttributeError, LookupError, MemoryError, TypeError, ValueError) as error:
        # The archive was whole, but what it holds is not what a fit leaves.
        raise reject_damaged(path, error) from error
    predictions = concat_by_stock([each.dropna(subset="actual") for each in tables])
    if spec.test_start:
        predictions = predictions[predictions["target_date"] >= pd.Timestamp(spec.test_start)]
    predictions, table, record, whole = (
        part[part["horizon"] <= horizon].reset_index(drop=True) for part in (predictions, table, record, whole)
    )
    trading, name = BacktestSettings(**spec.backtest), model.forecasters[0].name
    walk = Walk(predictions, pd.DataFrame(columns=HISTORY_COLUMNS), {}, {each.name: each for each in model.forecasters})
    evaluation = evaluate(
        walk, stocks, trading, spec.seed, partial(_audit, model, record), model.horizon, is_growing=True
    )
    plan = Plan((name,), model.features, horizon, spec.refit_dates, spec.model_settings, trading)
    # Once the model has a record of its own on these bars, that speaks before the one saved with it.
    is_fresh = evaluation.metrics["n"].max() >= _FEWEST_FRESH
    if is_fresh and not any(map(is_too_early, evaluation.list_metrics.itertuples())):
        return Outlook(table, model, plan, evaluation)
    return Outlook(table, model, plan, evaluation, _judge_record(model, record, whole))


def _restore_record(model: SavedModel) -> pd.DataFrame:
    kinds: dict[str, object] = {"symbol": str, "model": str, "verdict": str, "horizon": int, "n": int}
    kinds |= dict.fromkeys(("first_target", "last_target"), "datetime64[ms]")
    table = pd.DataFrame(model.record, columns=metrics.COLUMNS).astype(dict.fromkeys(metrics.COLUMNS, float) | kinds)
    return table.join(restore_caveats(model.record))


def _audit(model: SavedModel, record: pd.DataFrame, scores: pd.DataFrame) -> dict[str, Reliance]:
    """Nothing can be trained again here, so a gain that is too large is believed only if it was when it was saved."""
    name, outside = model.forecasters[0].name, name_inputs(list_outside(model.needed))
    if len(suspect := record[record["verdict"] == metrics.SUSPECT]):
        return {name: Reliance(tuple(suspect["unchecked"].iloc[0].split(", ")), is_suspect=True)}
    was_cleared = (select_incredible(record, name)["unchecked"] != "").any()
    return {name: Reliance(outside, len(select_incredible(scores, name)) > 0 and not was_cleared)} if outside else {}


def _judge_record(model: SavedModel, record: pd.DataFrame, whole: pd.DataFrame) -> Verdict:
    """A record that names no unchecked inputs, though the model reads some, was never audited."""
    if (record["unchecked"] != "").any() or (whole["unchecked"] != "").any():
        return Verdict(record, whole)
    found = _audit(model, record, record)
    return Verdict(mark_reliance(record, found), mark_reliance(whole, found))
