"""The next closes, with the track record of the model that gives them."""

import json
from dataclasses import replace
from pathlib import Path

from closecall.core.errors import SettingError
from closecall.core.parallel import use_workers
from closecall.data.bars import Bars
from closecall.data.cleaning.staleness import find_stale_stocks, hold_back_early_bars
from closecall.data.load import Panel
from closecall.evaluation.predictions import prediction_table
from closecall.evaluation.walk_forward import walk_forward
from closecall.forecasters.archive import SavedModel, load_model
from closecall.forecasters.registry import NAIVE
from closecall.jobs.eligible import forecastable, lost_inputs, with_inputs_of
from closecall.jobs.factors import with_factors
from closecall.jobs.outlook import next_closes, with_statuses
from closecall.jobs.plan import plan
from closecall.jobs.result import Outlook, Run
from closecall.jobs.saved import run_saved
from closecall.jobs.spec import Spec


def run_forecast(spec: Spec, watched: Panel) -> Run:
    watched, path = forecastable(watched), Path(spec.load or "")
    model = load_model(path) if spec.load else None
    if model:
        watched = with_inputs_of(model, path, watched)
    stocks, early = hold_back_early_bars(watched.stocks)
    with use_workers(spec.jobs, spec.ray):
        # A saved model joins the factors itself, with the settings that it keeps.
        run = run_saved(spec, stocks, model, path) if model else _from_scratch(spec, with_factors(spec, stocks))
    assert run.outlook
    table = with_statuses(run.outlook.table, find_stale_stocks(stocks), early, watched.skipped)
    return replace(run, outlook=replace(run.outlook, table=table, skipped=watched.skipped, early=early))


def _from_scratch(spec: Spec, stocks: list[Bars]) -> Run:
    if len(names := [name for name in dict.fromkeys(spec.models) if name != NAIVE]) > 1:
        raise SettingError(f"forecast takes one model, not {', '.join(names)}. Pick one with --model, or use compare.")
    planned = plan(spec.model_copy(update={"models": tuple(names) or spec.models}), stocks)
    data = planned.data
    # The fit for the next closes is one more refit, at the last bar.
    walk = walk_forward(planned.learners, data, [*planned.refits, data.dates.max()], spec.seed)
    run = planned.scored(walk)
    # A model that has learnt from stocks without an input does not need it.
    spared = {name for lost in lost_inputs(stocks, data.names).values() for name in lost}
    needed = [name for name in data.filled_names() if name not in spared]
    model = SavedModel(
        list(walk.latest.values()),
        str(planned.spec.features),
        list(data.names),
        needed if next(iter(planned.learners.values())).reads_inputs else [],
        data.horizon,
        stocks[0].frequency,
        json.loads(run.metrics.drop(columns="fit_seconds").to_json(orient="records", date_format="iso")),
        plugins=list(spec.plugins),
        list_record=json.loads(run.list_metrics.to_json(orient="records", date_format="iso")),
    )
    tables = [prediction_table(forecaster, data, data.latest) for forecaster in model.forecasters]
    return replace(run, outlook=Outlook(next_closes(tables, data, stocks), model, run.metrics, run.list_metrics))
