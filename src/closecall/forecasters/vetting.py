"""Checking a user's own network before it is trained."""

import inspect
from typing import Any

import numpy as np

from closecall.core.errors import SettingError, blamed_on, is_built_in
from closecall.forecasters.learner import Learner


def vet_network(name: str, learner: Learner[Any], inputs: int, horizon: int) -> None:
    network = getattr(learner, "network", None)
    if network is None or is_built_in(network):
        return
    import equinox as eqx

    from closecall.forecasters.neural.network import Shape
    from closecall.forecasters.neural.programs import Blueprint

    shape, rng = Shape(inputs, horizon), np.random.default_rng(0)
    steps = Blueprint(network, learner.settings, shape).steps
    bars = rng.normal(size=(steps, inputs)).astype(np.float32)
    changed = np.vstack([bars[:-1], bars[-1:] + 1])
    with blamed_on(f"The network {name}", inspect.unwrap(network.__call__).__code__.co_filename):
        model = network(learner.settings, shape, rng)
        run = eqx.filter_jit(lambda sequence: model(sequence, key=None))
        before, after = np.asarray(run(bars)), np.asarray(run(changed))
    allowed = [(rows, horizon, shape.outputs) for rows in ([steps] if network.causal else [1, steps])]
    if before.shape not in allowed:
        raise SettingError(
            f"The network {name} returns the shape {before.shape} for {steps} bars, and should return {allowed[0]}. "
            "End it with a Head."
        )
    if network.causal and not np.allclose(before[:-1], after[:-1], atol=1e-6):
        raise SettingError(
            f"The network {name} says causal = True, but its earlier steps read later bars. Remove that line."
        )
