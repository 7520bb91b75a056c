"""The compiled parts of training: one epoch, and one forward pass.

Weights travel as one flat vector, so the optimiser compiles to a few kernels however many layers there are.
"""

import gc
import math
import threading
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from closecall.forecasters.learner import LEVELS, pinball_loss
from closecall.forecasters.neural.cache import compile_cached, enable_compile_cache
from closecall.forecasters.neural.device import choose_device, prepare_jax
from closecall.forecasters.neural.network import Network, Shape
from closecall.forecasters.neural.sequences import BLANK, find_sequence_rows, pad
from closecall.forecasters.neural.settings import TrainingSettings

# At this level the code runs as fast as at the highest, and compiles in two thirds of the time.
_COMPILER_OPTIONS: dict[str, Any] = {"xla_backend_optimization_level": 1, "xla_cpu_parallel_codegen_split_count": 4}
# XLA's older emitters save a third again, with the same results. A later JAX may refuse the option.
if jax.__version_info__ < (0, 11):
    _COMPILER_OPTIONS["xla_cpu_use_fusion_emitters"] = False
_ADAM = optax.scale_by_adam()
# An untrained network's quantiles are these far apart, in the target's units.
_GAPS = np.array([0.8, 0.55, 0.55, 0.55, 0.55, 0.8], np.float32)
_MEDIAN = len(LEVELS) // 2
# Turns the median and the gaps between neighbouring quantiles into the quantiles.
_LADDER = (np.arange(len(_GAPS))[:, None] < np.arange(len(LEVELS))).astype(np.float32)
_LADDER -= _LADDER[:, [_MEDIAN]]
# Gates must be able to close within a short training.
_GATE_SPEED = 4.0


class Gated(eqx.Module):
    """A network behind one gate an input. Pulling the gates toward zero shuts out inputs that do not help."""

    gates: np.ndarray
    network: Network


class EpochArrays(NamedTuple):
    """What an epoch reads, padded to a bucket."""

    inputs: Any
    targets: Any
    is_training: Any
    first: Any


class Rates(NamedTuple):
    """Settings that change no shape. They are arguments, so that a new value needs no new compilation."""

    learning_rate: float
    l2: float
    sparsity: float
    averaging: float
    gradient_clip: float
    quantile_weight: float


class Training(NamedTuple):
    weights: Any
    average: Any
    adam: Any


class Layout(NamedTuple):
    """How a batch is cut from the rows."""

    # The bars in a sequence, which is also what a forecast reads.
    steps: int
    # Its last steps, which give a loss.
    shared: int
    sequences: int

    def count_multiplications(self, weights: int) -> int:
        """Count a batch's. Each weight is multiplied once on the way forward, and twice on the way back."""
        return 3 * weights * self.steps * self.sequences


class Masks(NamedTuple):
    """Which steps of a padded sequence are real, and which of its shared ones give a loss."""

    is_live: Any
    is_scored: Any


def lay_out(network: type[Network], settings: TrainingSettings) -> Layout:
    most = (settings.window + 1) // 2 if settings.within_window else settings.shared_steps
    shared = min(settings.shared_steps, most) if network.causal else 1
    steps = settings.window + (0 if settings.within_window else shared - 1)
    return Layout(steps, shared, max(settings.batch_size // shared, 1))


@dataclass(frozen=True)
class Blueprint:
    """All that decides the compiled code."""

    network: type[Network]
    settings: TrainingSettings
    shape: Shape
    layout: Layout

    def draw(self, rng: np.random.Generator) -> Gated:
        return Gated(np.ones(self.shape.inputs), self.network(self.settings, self.shape, rng))


def _name_arrays(model: Any) -> dict[str, Any]:
    leaves = jax.tree.leaves_with_path(eqx.filter(model, eqx.is_inexact_array))
    return {jax.tree_util.keystr(path, simple=True, separator="."): leaf for path, leaf in leaves}


class Programs:
    """One blueprint's compiled functions, shared by all its seeds, folds and threads."""

    def __init__(self, blueprint: Blueprint) -> None:
        self.blueprint = blueprint
        arrays, self._rest = eqx.partition(blueprint.draw(np.random.default_rng(0)), eqx.is_inexact_array)
        self._tree = jax.tree.structure(arrays)
        self.shapes = {name: leaf.shape for name, leaf in _name_arrays(arrays).items()}
        self.size = sum(math.prod(shape) for shape in self.shapes.values())
        self.device = choose_device(blueprint.layout.count_multiplications(self.size))
        self._epoch, self._forward, self.inner_weights = (
            _compile_once(each, self.device) for each in (self._run_epoch, self._run_forward, self._read_inner_weights)
        )
        # The layout that the compiled code has, and which of its steps count. Padding changes both.
        self._room = blueprint.layout
        self._masks: Masks | None = None

    def train_epoch(
        self, training: Training, arrays: EpochArrays, ends: np.ndarray, rates: Rates, noise: np.ndarray
    ) -> tuple[Training, Array]:
        """Train on the sequences with these ends, in order. Also returns the mean loss."""
        own, room = self.blueprint.layout.sequences, self._room.sequences
        batches = -(-len(ends) // own)
        # Blank sequences fill out padded batches, so those can outnumber the rows.
        order = np.full(len(arrays.first) * (1 if self._masks is None else 2) + room, BLANK, np.int32)
        order[: batches * room].reshape(batches, room)[:, :own] = pad(ends, batches * own, BLANK).reshape(batches, own)
        return self._epoch(training, arrays, order, np.int32(batches), rates, noise, self._masks)

    def forward(self, weights: Any, sequences: np.ndarray) -> tuple[Array, Array]:
        """Return the mean and the quantiles at each sequence's shared steps."""
        return self._forward(weights, sequences, self._masks)

    def flatten(self, named: dict[str, np.ndarray]) -> np.ndarray:
        if {name: np.shape(each) for name, each in named.items()} != self.shapes:
            raise ValueError("its weights are not those of a network with its settings")
        return np.concatenate([np.ravel(named[name]) for name in self.shapes], dtype=np.float32)

    def unflatten(self, weights: Any) -> dict[str, Any]:
        stops = np.cumsum([np.prod(shape, dtype=int) for shape in self.shapes.values()])
        spans = zip(self.shapes.items(), [0, *stops[:-1]], stops, strict=True)
        return {name: weights[start:stop].reshape(shape) for (name, shape), start, stop in spans}

    def initialize(self, rng: np.random.Generator, start: dict[str, np.ndarray] | None = None) -> Training:
        weights = self.flatten(start or _name_arrays(self.blueprint.draw(rng)))
        adam = optax.ScaleByAdamState(np.int32(0), np.zeros_like(weights), np.zeros_like(weights))
        return jax.device_put(Training(weights, weights, adam), self.device)

    def _build_model(self, leaves: list[Array], *, is_training: bool = False) -> Gated:
        model = eqx.combine(jax.tree.unflatten(self._tree, leaves), self._rest)
        return model if is_training else eqx.nn.inference_mode(model)

    def _read_inner_weights(self, weights: Array, sequences: Array) -> dict[str, Array]:
        model = self._build_model(list(self.unflatten(weights).values()))
        return jax.vmap(lambda bars: model.network.inner_weights(bars * model.gates))(sequences)

    def _run_network(
        self, leaves: list[Array], sequences: Array, key: Array | None, masks: Masks | None
    ) -> tuple[Array, Array]:
        model = self._build_model(leaves, is_training=key is not None)
        keys = None if key is None else jax.random.split(key, len(sequences))
        padding = {} if masks is None else {"is_live": masks.is_live}
        raw = jax.vmap(lambda bars, key: model.network(bars * model.gates, key=key, **padding))(sequences, keys)
        raw = raw[:, -self.blueprint.layout.shared :]
        if not self.blueprint.settings.quantile_weight:
            return raw[..., 0], jnp.zeros_like(raw[..., 1:])
        mean, skew, gaps = raw[..., 0], raw[..., 1], jax.nn.softplus(raw[..., 2:] + np.log(np.e - 1)) * _GAPS
        return mean, (mean + skew)[..., None] + gaps @ _LADDER

    def _run_forward(self, weights: Array, sequences: Array, masks: Masks | None) -> tuple[Array, Array]:
        return self._run_network(list(self.unflatten(weights).values()), sequences, None, masks)

    def _score_batch(
        self, leaves: list[Array], arrays: EpochArrays, ends: Array, rates: Rates, key: Array, masks: Masks | None
    ) -> Array:
        rows = find_sequence_rows(ends, arrays.first[ends], self.blueprint.layout.steps)
        mean, quantiles = self._run_network(leaves, arrays.inputs[rows], key, masks)
        rows = rows[:, -self.blueprint.layout.shared :]
        losses = compute_loss(arrays.targets[rows], mean, quantiles, rates.quantile_weight).mean(axis=-1)
        counts = arrays.is_training[rows] if masks is None else arrays.is_training[rows] * masks.is_scored
        return (losses * counts).sum() / jnp.maximum(counts.sum(), 1)

    def _run_epoch(
        self,
        training: Training,
        arrays: EpochArrays,
        order: Array,
        batches: Array,
        rates: Rates,
        noise: Array,
        masks: Masks | None,
    ) -> tuple[Training, Array]:
        batch, key = self.blueprint.layout.sequences, jax.random.wrap_key_data(noise)
        is_gate = jnp.arange(len(training.weights)) < self.blueprint.shape.inputs

        def step(index: Array, carried: tuple[Training, Array]) -> tuple[Training, Array]:
            (weights, average, adam), total = carried
            ends = jax.lax.dynamic_slice_in_dim(order, index * batch, batch)
            leaves, step_key = list(self.unflatten(weights).values()), jax.random.fold_in(key, index)
            value, gradients = jax.value_and_grad(self._score_batch)(leaves, arrays, ends, rates, step_key, masks)
            gradient = jnp.concatenate([leaf.ravel() for leaf in gradients])
            gradient *= jnp.minimum(1, rates.gradient_clip / (jnp.linalg.norm(gradient) + 1e-9))
            update, adam = _ADAM.update(gradient + jnp.where(is_gate, rates.sparsity, rates.l2 * weights), adam)
            gates = jnp.maximum(weights - rates.learning_rate * _GATE_SPEED * (rates.sparsity > 0) * update, 0)
            weights = jnp.where(is_gate, gates, weights - rates.learning_rate * update)
            average = optax.incremental_update(weights, average, 1 - rates.averaging)
            return Training(weights, average, adam), total + value / batches

        return jax.lax.fori_loop(0, batches, step, (training, jnp.zeros(())))


def compute_loss(targets: Any, mean: Any, quantiles: Any, quantile_weight: float) -> Any:
    return (targets - mean) ** 2 + quantile_weight * pinball_loss(targets[..., None] - quantiles).mean(axis=-1)


def _compile_once(function: Any, device: Any) -> Any:
    """Act like `jax.jit`, but let threads that need the same shapes wait for one compilation."""
    lock, compiled = threading.Lock(), {}

    def call(*arguments: Any) -> Any:
        shapes = tuple(np.shape(leaf) for leaf in jax.tree.leaves(arguments))
        with lock:
            if shapes not in compiled:
                with jax.default_device(device):
                    compiled[shapes] = compile_cached(jax.jit(function).lower(*arguments), _COMPILER_OPTIONS)
        return compiled[shapes](*arguments)

    return call


_lock = threading.Lock()
UNCOMPILED = (
    *Rates._fields,
    "epochs",
    "patience",
    "stop_on",
    "decay",
    "decay_every",
    "seeds",
    "validation",
    "weights",
)


@lru_cache(maxsize=8)
def _build_programs(blueprint: Blueprint) -> Programs:
    # A long search must not keep every shape that it tried. JAX holds on to their traces, and each is a cycle.
    if _build_programs.cache_info().misses % 8 == 0:
        jax.clear_caches()
        gc.collect()
    return Programs(blueprint)


def compile_programs(
    network: type[Network], settings: TrainingSettings, shape: Shape, layout: Layout | None = None
) -> Programs:
    defaults = {name: type(settings).model_fields[name].default for name in UNCOMPILED}
    defaults["quantile_weight"] = float(settings.quantile_weight > 0)
    with _lock:
        prepare_jax()
        enable_compile_cache()
        compiled = settings.model_copy(update=defaults)
        return _build_programs(Blueprint(network, compiled, shape, layout or lay_out(network, settings)))
