"""Running a recurrent network inside a larger one, so that a search's trials share their compiled code.

A unit whose weights are all zero gives zero and gets no gradient, and the added steps are masked. So the network learns
what it would have learnt alone, but for rounding and the draws of its dropout.
"""

import math
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np
from jax import Array

from closecall.core.errors import is_built_in
from closecall.forecasters.learner import Span
from closecall.forecasters.neural.network import Network, Shape
from closecall.forecasters.neural.programs import (
    UNCOMPILED,
    Blueprint,
    Layout,
    Masks,
    Programs,
    compile_programs,
    lay_out,
)
from closecall.forecasters.neural.recurrent import RecurrentNetwork, StackSettings
from closecall.forecasters.neural.settings import TrainingSettings

_WIDTHS = ("units", "upper_units")
# A fit may waste this many multiplications on padding. They take about half as long as a compilation.
_MOST_WASTE = 1.5e10
# A fit usually ends after this many times its patience.
_PATIENCES = 4


class PaddedPrograms(Programs):
    """Takes and gives the weights of its own blueprint, and runs them in the host's compiled code."""

    def __init__(self, blueprint: Blueprint, host: Programs, gates: int) -> None:
        super().__init__(blueprint)
        own, self._host, self._room = blueprint.layout, host, host.blueprint.layout
        self._epoch, self._forward = host._epoch, host._forward
        self.device, places = host.device, host.unflatten(np.arange(host.size))
        blocks = {name: gates if ".stack." in name else 1 for name in self.shapes}
        self._places = np.concatenate([_take_corner(places[name], self.shapes[name], blocks[name]) for name in blocks])
        self._masks = Masks(_mark_last(own.steps, self._room.steps), _mark_last(own.shared, self._room.shared))

    def flatten(self, named: dict[str, np.ndarray]) -> np.ndarray:
        weights = np.zeros(self._host.size, np.float32)
        weights[self._places] = super().flatten(named)
        return weights

    def unflatten(self, weights: Any) -> dict[str, Any]:
        return super().unflatten(weights[self._places])

    def forward(self, weights: Any, sequences: np.ndarray) -> tuple[Array, Array]:
        longer = np.pad(sequences, ((0, 0), (self._room.steps - sequences.shape[1], 0), (0, 0)))
        return super().forward(weights, longer)


def _mark_last(count: int, length: int) -> np.ndarray:
    return (np.arange(length) >= length - count).astype(np.float32)


def _take_corner(large: np.ndarray, shape: tuple[int, ...], gates: int) -> np.ndarray:
    """The last axis holds one block of units for each gate."""
    blocks = large.reshape(*large.shape[:-1], gates, -1)
    return blocks[*map(slice, shape[:-1]), :, : shape[-1] // gates].ravel()


def _list_peers(windows: Span, window: int) -> range:
    """Return the windows that share a host: the upper half of the range, or of what is left of it."""
    top = int(windows.high) >> ((int(windows.high) // window).bit_length() - 1)
    return range(min(max(top // 2 + 1, int(windows.low)), window), top + 1)


def _list_widths(units: Span, least: int) -> list[int]:
    """Return the widths that hosts have, widest first: the top of the range, then 3/4, 1/2, 3/8 of it, and so on."""
    tops = (int(units.high), int(units.high * 0.75))
    return [width for times in range(tops[0].bit_length()) for top in tops if (width := top >> times) >= least]


def _count_multiplications(settings: StackSettings, layout: Layout, inputs: int, gates: int) -> int:
    widths = settings.list_widths(inputs)
    weights = sum(gates * (before + units) * units for before, units in pairwise(widths))
    return layout.count_multiplications(weights)


def pad_programs(
    network: type[Network], settings: TrainingSettings, shape: Shape, ranges: Mapping[str, Span], rows: int
) -> Programs | None:
    """Return programs that other settings within the ranges share, or None if that would not pay."""
    varied = ranges.keys() - set(UNCOMPILED)
    if not (varied and varied <= {"window", *_WIDTHS} and issubclass(network, RecurrentNetwork)):
        return None
    # A plugin's subclass may have layers and a call of its own.
    if not isinstance(settings, StackSettings) or not is_built_in(network):
        return None
    if any(not 0 < getattr(settings, name) <= ranges[name].high for name in varied):
        return None
    own, gates = lay_out(network, settings), network.cell.gates
    windows = _list_peers(ranges["window"], settings.window) if "window" in varied else [settings.window]
    layouts = [lay_out(network, settings.model_copy(update={"window": each})) for each in windows]
    room = Layout(*map(max, zip(*layouts, strict=True)))
    batches = rows / (own.shared * own.sequences) * min(settings.epochs, _PATIENCES * settings.patience or math.inf)
    needed = _count_multiplications(settings, own, shape.inputs, gates)
    ladders = {name: _list_widths(ranges[name], getattr(settings, name)) for name in varied - {"window"}}
    rungs = max(map(len, ladders.values()), default=1)
    for rung in range(rungs):
        widths = {name: ladder[min(rung, len(ladder) - 1)] for name, ladder in ladders.items()}
        wider = settings.model_copy(update=widths | {"window": windows[-1]})
        waste = batches * (_count_multiplications(wider, room, shape.inputs, gates) - needed)
        # The wider the host, the more trials share it. Past the last rung there is only a compilation of its own.
        if waste <= _MOST_WASTE / (1 if rung == rungs - 1 else 2):
            host = compile_programs(network, wider, shape, room)
            return PaddedPrograms(Blueprint(network, settings, shape, own), host, gates)
    return None
