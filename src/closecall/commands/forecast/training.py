"""Train a model, test it on the latest dates, and forecast from the last close."""

import json
from dataclasses import replace
from typing import Any

import pandas as pd

from closecall.commands.common.factors import join_spec_factors, list_given_settings
from closecall.commands.common.plan import prepare
from closecall.commands.forecast.fingerprints import measure_levels, probe_code
from closecall.commands.forecast.inputs import find_lost_inputs
from closecall.commands.forecast.spec import ForecastSpec
from closecall.commands.forecast.table import Outlook, date_forecasts
from closecall.core.errors import SettingError
from closecall.data.bars import Bars
from closecall.evaluation.predictions import tabulate_predictions
from closecall.evaluation.walk_forward import is_pretrained, walk_forward
from closecall.forecasters.archive import SavedModel
from closecall.forecasters.registry import NAIVE


def train_model(spec: ForecastSpec, stocks: list[Bars]) -> Outlook:
    if len(names := [name for name in spec.names if name != NAIVE]) > 1:
        raise SettingError(f"forecast takes one model, not {', '.join(names)}. Pick one with --model, or use compare.")
    work = prepare(replace(spec, models=tuple(names) or spec.models), join_spec_factors(spec, stocks))
    data = work.data
    # The fit for the next closes is one more refit, at the last bar.
    walk = walk_forward(work.learners, data, [*work.refits, data.dates.max()], spec.seed)
    evaluation = work.evaluate(walk, spec.seed, needs_test=not is_pretrained(work.learners, data))
    # A model that has learnt from stocks without an input does not need it.
    spared = {name for lost in find_lost_inputs(work.stocks, data.names).values() for name in lost}
    needed = [name for name in data.filled_names() if name not in spared]
    model = SavedModel(
        forecasters=evaluation.fits,
        features=work.plan.features,
        inputs=list(data.names),
        needed=needed if evaluation.fits[0].learner.reads_inputs else [],
        horizon=data.horizon,
        frequency=stocks[0].frequency,
        record=_to_records(evaluation.metrics.drop(columns="fit_seconds")),
        factor_settings=list_given_settings(work.stocks[0].factors),
        plugins=list(spec.plugins),
        list_record=_to_records(evaluation.list_metrics),
        probe=probe_code(evaluation.fits[0], data.names, data.horizon),
        anchors=measure_levels(evaluation.fits[0], data.names, work.stocks),
    )
    tables = [tabulate_predictions(forecaster, data, data.latest) for forecaster in model.forecasters]
    return Outlook(date_forecasts(tables, data, stocks), model, work.plan, evaluation)


def _to_records(table: pd.DataFrame) -> list[dict[str, Any]]:
    return list(json.loads(table.to_json(orient="records", date_format="iso")))
