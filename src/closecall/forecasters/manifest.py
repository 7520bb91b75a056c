"""The JSON part of a saved model, in the current format."""

from datetime import datetime
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, Field, NaiveDatetime, TypeAdapter

from closecall.data.bars import Frequency
from closecall.data.parsing.timestamps import YEARS
from closecall.forecasters.forecaster import Forecaster
from closecall.forecasters.learner import LEVELS
from closecall.forecasters.pretrained.weights_setting import VINTAGES, unpack_vintages
from closecall.forecasters.registry import NAIVE

MAX_INPUTS = 10_000
_Moment = Annotated[NaiveDatetime, Field(ge=datetime(YEARS[0], 1, 1), le=datetime(YEARS[1], 1, 1))]


class StoredForecaster(BaseModel, defer_build=True):
    name: str
    settings: dict[str, Any]
    state: dict[str, Any]
    calibration: dict[str, Any]


class Anchor(BaseModel, defer_build=True):
    date: str
    levels: list[float]


class _Score(BaseModel, defer_build=True):
    """What a row of the record must have for its verdict to be told."""

    symbol: str
    model: str
    horizon: int = Field(ge=1, strict=True)
    n: int = Field(ge=0, strict=True)
    first_target: _Moment
    last_target: _Moment


class Manifest(BaseModel, defer_build=True):
    format: int
    written_by: str
    seen_until: _Moment
    features: str
    inputs: list[str] = Field(max_length=MAX_INPUTS)
    needed: list[str] = Field(max_length=MAX_INPUTS)
    horizon: int = Field(ge=1, le=1000)
    frequency: Frequency
    record: list[dict[str, Any]]
    factor_settings: dict[str, dict[str, Any]]
    plugins: list[str]
    list_record: list[dict[str, Any]]
    probe: list[float]
    anchors: dict[str, Anchor]
    command: Literal["forecast", "rank"]
    forecasters: list[StoredForecaster] = Field(min_length=1, max_length=2)


def check_agreement(manifest: Manifest, forecasters: list[Forecaster]) -> None:
    """Parts that disagree would not always fail: NumPy stretches one horizon's numbers over many."""
    if manifest.command == "rank":
        unpack_vintages(forecasters[0].state)
        return
    name, scores = forecasters[0].name, TypeAdapter(list[_Score]).validate_python(manifest.record)
    # A pretrained model may have had no dates to be tested on.
    is_untested = not scores and VINTAGES in forecasters[0].state
    has_record = is_untested or any((score.model, score.horizon) == (name, 1) for score in scores)
    if forecasters[-1].name != NAIVE or not has_record:
        raise ValueError(f"it lacks the record of {name}, or the last close to set beside it")
    for forecaster in forecasters:
        unpack_vintages(forecaster.state)
        if np.shape(forecaster.calibration["offsets"]) != (manifest.horizon, len(LEVELS)):
            raise ValueError(f"its ranges are not for a horizon of {manifest.horizon}")
