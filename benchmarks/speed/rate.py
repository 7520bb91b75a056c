"""The arithmetic that training does each second, beside that of one large matrix product.

python -m benchmarks.speed.rate BARS.csv RESULT.json
"""

import json
import sys
import timeit
from pathlib import Path

import jax
import numpy as np

from closecall.data.load import load_bars
from closecall.features.catalogue import choose_inputs
from closecall.features.dataset import build_dataset
from closecall.forecasters.neural.network import Shape
from closecall.forecasters.neural.programs import compile_programs
from closecall.forecasters.registry import make_learner

SIDE, EPOCHS = 2048, 10
SHAPES = {
    "`lstm`: one layer of 24": {},
    "Two layers of 64, window 30": {"layers": 2, "units": 64, "window": 30},
    "Two layers of 256, window 30, batch 1,024": {"layers": 2, "units": 256, "window": 30, "batch_size": 1024},
}


def quickest(work):
    return min(timeit.repeat(work, number=1, repeat=3))


def product_rate():
    matrix, product = jax.device_put(np.ones((SIDE, SIDE), np.float32)), jax.jit(lambda each: each @ each)
    return 2 * SIDE**3 / quickest(lambda: product(matrix).block_until_ready())


def training_rate(data, settings):
    """Each weight costs two operations forward and four back, at each step. Validation's time counts, its work not."""
    short, long = (make_learner("lstm", settings | {"seeds": 1, "patience": 0, "epochs": n}) for n in (1, 1 + EPOCHS))
    seconds = quickest(lambda: long.fit(data, 0)) - quickest(lambda: short.fit(data, 0))
    programs = compile_programs(long.network, long.settings, Shape(len(data.names), data.horizon))
    weights = sum(np.prod(shape) for shape in programs.shapes.values() if len(shape) == 2)
    sequences = len(data.split(data.labelled, long.settings.validation)[0]) / programs.blueprint.layout.shared
    return float(6 * weights * programs.blueprint.layout.steps * sequences * EPOCHS / seconds)


def main(bars, result):
    data = build_dataset(load_bars(bars), choose_inputs("base"), 1)
    rates = {f"A float32 product of side {SIDE:,}": product_rate()}
    Path(result).write_text(json.dumps(rates | {name: training_rate(data, each) for name, each in SHAPES.items()}))


if __name__ == "__main__":
    main(*sys.argv[1:])
