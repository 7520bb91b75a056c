"""Where JAX runs a network, and how it starts."""

import os

import jax

# Below this many multiplications a batch, a GPU would mostly wait for its kernels to be launched.
_WORTH_A_GPU = 1e8
# The same code, compiled in three quarters of the time. XLA takes these only from the environment.
_FLAGS = "--xla_backend_extra_options=xla_cpu_disable_loop_unrolling=1,xla_cpu_disable_slp_vectorizer=1"


def prepare_jax() -> None:
    """Call this before JAX's first array. What the user has set stays."""
    os.environ.setdefault("XLA_FLAGS", _FLAGS)
    # Otherwise JAX takes three quarters of a GPU's memory at once, and a second run finds none.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


def choose_device(multiplications: int) -> jax.Device:
    """Return JAX's first device, but the CPU for small batches, unless the user has named the platforms."""
    is_small = multiplications < _WORTH_A_GPU and not jax.config.values["jax_platforms"]
    return jax.devices("cpu" if is_small else None)[0]
