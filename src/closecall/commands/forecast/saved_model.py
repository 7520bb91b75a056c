"""Forecast with a saved model, and score it on the dates that it has not seen."""

from collections.abc import Collection
from datetime import date
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from closecall.backtest.settings import BacktestSettings
from closecall.commands.common.evaluation import evaluate
from closecall.commands.common.plan import Plan
from closecall.commands.common.saved_model import FEWEST_FRESH, admit_model, check_inputs
from closecall.commands.forecast.blocks import Job, forecast_in_blocks
from closecall.commands.forecast.outlook import Outlook
from closecall.commands.forecast.spec import ForecastSpec
from closecall.data.bars import Bars
from closecall.evaluation import metrics
from closecall.evaluation.caveats import Reliance, mark_reliance, restore_caveats
from closecall.evaluation.leaks import list_outside, name_inputs, select_incredible
from closecall.evaluation.list_metrics import is_too_early, restore_scores
from closecall.evaluation.predictions import concat_by_stock, tabulate_predictions
from closecall.evaluation.verdict import Verdict
from closecall.evaluation.walk_forward import HISTORY_COLUMNS, Walk
from closecall.features.dataset import Dataset
from closecall.forecasters.archive import SavedModel, blame_damage


def _predict(
    model: SavedModel, first: date | None, horizon: int, data: Dataset
) -> tuple[pd.DataFrame, list[pd.DataFrame]]:
    rows = np.union1d(data.origins[data.dates[data.origins] >= model.forecasters[0].seen_until], data.latest)
    tables = [tabulate_predictions(forecaster, data, rows) for forecaster in model.forecasters]
    predictions = concat_by_stock([each.dropna(subset="actual") for each in tables])
    is_wanted = (predictions["horizon"] <= horizon) & (predictions["target_date"] >= pd.Timestamp(first or date.min))
    is_latest = np.isin(rows, data.latest).repeat(data.horizon)
    return predictions[is_wanted].reset_index(drop=True), [each[is_latest] for each in tables]


def apply_saved_model(spec: ForecastSpec, stocks: list[Bars], model: SavedModel, held: Collection[str]) -> Outlook:
    stocks, path, fits = admit_model(spec, model, stocks), Path(spec.load or ""), model.forecasters
    horizon = spec.horizon or model.horizon
    predict = partial(_predict, model, spec.test_start, horizon)
    job = Job(fits, model.inputs, model.horizon, horizon, fits[0].seen_until, predict, held)
    with blame_damage(path):
        found = forecast_in_blocks(spec, stocks, job)
        tables = _restore_record(model), restore_scores(model.list_record)
    check_inputs(model, found.filled, path)
    record, whole = (part[part["horizon"] <= horizon].reset_index(drop=True) for part in tables)
    trading, name = BacktestSettings(**spec.backtest), fits[0].name
    walk = Walk(found.tally.predictions, pd.DataFrame(columns=HISTORY_COLUMNS), {}, {each.name: each for each in fits})
    evaluation = evaluate(walk, found.tally, stocks, partial(_audit, model, record), model.horizon, is_growing=True)
    plan = Plan((name,), model.features, horizon, spec.refit_dates, spec.model_settings, trading)
    is_fresh = evaluation.metrics["n"].max() >= FEWEST_FRESH
    if is_fresh and not any(map(is_too_early, evaluation.list_metrics.itertuples())):
        return Outlook(found.latest, model, plan, evaluation)
    return Outlook(found.latest, model, plan, evaluation, _judge_record(model, record, whole))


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
