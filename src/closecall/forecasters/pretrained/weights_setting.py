"""Which weights a model uses, and how a fit keeps them."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, PlainSerializer, SerializationInfo

from closecall.data.bars import STANDARD_COLUMNS
from closecall.features.dataset import Dataset
from closecall.forecasters.learner import State
from closecall.forecasters.pretrained.vintages import Metadata, Vintage, load_shipped, load_vintage

SHIPPED, NONE = "shipped", "none"
# The key of a fit's state that holds the vintages.
VINTAGES = "vintages"


def _locate(weights: object) -> object:
    is_file = isinstance(weights, str | Path) and weights not in (SHIPPED, NONE)
    return str(Path(os.path.expanduser(str(weights))).absolute()) if is_file else weights  # noqa: PTH111


def _dump(weights: str, info: SerializationInfo) -> str:
    """A saved model holds the weights themselves, and may be passed on, so it tells of no folder."""
    return Path(weights).name if info.context == "saved" else weights


WeightsSetting = Annotated[str, BeforeValidator(_locate), PlainSerializer(_dump)]


def load_weights(weights: str) -> Sequence[Vintage]:
    return () if weights == NONE else load_shipped() if weights == SHIPPED else (load_vintage(Path(weights)),)


def pack_vintages(vintages: Sequence[Vintage]) -> State:
    return {VINTAGES: [{"metadata": each.metadata.model_dump(mode="json"), "arrays": each.arrays} for each in vintages]}


def unpack_vintages(state: State) -> list[Vintage]:
    """Return the vintages of any fit. Most models have none."""
    kept = state.get(VINTAGES, [])
    return [Vintage.from_arrays(each["arrays"], Metadata.model_validate(each["metadata"])) for each in kept]


def identify_weights(weights: str, data: Dataset) -> bytes:
    """Return a digest of the weights, and of the bars that they read for a dataset."""
    digest = hashlib.sha256()
    for vintage in load_weights(weights):
        digest.update(vintage.checksum.encode())
    for bars in (source.bars for source in data.sources):
        digest.update(repr(bars.instrument).encode())
        digest.update(bars.frame.loc[: data.dates.max(), list(STANDARD_COLUMNS)].to_numpy().tobytes())
    return digest.digest()
