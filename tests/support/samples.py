"""Bars for tests to work on."""

from functools import cache
from pathlib import Path

import pytest

from closecall.data.load import load_bars
from closecall.features.catalogue import choose_inputs
from closecall.features.dataset import build_dataset
from tests.support.simulate import RULES, simulate

FIXTURES = Path(__file__).parents[1] / "fixtures"
_SHARED = Path(__file__).parents[3] / "shared" / "data"


@cache
def _simulated(signal, days, seed):
    return simulate(RULES[signal], days, seed)


def bars(signal="none", days=400, seed=0):
    """Simulated daily bars, with the date as their index."""
    return _simulated(signal, days, seed)[0].copy()


def truth(signal, days, seed=0):
    return _simulated(signal, days, seed)[1].copy()


def dataset(frame, features="base", horizon=1):
    stocks = load_bars(frame)
    return build_dataset(stocks, choose_inputs(features, stocks[0].own_columns), horizon)


def real(name):
    """A real vendor's file, which is not ours to ship. The test is skipped without it."""
    if not (_SHARED / name).exists():
        pytest.skip("the real price files are absent")
    return _SHARED / name
