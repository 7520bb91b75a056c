"""The state of an unfinished run, kept so that it can go on."""

import hashlib
from pathlib import Path

import jax
import numpy as np

from closecall.core.errors import ModelFileError
from closecall.core.weights_file import read_weights, write_weights
from closecall.forecasters.pretrained.settings import PretrainSettings
from closecall.forecasters.pretrained.trainer import TrainingState
from closecall.forecasters.pretrained.training_set import TrainingSet

_KEY = "closecall-checkpoint"


def identify_run(data: TrainingSet, settings: PretrainSettings, seed: int) -> str:
    digest = hashlib.sha256(f"{settings.model_dump_json()} {seed} {data.last_date}".encode())
    for array in (data.inputs, data.moves, data.importance):
        digest.update(array.data)
    return digest.hexdigest()


def save_checkpoint(state: TrainingState, run: str, path: Path) -> None:
    arrays = {str(index): np.asarray(leaf) for index, leaf in enumerate(jax.tree.leaves(state))}
    write_weights(path, _KEY, run, arrays)


def load_checkpoint(like: TrainingState, run: str, path: Path) -> TrainingState:
    try:
        saved_run, arrays = read_weights(path, _KEY)
    except (OSError, ValueError) as error:
        raise ModelFileError(f"{path} is damaged, or is not a checkpoint. Delete it, or name another.") from error
    if saved_run != run:
        raise ModelFileError(
            f"{path} is the checkpoint of a run with other bars, settings or seed. Give the same ones, or "
            "delete it to start again."
        )
    return jax.tree.unflatten(jax.tree.structure(like), [arrays[str(index)] for index in range(len(arrays))])
