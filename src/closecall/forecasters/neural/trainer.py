"""The one trainer: it fits any network, from several seeds, and averages them."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Self, TypeVar

import jax
import numpy as np

from closecall.core.errors import DataError, SettingError, TrainingError
from closecall.core.parallel import checkpoint, parallel_map
from closecall.core.splits import format_date
from closecall.features.dataset import Dataset
from closecall.forecasters.learner import Fit, Learner, Prediction, Span, State
from closecall.forecasters.neural.network import Network, Shape
from closecall.forecasters.neural.padding import pad_programs
from closecall.forecasters.neural.pretrained import PretrainedNetwork, load_network
from closecall.forecasters.neural.programs import EpochArrays, Programs, Rates, compile_programs, compute_loss
from closecall.forecasters.neural.sequences import find_ends, find_sequence_rows, pad, round_up_length
from closecall.forecasters.neural.settings import TrainingSettings, select_architecture
from closecall.forecasters.neural.size_guard import check_size
from closecall.forecasters.neural.targets import decode, encode, fit_target
from closecall.forecasters.pretrained.vintages import reading_weights
from closecall.forecasters.pretrained.weights_setting import NONE
from closecall.forecasters.registry import add_model
from closecall.forecasters.scaling import fit_scaler, scale_inputs

N = TypeVar("N", bound=type[Network])
# Sequences in a forward pass. Always the same, so that one compilation serves validation and forecasts.
_CHUNK = 64


def register_network(name: str, settings: type[TrainingSettings] = TrainingSettings) -> Callable[[N], N]:
    """Make a network available as a model."""

    def register(network: N) -> N:
        add_model(name, network.__doc__, settings, network.space, partial(Trainer, network=network, name=name))
        return network

    return register


@dataclass(frozen=True)
class _Runner:
    """Runs a network over one dataset's scaled inputs."""

    programs: Programs
    data: Dataset
    inputs: np.ndarray

    def make_arrays(self, targets: np.ndarray, training_rows: np.ndarray) -> EpochArrays:
        length = len(self.inputs)
        is_training = np.zeros(length, np.float32)
        is_training[training_rows] = 1
        first = pad(self.data.first.astype(np.int32), length)
        return jax.device_put(EpochArrays(self.inputs, pad(targets, length), is_training, first), self.programs.device)

    def gather(self, ends: np.ndarray) -> Iterator[np.ndarray]:
        for start in range(0, len(ends), _CHUNK):
            checkpoint()
            chunk = pad(ends[start : start + _CHUNK], _CHUNK)
            yield self.inputs[find_sequence_rows(chunk, self.data.first[chunk], self.programs.blueprint.layout.steps)]

    def run(self, weights: np.ndarray, rows: np.ndarray, shared: int) -> np.ndarray:
        """Return (rows, horizon, outputs), the mean first. With `shared` 1, each row ends its own sequence."""
        row_ends = find_ends(self.data, rows, shared)
        ends, sequence_of = np.unique(row_ends, return_inverse=True)
        parts = []
        for sequences in self.gather(ends):
            mean, quantiles = (np.asarray(part)[:, -shared:] for part in self.programs.forward(weights, sequences))
            parts.append(np.concatenate([mean[..., None], quantiles], axis=-1))
        return np.concatenate(parts)[sequence_of, shared - 1 - (row_ends - rows)]


@dataclass(frozen=True)
class _SeedFit:
    weights: dict[str, np.ndarray]
    held_outputs: np.ndarray
    history: list[dict[str, float]]


@dataclass(frozen=True)
class Trainer(Learner[TrainingSettings]):
    network: type[Network]
    name: str
    # The ranges that a search draws the settings from.
    ranges: Mapping[str, Span] = field(default_factory=dict)

    def join_search(self, ranges: Mapping[str, Span]) -> Self:
        return replace(self, ranges=ranges)

    @cached_property
    def pretrained(self) -> PretrainedNetwork | None:
        return None if self.settings.weights == NONE else load_network(self.settings.weights)

    def find_first_date(self) -> np.datetime64 | None:
        return self.pretrained.seen_until if self.pretrained else None

    def identify_sources(self, data: Dataset) -> bytes:
        return Path(self.settings.weights).read_bytes() if self.pretrained else b""

    def _check_pretrained(self, pretrained: PretrainedNetwork, data: Dataset) -> None:
        facts, wanted = pretrained.facts, select_architecture(self.settings.model_dump())
        is_same = (facts.model, facts.horizon, select_architecture(facts.settings)) == (self.name, data.horizon, wanted)
        if data.ranking or not is_same or not set(pretrained.state["scaler"]["names"]) <= set(data.names):
            raise SettingError(
                f"{self.settings.weights} was pretrained for other work. Forecast with --model {facts.model} "
                f"--horizon {facts.horizon} --features {facts.features}, and leave the network's shape as it is."
            )
        with reading_weights(Path(self.settings.weights)):
            programs = self._make_runner(pretrained.state, data).programs
            for weights in pretrained.state["weights"]:
                programs.flatten(weights)

    def check(self, data: Dataset) -> None:
        if self.pretrained:
            self._check_pretrained(self.pretrained, data)
        elif not self.settings.epochs:
            raise SettingError(f"{self.name} has epochs = 0, and no weights to start from. Give it more epochs.")
        training, _ = data.split(data.labelled, self.settings.validation)
        longest = int(np.bincount(data.stock[training], minlength=1).max())
        if self.settings.window > longest:
            raise SettingError(
                f"{self.name} has window = {self.settings.window}, but only {longest} bars to train on. "
                "Use a shorter one (--set window=10), or give it more bars."
            )

    def fit(self, data: Dataset, seed: int) -> Fit:
        training, held = data.split(data.labelled, self.settings.validation)
        if self.pretrained:
            state: State = {**self.pretrained.state, "seen_until": str(self.pretrained.seen_until)}
        else:
            scaler = fit_scaler(data, training, self.settings.scaling)
            state = {"scaler": scaler, "target": fit_target(data, training, self.settings)}
        seeds = [(seed, index) for index in range(self.settings.seeds)]
        fits = parallel_map(partial(self._train, state, data, training, held), seeds, self.name)
        state["weights"] = [fit.weights for fit in fits]
        history = [{"seed": index, **epoch} for index, fit in enumerate(fits) for epoch in fit.history]
        return Fit(state, held, self._average(state, data, held, [one.held_outputs for one in fits]), history)

    def predict(self, state: State, data: Dataset, rows: np.ndarray) -> Prediction:
        if "seen_until" in state and (first := data.dates[rows].min()) < np.datetime64(state["seen_until"]):
            raise DataError(f"The pretrained network has seen the bars after {format_date(first)}.")
        runner = self._make_runner(state, data)
        outputs = parallel_map(lambda named: runner.run(runner.programs.flatten(named), rows, 1), state["weights"])
        return self._average(state, data, rows, outputs)

    @property
    def shows_weights(self) -> bool:
        return self.network.inner_weights is not Network.inner_weights

    def inner_weights(self, state: State, data: Dataset, rows: np.ndarray) -> dict[str, np.ndarray]:
        """Return `Network.inner_weights` from each row, averaged over the seeds. Attention is cut to the window."""
        runner = self._make_runner(state, data)
        seeds = [runner.programs.flatten(named) for named in state["weights"]]
        chunks = [[runner.programs.inner_weights(seed, chunk) for seed in seeds] for chunk in runner.gather(rows)]
        found = {
            name: np.concatenate([np.mean([one[name] for one in chunk], axis=0) for chunk in chunks])[: len(rows)]
            for name in chunks[0][0]
        }
        return {name: each[:, -self.settings.window :] if each.ndim > 1 else each for name, each in found.items()}

    def _make_runner(self, state: State, data: Dataset) -> _Runner:
        inputs = scale_inputs(state["scaler"], data)
        shape = Shape(inputs.shape[1], data.horizon)
        if "weights" in state:
            check_size(self.network, self.settings, shape, state["weights"][0])
        padded = pad_programs(self.network, self.settings, shape, self.ranges, len(data))
        programs = padded or compile_programs(self.network, self.settings, shape)
        return _Runner(programs, data, pad(inputs, round_up_length(len(data))))

    def _average(self, state: State, data: Dataset, rows: np.ndarray, outputs: list[np.ndarray]) -> Prediction:
        returns = decode(state["target"], data, rows, np.mean(outputs, axis=0))
        return Prediction(returns[..., 0], returns[..., 1:] if self.settings.quantile_weight else None)

    def _schedule_rates(self, epoch: int) -> Rates:
        settings = self.settings
        return Rates(*(float(getattr(settings, name)) for name in Rates._fields))._replace(
            learning_rate=settings.learning_rate * settings.decay ** (epoch // settings.decay_every),
            gradient_clip=settings.gradient_clip or np.inf,
        )

    def _score(self, targets: np.ndarray, outputs: np.ndarray, epoch: int) -> dict[str, float]:
        errors = targets - outputs[..., 0]
        return {
            "loss": compute_loss(targets, outputs[..., 0], outputs[..., 1:], self.settings.quantile_weight).mean(),
            "mse": np.mean(errors**2),
            "mae": np.mean(np.abs(errors)),
            "last": -epoch,
        }

    def _train(
        self, state: State, data: Dataset, rows: np.ndarray, held: np.ndarray, seed: tuple[int, int]
    ) -> _SeedFit:
        runner, rng = self._make_runner(state, data), np.random.default_rng(seed)
        targets = encode(state["target"], data)
        arrays, held_targets = runner.make_arrays(targets, rows), targets[held]
        settings, programs, shared = self.settings, runner.programs, runner.programs.blueprint.layout.shared
        start = state["weights"][seed[1] % len(state["weights"])] if "weights" in state else None
        training, history = programs.initialize(rng, start), list[dict[str, float]]()
        if seed[1] % 2:
            # Instead of waiting for another seed to compile the epoch, compile the forward pass.
            runner.run(training.average, held[:1], 1)
        best_score, best_epoch = np.inf, 0
        if start:
            # Fine-tuning must beat the weights that it starts from.
            best = _SeedFit(start, runner.run(training.average, held, shared), history)
            best_score, best_epoch = self._score(held_targets, best.held_outputs, -1)[settings.stop_on], -1
        for epoch in range(settings.epochs):
            # A new phase each epoch lets every row be seen from every place in a sequence.
            ends = np.unique(find_ends(runner.data, rows, shared, int(rng.integers(shared))))
            order, noise = rng.permutation(ends), rng.integers(2**32, size=2, dtype=np.uint32)
            training, train_loss = programs.train_epoch(training, arrays, order, self._schedule_rates(epoch), noise)

            outputs = runner.run(training.average, held, shared)
            if not (np.isfinite(float(train_loss)) and np.isfinite(outputs).all()):
                raise TrainingError(
                    f"its loss stopped being finite in epoch {epoch + 1}, because the weights grew without bound at "
                    f"learning_rate = {settings.learning_rate:g}. Lower it, as in --set learning_rate=0.001."
                )
            scores = self._score(held_targets, outputs, epoch)
            history.append(
                {"epoch": epoch + 1, "train_loss": float(train_loss), "validation_loss": float(scores["loss"])}
            )
            if (epoch == 0 and not start) or scores[settings.stop_on] < best_score:
                best_score, best_epoch = scores[settings.stop_on], epoch
                best = _SeedFit(programs.unflatten(np.asarray(training.average)), outputs, history)
            elif epoch - best_epoch == settings.patience:
                break
        return best
