"""The state of an unfinished run, kept so that it can go on."""

import hashlib
from pathlib import Path

import jax
import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from closecall.core.errors import ModelFileError
from closecall.core.files import write_atomically, writing_to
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
    with writing_to(path):
        path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically({path: safetensors.numpy.save(arrays, {_KEY: run})})


def load_checkpoint(like: TrainingState, run: str, path: Path) -> TrainingState:
    leaves, structure = jax.tree.flatten(like)
    try:
        with safe_open(path, framework="numpy") as file:
            if (file.metadata() or {})[_KEY] != run:
                raise ModelFileError(
                    f"{path} is the checkpoint of a run with other bars, settings or seed. Give the same ones, or "
                    "delete it to start again."
                )
            return jax.tree.unflatten(structure, [file.get_tensor(str(index)) for index in range(len(leaves))])
    except (OSError, KeyError, SafetensorError) as error:
        raise ModelFileError(f"{path} is damaged, or is not a checkpoint. Delete it, or name another.") from error
