"""The training loop, on whichever device JAX prefers."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from closecall.core.errors import TrainingError
from closecall.forecasters.neural.device import prepare_jax
from closecall.forecasters.pretrained.loss import Targets, compute_loss, make_targets
from closecall.forecasters.pretrained.network import Weights, forward
from closecall.forecasters.pretrained.settings import STEPS_A_ROUND, PretrainSettings
from closecall.forecasters.pretrained.training_set import INPUT_STEP, Batch, TrainingSet


class TrainingState(NamedTuple):
    rounds: Any  # how many are done
    members: Sequence[Weights]
    optimizer: Any


def make_optimizer(settings: PretrainSettings) -> optax.GradientTransformation:
    steps = settings.rounds * STEPS_A_ROUND
    warm_up = steps // 25
    rising = optax.linear_schedule(0, settings.learning_rate, warm_up)
    falling = optax.linear_schedule(settings.learning_rate, 0, steps - warm_up)
    return optax.adamw(
        optax.join_schedules([rising, falling], [warm_up]),
        b2=0.99,
        weight_decay=settings.weight_decay,
        mask=lambda members: jax.tree.map(lambda array: array.ndim > 1, members),
    )


def start_training(members: Sequence[Weights], settings: PretrainSettings) -> TrainingState:
    prepare_jax()
    return TrainingState(np.int32(0), members, make_optimizer(settings).init(members))


@lru_cache(maxsize=1)
def _compile_round(settings: PretrainSettings) -> Callable[[TrainingState, Batch], tuple[TrainingState, jax.Array]]:
    optimizer = make_optimizer(settings)

    def total_loss(members: Sequence[Weights], inputs: jax.Array, targets: Targets) -> jax.Array:
        return jnp.stack([compute_loss(forward(member, inputs), targets) for member in members]).sum()

    def step(state: TrainingState, batch: Batch) -> tuple[TrainingState, jax.Array]:
        inputs = batch.inputs.astype(jnp.float32) * INPUT_STEP
        loss, gradients = jax.value_and_grad(total_loss)(state.members, inputs, make_targets(batch))
        updates, moments = optimizer.update(gradients, state.optimizer, state.members)
        return TrainingState(state.rounds, optax.apply_updates(state.members, updates), moments), loss

    def run_round(state: TrainingState, rows: Batch) -> tuple[TrainingState, jax.Array]:
        batches = jax.tree.map(lambda array: array.reshape(STEPS_A_ROUND, -1, *array.shape[1:]), rows)
        state, losses = jax.lax.scan(step, state, batches)
        return state._replace(rounds=state.rounds + 1), losses.mean()

    return jax.jit(run_round)


def train_rounds(
    state: TrainingState, data: TrainingSet, settings: PretrainSettings, seed: int
) -> Iterator[TrainingState]:
    """Yield the state after each round that is left. A round's rows depend only on the seed and its number."""
    run_round = _compile_round(settings)
    for number in range(int(state.rounds), settings.rounds):
        rows = data.draw(STEPS_A_ROUND * settings.batch_size, np.random.default_rng([seed, 1, number]))
        state, loss = run_round(state, rows)
        if not np.isfinite(loss):
            raise TrainingError(
                f"Pretraining diverged at a learning_rate of {settings.learning_rate:g}. Choose a lower one."
            )
        yield state
