"""A saved model's settings could describe a network far larger than the file that holds them."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np

from closecall.forecasters.neural.network import Network, Shape
from closecall.forecasters.neural.settings import TrainingSettings


class _BoundedGenerator:
    """A generator that gives out not many more numbers than a network is known to hold."""

    def __init__(self, weights: int) -> None:
        self.rng, self.left = np.random.default_rng(0), 4 * weights + 1_000_000

    def __getattr__(self, name: str) -> Callable[..., Any]:
        def draw(*arguments: Any, **options: Any) -> Any:
            drawn = getattr(self.rng, name)(*arguments, **options)
            self.left -= np.size(drawn)
            if self.left < 0:
                raise ValueError("its settings describe a larger network than its weights")
            return drawn

        return draw


def check_size(network: type[Network], settings: TrainingSettings, shape: Shape, named: dict[str, np.ndarray]) -> None:
    """Build the network, and give up as soon as it has outgrown these weights."""
    network(settings, shape, cast(np.random.Generator, _BoundedGenerator(sum(each.size for each in named.values()))))
