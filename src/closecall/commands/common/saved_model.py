"""Making a saved model, and checking that one suits the options and the bars that it is used with."""

import json
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from closecall.commands.common.factors import list_given_settings
from closecall.commands.common.fingerprints import check_code, measure_levels, probe_code
from closecall.commands.common.inputs import find_lost_inputs
from closecall.commands.common.plan import Workload
from closecall.commands.common.spec import SavingSpec
from closecall.core.errors import ModelFileError, SettingError
from closecall.core.splits import format_date
from closecall.data.bars import FACTOR, Bars, find_last_date
from closecall.features.factors import join_factors, list_columns, parse_factor_name, read_factors
from closecall.features.names import OWN
from closecall.forecasters.archive import SavedModel
from closecall.forecasters.forecaster import Forecaster

# With this many dates since it was saved, a model's record on them speaks before the one saved with it.
FEWEST_FRESH = 60


def _to_records(table: pd.DataFrame | None) -> list[dict[str, Any]]:
    return [] if table is None else list(json.loads(table.to_json(orient="records", date_format="iso")))


def build_model(
    spec: SavingSpec, work: Workload, fits: list[Forecaster], record: pd.DataFrame, whole: pd.DataFrame | None = None
) -> SavedModel:
    """`record` has the scores of its test, and `whole` those over the list."""
    data, fit = work.data, fits[0]
    # A model that has learnt from stocks without an input does not need it.
    spared = {name for lost in find_lost_inputs(work.stocks, data.names).values() for name in lost}
    needed = [name for name in data.filled_names() if name not in spared]
    return SavedModel(
        forecasters=fits,
        features=work.plan.features,
        inputs=list(data.names),
        needed=needed if (fit.learner.needs_inputs(fit.state) if data.ranking else fit.learner.reads_inputs) else [],
        horizon=work.plan.horizon,
        frequency=work.stocks[0].frequency,
        record=_to_records(record.drop(columns="fit_seconds")),
        factor_settings=list_given_settings(work.stocks[0].factors),
        plugins=list(spec.plugins),
        list_record=_to_records(whole),
        probe=probe_code(fit, data.names, data.horizon, data.holding),
        anchors={} if data.ranking else measure_levels(fit, data.names, work.stocks),
        command=spec.command,
    )


def admit_model(spec: SavingSpec, model: SavedModel, stocks: list[Bars]) -> list[Bars]:
    """Refuse a model that does not suit the run, and return the stocks with its factors."""
    _check_options(spec, model, path := Path(spec.load or ""))
    stocks = _join_its_factors(spec, model, stocks, path)
    _check_bars(model, stocks, path)
    check_code(model, path)
    return stocks


def _has_settings(model: SavedModel, settings: dict[str, dict[str, Any]]) -> bool:
    name, own = model.forecasters[0].name, model.forecasters[0].learner.settings
    given = own.parse(own.model_dump() | settings.get(name, {}), f"{name} setting")
    return set(settings) <= {name} and given.model_dump(context="saved") == own.model_dump(context="saved")


def _check_options(spec: SavingSpec, model: SavedModel, path: Path) -> None:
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
    if model.command == "rank" and spec.horizon not in (None, model.horizon):
        raise SettingError(f"{path} was trained for a horizon of {model.horizon}. Drop --horizon, or train it again.")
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


def _join_its_factors(spec: SavingSpec, model: SavedModel, stocks: list[Bars], path: Path) -> list[Bars]:
    """Join the model's own factors, under the lags that it was trained with."""
    needed = [name for name in model.needed if name.startswith(FACTOR)]
    given = read_factors(spec.factors, model.factor_settings)
    offered = {column for factor in given for column in list_columns(factor)}
    if missing := dict.fromkeys(parse_factor_name(name) for name in needed if name not in offered):
        gives = f", and --factors gives {', '.join(factor.name for factor in given)}" if given else ""
        raise ModelFileError(
            f"{path} needs the factors {', '.join(missing)}{gives}. Pass --factors for each file that it was trained "
            "with, under the same column and file names."
        )
    return join_factors(stocks, [factor for factor in given if set(list_columns(factor)) & set(needed)])


def _check_bars(model: SavedModel, stocks: list[Bars], path: Path) -> None:
    if stocks[0].frequency != model.frequency:
        raise ModelFileError(
            f"{path} was trained on {model.frequency} bars, and these are {stocks[0].frequency}. Train a new model."
        )
    if (last := find_last_date(stocks)) < (seen := model.forecasters[0].seen_until):
        raise ModelFileError(
            f"{path} has seen the bars up to {format_date(seen)}, but these end on {format_date(last)}, "
            "so it would forecast what it already knows. Give newer bars, or train a model on these."
        )


def check_inputs(model: SavedModel, filled: Collection[str], path: Path) -> None:
    if missing := [name for name in model.needed if name not in filled]:
        raise ModelFileError(
            f"{path} needs the input {missing[0].removeprefix(OWN)}, for which these bars give no value. "
            "Give a file with the columns that it was trained on, or train a model on this one."
        )
