"""Training the network that only ranks. It learns a stock's lead over the others, from closes that could be bought.

The main network spends itself on limit closes and on the worst stocks, from which a holder earns nothing.
"""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from closecall.core import progress
from closecall.forecasters.pretrained.network import RANKER, Weights, forward_first_output, forward_score, init_weights
from closecall.forecasters.pretrained.settings import STEPS_A_ROUND, PretrainSettings
from closecall.forecasters.pretrained.trainer import make_optimizer
from closecall.forecasters.pretrained.training_set import INPUT_STEP, TrainingSet, mark_limits

# The share of the target that each holding period has, in bars from the next close.
_HOLDINGS = {2: 1 / 3, 5: 2 / 3}
# A lead levels off at about this many deviations.
_REACH = 8
_FEWEST_STOCKS = 10
_LESS_DECAY = 0.6
_RECENT_DAYS, _ENOUGH_ROWS, _BLOCK = 3 * 365, 200_000, 4096


def _make_targets(data: TrainingSet) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows that can be learnt from, and their leads over their market on that date, in deviations."""
    count, at_limit = len(data.inputs), mark_limits(data.inputs, data.names)
    is_usable, total, returns = (
        (data.importance > 0) & ~at_limit & ~np.roll(at_limit, -1),
        np.zeros(count, np.float32),
        {},
    )
    for bars in range(1, max(_HOLDINGS) + 1):
        total = total + data.moves[1 + bars :][:count, 0]
        if bars in _HOLDINGS:
            returns[bars] = np.expm1(total)
    # The first bar of each stock has no return, so a label cannot run on into the next stock.
    rows = np.flatnonzero(is_usable & np.isfinite(total) & np.isfinite(data.moves[1:][:count, 0]))
    group = (data.day[rows] - data.day.min()) * len(data.markets) + data.market[rows]
    sizes = np.bincount(group).clip(1)

    def standardize(values: np.ndarray) -> np.ndarray:
        values = values - (np.bincount(group, values) / sizes).astype(np.float32)[group]
        return values / np.sqrt(np.bincount(group, values**2) / sizes).clip(1e-4).astype(np.float32)[group]

    parts = [
        share * standardize(np.tanh(standardize(returns[bars][rows]) / _REACH)) for bars, share in _HOLDINGS.items()
    ]
    is_compared = sizes[group] >= _FEWEST_STOCKS
    return rows[is_compared], np.sum(parts, axis=0)[is_compared]


def train_rankers(data: TrainingSet, settings: PretrainSettings, seed: int) -> list[Weights]:
    """All years count alike. Without enough stocks on any date, the rankers stay at zero."""
    rng, (rows, targets) = np.random.default_rng([seed, 2]), _make_targets(data)
    members = [init_weights(len(data.names), settings.units, rng, RANKER) for _ in range(settings.members)]
    if not len(rows):
        return list(members)
    optimizer = make_optimizer(settings.model_copy(update={"weight_decay": _LESS_DECAY * settings.weight_decay}))

    def compute_loss(own: Sequence[Weights], inputs: jax.Array, leads: jax.Array) -> jax.Array:
        scores = jnp.stack(
            [forward_first_output(each, inputs.astype(jnp.float32) * INPUT_STEP, RANKER) for each in own]
        )
        return ((scores - leads) ** 2).mean(axis=1).sum()

    def step(state: Any, batch: tuple[jax.Array, jax.Array]) -> tuple[Any, None]:
        updates, moments = optimizer.update(jax.grad(compute_loss)(state[0], *batch), state[1], state[0])
        return (optax.apply_updates(state[0], updates), moments), None

    run_round, state = jax.jit(lambda *both: jax.lax.scan(step, *both)[0]), (members, optimizer.init(members))
    with progress.track("Ranking", settings.rounds) as advance:
        for _ in range(settings.rounds):
            drawn = rng.integers(len(rows), size=(STEPS_A_ROUND, settings.batch_size))
            inputs = data.hide_columns(rows[drawn.ravel()], rng).reshape(*drawn.shape, -1)
            state = jax.block_until_ready(run_round(state, (inputs, targets[drawn])))
            advance()
    return list(jax.device_get(state[0]))


def measure_percentiles(members: Sequence[Weights], data: TrainingSet, is_a_share: bool) -> tuple[float, ...]:
    """Return the score's percentiles over the last years, or none if there are no such stocks."""
    is_recent = data.day > data.day.max() - _RECENT_DAYS
    rows = np.flatnonzero((data.importance > 0) & is_recent & (data.is_a_share == is_a_share))
    if not len(rows := rows[:: 1 + len(rows) // _ENOUGH_ROWS]):
        return ()
    blocks = np.split(rows, range(_BLOCK, len(rows), _BLOCK))
    scores = np.concatenate([forward_score(members, data.inputs[block] * np.float32(INPUT_STEP)) for block in blocks])
    return tuple(np.percentile(scores.astype(float), range(101)).round(5).tolist())
