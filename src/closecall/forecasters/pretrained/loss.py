"""What the network is taught. `common_move` says why the market's part is taken out of it, or mirrored."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from closecall.forecasters.pretrained.network import CLOSE, HIGH, KNOTS, LEVELS, LOW, SPANS, Outputs
from closecall.forecasters.pretrained.training_set import Batch

_DAYS = np.arange(1, KNOTS[-1] + 1)
# Multiplying by these sums coming bars: up to each day, and from one knot to the next.
_THROUGH = np.float32(_DAYS[:, None] <= _DAYS)
_BETWEEN = np.float32((_DAYS[:, None] <= KNOTS) & (_DAYS[:, None] > KNOTS - SPANS))
# A ranking is traded on the next day at the earliest, and held for a week.
_HELD = slice(1, 6)
# The score's target levels off at about this return, so that neither a few rockets nor the median decide it.
_SCORE_REACH = 0.1
_LARGEST_STEP = 6
# Later knots overlap from row to row, so they hold less evidence and are sooner learnt by heart.
_KNOT_WEIGHTS = np.array([3, 1, 0.7, 0.7, 0.4, 0.2]) / 6
_LEVEL_WEIGHTS = np.concatenate([np.full(7, 1 / 7), np.full(8, 1 / 16)])
_MEAN_WEIGHT, _RISE_WEIGHT, _SCORE_WEIGHT = 0.5, 0.5, 0.3


class Targets(NamedTuple):
    """They have the shapes and units of `Outputs`, and NaN where the outcome is unknown."""

    steps: jax.Array
    rises: jax.Array
    outcomes: jax.Array
    score: jax.Array


def _move_low(low: jax.Array, returns: jax.Array, moved: jax.Array) -> jax.Array:
    """Return where a bar's low, taken from its close, would be had its return been `moved`.

    For a Brownian motion, the product of the low's distances from both closes is independent of the return. It is kept.
    """
    unfilled_gap = jnp.maximum(low + returns, 0)
    product = low * (low + returns - unfilled_gap)
    rise = moved - jnp.clip(unfilled_gap, 0, jnp.maximum(moved, 0))
    return -(rise + jnp.sqrt(rise**2 + 4 * product)) / 2


def make_targets(batch: Batch) -> Targets:
    returns, low, high, common, mirrored = jnp.moveaxis(batch.paths.astype(jnp.float32), -1, 0)
    is_known = jnp.isnan(returns) @ _THROUGH == 0
    returns, common, mirrored = (jnp.where(is_known, each, 0) for each in (returns, common, mirrored))
    unit = jnp.where(is_known[:, KNOTS - 1], batch.volatility[:, None], jnp.nan)
    own = returns - common
    steps = (own @ _BETWEEN / unit / np.sqrt(SPANS)).clip(-_LARGEST_STEP, _LARGEST_STEP)
    score = jnp.tanh(jnp.expm1(own[:, _HELD].sum(axis=1)) / _SCORE_REACH)

    # The market's move does not shift a bar that is stuck at one price, and an unchanged close must stay no rise.
    moved = jnp.where(~batch.is_mirrored[:, None] | (returns == 0) | (low == high), returns, own + mirrored)
    path = moved @ _THROUGH
    close = path[:, KNOTS - 1]
    lows, highs = path + _move_low(low, returns, moved), path - _move_low(-high, -returns, -moved)
    lowest = jnp.stack([lows[:, :knot].min(axis=1) for knot in KNOTS], axis=1)
    highest = jnp.stack([highs[:, :knot].max(axis=1) for knot in KNOTS], axis=1)
    parts = ((close, CLOSE), (lowest, LOW), (highest, HIGH))
    scaled = [jnp.repeat((each / unit / np.sqrt(KNOTS))[..., None], len(LEVELS[at]), axis=2) for each, at in parts]
    return Targets(
        steps=steps,
        rises=jnp.where(jnp.isnan(unit), jnp.nan, close > 0),
        outcomes=jnp.concatenate(scaled, axis=2).reshape(len(close), -1),
        score=jnp.where(is_known[:, _HELD.stop - 1], score, jnp.nan),
    )


def compute_loss(outputs: Outputs, targets: Targets) -> jax.Array:
    known = jax.tree.map(jnp.nan_to_num, targets)
    errors = known.outcomes - outputs.quantiles
    pinball = errors * (np.tile(LEVELS, len(KNOTS)) - (errors < 0))
    entropy = optax.sigmoid_binary_cross_entropy(outputs.logits, known.rises)
    terms = (
        (targets.outcomes, pinball * np.outer(_KNOT_WEIGHTS, _LEVEL_WEIGHTS).ravel()),
        (targets.steps, _MEAN_WEIGHT * _KNOT_WEIGHTS * (outputs.steps - known.steps) ** 2),
        (targets.rises, _RISE_WEIGHT * _KNOT_WEIGHTS * entropy),
        (targets.score, _SCORE_WEIGHT * (outputs.score - known.score) ** 2),
    )
    return jnp.stack([jnp.where(jnp.isnan(target), 0, term).sum() for target, term in terms]).sum() / len(errors)
