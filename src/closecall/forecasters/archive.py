"""A saved model: one zip of JSON and safetensors. Reading it runs no code, and unpacks nothing to disk."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, fields
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from pydantic import TypeAdapter
from safetensors import SafetensorError

from closecall.core.errors import ModelFileError, OutputError, SettingError
from closecall.core.files import check_writable, write_atomically, writing_to
from closecall.data.bars import Frequency
from closecall.data.readers.limits import read_entry
from closecall.features.catalogue import is_known
from closecall.forecasters.forecaster import Forecaster
from closecall.forecasters.learner import Learner
from closecall.forecasters.manifest import Anchor, Manifest, StoredForecaster, check_agreement
from closecall.forecasters.registry import list_models, make_learner
from closecall.forecasters.serialization import extract_arrays, restore_arrays
from closecall.forecasters.upgrade import FORMAT, upgrade

_MANIFEST, _ARRAYS = "closecall-model.json", "arrays.safetensors"
# Unpacked. JSON takes many times its size in memory.
MAX_BYTES = {_MANIFEST: 256 << 20, _ARRAYS: 1 << 30}
_TOO_LARGE = "its {} is over the limit of {:,} MB"
_BAD_BYTES = (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error, SafetensorError)
_BAD_CONTENTS = (KeyError, TypeError, ValueError, SettingError)


@dataclass(frozen=True)
class SavedModel:
    forecasters: list[Forecaster]  # the model, then the last close with its ranges
    features: str
    inputs: list[str]
    # The inputs that the training bars had values for. New bars must have them too.
    needed: list[str]
    horizon: int
    frequency: Frequency
    # Rows of metrics.csv from the run that trained it.
    record: list[dict[str, Any]]
    # By factor. Those that it needs are among the `needed` inputs.
    factor_settings: dict[str, dict[str, Any]] = field(default_factory=dict)
    # The names of the plugins that it was trained with.
    plugins: list[str] = field(default_factory=list)
    # Rows of list_metrics.csv from the run that trained it.
    list_record: list[dict[str, Any]] = field(default_factory=list)
    # For a model with a user's code, what that gave on some fixed bars.
    probe: list[float] = field(default_factory=list)
    # For a model of price levels, each stock's at the last date that it has seen.
    anchors: dict[str, Anchor] = field(default_factory=dict)
    # The one that saved it. A ranking has no last close among its forecasters, and its horizon is the holding period.
    command: str = "forecast"


# The manifest holds these as they are.
_COPIED = [each.name for each in fields(SavedModel) if each.name != "forecasters"]


def check_model_path(path: Path) -> None:
    """Refuse a place that cannot be written, or that holds anything but an earlier saved model."""
    check_writable(path.parent)
    with writing_to(path):
        # A zip names its first entry in its first bytes, so this also knows a model that is damaged further on.
        if path.exists():
            with path.open("rb") as file:
                if _MANIFEST.encode() not in file.read(100):
                    raise OutputError(f"{path} exists and is not a saved model. Choose another name for --save.")


def check_savable(name: str, learner: Learner[Any]) -> None:
    if not learner.is_savable:
        raise SettingError(
            f"{name} cannot be saved, because that would take a pickle, which runs code when it is loaded. "
            "Drop --save, and train it in each run."
        )


def save_model(model: SavedModel, path: Path) -> None:
    check_savable(model.forecasters[0].name, model.forecasters[0].learner)
    check_model_path(path)
    arrays: dict[str, np.ndarray] = {}
    stored = [
        StoredForecaster(
            name=forecaster.name,
            settings=forecaster.learner.settings.model_dump(context="saved"),
            state=extract_arrays(forecaster.state, f"{forecaster.name}/state", arrays),
            calibration=extract_arrays(forecaster.calibration, f"{forecaster.name}/calibration", arrays),
        )
        for forecaster in model.forecasters
    ]
    manifest = Manifest(
        format=FORMAT,
        written_by=f"closecall {version('closecall')}",
        seen_until=model.forecasters[0].seen_until.astype(datetime),
        forecasters=stored,
        **{name: getattr(model, name) for name in _COPIED},
    )
    entries = {_MANIFEST: manifest.model_dump_json(indent=1).encode(), _ARRAYS: safetensors.numpy.save(arrays)}
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, entry in entries.items():
            if len(entry) > MAX_BYTES[name]:
                excess = _TOO_LARGE.format(name, MAX_BYTES[name] >> 20)
                raise OutputError(f"Cannot save {path}: {excess}. Use a smaller model or a shorter horizon.")
            archive.writestr(zipfile.ZipInfo(name), entry, zipfile.ZIP_DEFLATED)
    with writing_to(path):
        path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically({path: content.getvalue()})


def reject_damaged(path: Path, cause: Exception) -> ModelFileError:
    detail = (str(cause).splitlines() or [type(cause).__name__])[0][:200]
    return ModelFileError(
        f"{path} is damaged, or is not a closecall model ({detail}). Restore it, or train it again with --save."
    )


@contextmanager
def blame_damage(path: Path) -> Iterator[None]:
    """Using a model fails so if its archive was whole, but what it holds is not what a fit leaves."""
    try:
        yield
    except (AttributeError, LookupError, MemoryError, TypeError, ValueError) as error:
        raise reject_damaged(path, error) from error


def load_model(path: Path) -> SavedModel:
    try:
        with zipfile.ZipFile(path) as archive:
            return _read(path, archive)
    except FileNotFoundError as error:
        raise ModelFileError(f"{path} does not exist. Check the path, or train a model with --save.") from error
    except (*_BAD_BYTES, *_BAD_CONTENTS) as error:
        raise reject_damaged(path, error) from error


def _unpack(archive: zipfile.ZipFile, name: str) -> bytes:
    entry = archive.getinfo(name)
    if entry.file_size > MAX_BYTES[name]:
        raise ValueError(_TOO_LARGE.format(name, MAX_BYTES[name] >> 20))
    return read_entry(archive, entry)


def _read(path: Path, archive: zipfile.ZipFile) -> SavedModel:
    written = TypeAdapter(dict[str, Any]).validate_json(_unpack(archive, _MANIFEST))
    if written["format"] > FORMAT:
        raise ModelFileError(
            f"{path} has format {written['format']}, and this closecall reads up to {FORMAT}. Upgrade it."
        )
    manifest = Manifest.model_validate(upgrade(written))
    arrays = safetensors.numpy.load(_unpack(archive, _ARRAYS))
    unknown = [name for name in manifest.inputs if not is_known(name)]
    unknown += [stored.name for stored in manifest.forecasters if stored.name not in list_models()]
    if unknown and manifest.plugins:
        raise ModelFileError(
            f"{path} needs {unknown[0]}, from the plugin {' or '.join(manifest.plugins)}. "
            "If you trust that file, pass it with --plugin."
        )
    if unknown:
        raise ValueError(f"nothing is named {unknown[0]!r}")
    forecasters = [
        Forecaster(
            stored.name,
            make_learner(stored.name, stored.settings),
            restore_arrays(stored.state, arrays),
            restore_arrays(stored.calibration, arrays),
            np.datetime64(manifest.seen_until, "s"),
        )
        for stored in manifest.forecasters
    ]
    if arrays:
        raise ValueError(f"nothing reads the array {next(iter(arrays))}")
    check_agreement(manifest, forecasters)
    return SavedModel(forecasters, **{name: getattr(manifest, name) for name in _COPIED})
