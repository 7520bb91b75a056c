"""A network of the one trainer's, pretrained on a whole market. It is stored as one safetensors file."""

import datetime
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, BeforeValidator, PlainSerializer

from closecall.core.weights_file import read_weights, write_weights
from closecall.forecasters.learner import State
from closecall.forecasters.pretrained.vintages import Record, reading_weights
from closecall.forecasters.pretrained.weights_setting import NONE
from closecall.forecasters.serialization import extract_arrays, restore_arrays

_KEY = "closecall-network"


def _locate(weights: object) -> object:
    return os.path.abspath(os.path.expanduser(str(weights))) if weights != NONE else NONE  # noqa: PTH100, PTH111


# A saved model holds all its weights, and must open without that file.
NetworkFile = Annotated[
    str, BeforeValidator(_locate), PlainSerializer(lambda weights, info: NONE if info.context == "saved" else weights)
]


class NetworkFacts(BaseModel, frozen=True, extra="forbid", defer_build=True):
    format: Literal[1] = 1
    model: str
    settings: dict[str, Any]
    features: str
    horizon: int
    # No input and no outcome that it learnt from is later than this.
    seen_until: datetime.date
    stocks: int
    bars: int
    records: tuple[Record, ...] = ()


class _Stored(BaseModel, defer_build=True):
    facts: NetworkFacts
    state: dict[Literal["scaler", "target", "weights"], Any]


@dataclass(frozen=True)
class PretrainedNetwork:
    facts: NetworkFacts
    # As the trainer's fit leaves it.
    state: State

    @property
    def seen_until(self) -> np.datetime64:
        return np.datetime64(self.facts.seen_until, "D")


def save_network(network: PretrainedNetwork, path: Path) -> None:
    arrays: dict[str, np.ndarray] = {}
    stored = _Stored(facts=network.facts, state=extract_arrays(network.state, "", arrays))
    write_weights(path, _KEY, stored.model_dump_json(), arrays)


def load_network(path: str | Path) -> PretrainedNetwork:
    with reading_weights(Path(path)):
        text, arrays = read_weights(Path(path).expanduser(), _KEY)
        stored = _Stored.model_validate_json(text)
        state = restore_arrays(stored.state, arrays)
        return PretrainedNetwork(stored.facts, {key: state[key] for key in ("scaler", "target", "weights")})
