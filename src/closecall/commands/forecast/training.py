"""Train a model, test it on the latest dates, and forecast from the last close."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial

import pandas as pd

from closecall.commands.common.factors import join_spec_factors
from closecall.commands.common.plan import prepare
from closecall.commands.common.saved_model import build_model
from closecall.commands.forecast.blocks import Job, count_test_rows, forecast_in_blocks
from closecall.commands.forecast.latest import describe_latest
from closecall.commands.forecast.outlook import Outlook
from closecall.commands.forecast.spec import ForecastSpec
from closecall.core.errors import SettingError
from closecall.data.bars import Bars, find_last_date
from closecall.evaluation.predictions import concat_by_stock, tabulate_predictions, tabulate_settled
from closecall.evaluation.walk_forward import DatedFit, is_pretrained, replay, walk_forward
from closecall.features.dataset import Dataset
from closecall.forecasters.forecaster import Forecaster
from closecall.forecasters.registry import NAIVE

# A test with more forecasts than this for each model is made in blocks, after the fits.
_MOST_AT_ONCE = 200_000


def _forecast_next(fits: list[Forecaster], data: Dataset) -> list[pd.DataFrame]:
    return [tabulate_predictions(fit, data, data.latest) for fit in fits]


def _predict(tested: list[DatedFit], final: list[Forecaster], data: Dataset) -> tuple[pd.DataFrame, list[pd.DataFrame]]:
    return concat_by_stock(replay(tested, data)), _forecast_next(final, data)


def train_model(spec: ForecastSpec, stocks: list[Bars], held: Collection[str]) -> Outlook:
    if len(names := [name for name in spec.names if name != NAIVE]) > 1:
        raise SettingError(f"forecast takes one model, not {', '.join(names)}. Pick one with --model, or use compare.")
    one, horizon = replace(spec, models=tuple(names) or spec.models), spec.horizon or 1
    work = prepare(one, join_spec_factors(spec, stocks), steps=horizon)
    data, since = work.data, work.refits[0]
    is_large = work.is_sampled or count_test_rows(stocks, since) * horizon > _MOST_AT_ONCE
    # The fit for the next closes is one more refit, at the last bar.
    refits = [*work.refits, find_last_date(stocks)]
    walk = walk_forward(work.learners, data, refits, spec.seed, None if is_large else tabulate_settled)
    fits = list(walk.latest.values())
    if is_large:
        job = Job(fits, data.names, horizon, horizon, since, partial(_predict, walk.fits, fits), held)
        tally, latest = (found := forecast_in_blocks(spec, work.stocks, job)).tally, found.latest
    else:
        tally, latest = None, describe_latest(fits[0], _forecast_next(fits, data), data, work.stocks, horizon)
    evaluation = work.evaluate(walk, spec.seed, tally=tally, needs_test=not is_pretrained(work.learners, data))
    model = build_model(spec, work, fits, evaluation.metrics, evaluation.list_metrics)
    return Outlook(latest, model, work.plan, evaluation)
