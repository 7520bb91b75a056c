"""Checking a user's own network before it is trained."""

import inspect
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from closecall.core.errors import SettingError, blame_user_code, is_built_in
from closecall.forecasters.learner import Learner

if TYPE_CHECKING:
    from closecall.forecasters.neural.programs import Blueprint


def validate_network(name: str, learner: Learner[Any], inputs: int, horizon: int) -> None:
    network = getattr(learner, "network", None)
    if network is None or is_built_in(network):
        return
    from closecall.forecasters.neural.network import Shape
    from closecall.forecasters.neural.programs import compile_programs

    with blame_user_code(f"The network {name}", inspect.unwrap(network.__call__).__code__.co_filename):
        _check_outputs(name, compile_programs(network, learner.settings, Shape(inputs, horizon)).blueprint)


# It compiles the network, and the runs that differ only in a seed or a rate have one blueprint.
@cache
def _check_outputs(name: str, blueprint: "Blueprint") -> None:
    import equinox as eqx

    network, shape, steps, rng = blueprint.network, blueprint.shape, blueprint.layout.steps, np.random.default_rng(0)
    bars = rng.normal(size=(steps, shape.inputs)).astype(np.float32)
    changed = np.vstack([bars[:-1], bars[-1:] + 1])
    model = eqx.nn.inference_mode(network(blueprint.settings, shape, rng))
    run = eqx.filter_jit(lambda sequence: model(sequence, key=None))
    before, after = np.asarray(run(bars)), np.asarray(run(changed))
    allowed = [(rows, shape.horizon, shape.outputs) for rows in ([steps] if network.causal else [1, steps])]
    if before.shape not in allowed:
        raise SettingError(
            f"The network {name} returns the shape {before.shape} for {steps} bars, and should return {allowed[0]}. "
            "End it with a Head."
        )
    if network.causal and not np.allclose(before[:-1], after[:-1], atol=1e-6):
        raise SettingError(
            f"The network {name} says causal = True, but its earlier steps read later bars. Remove that line."
        )
