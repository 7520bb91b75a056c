"""How a feature is declared."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import pandas as pd

# What a line is measured in, which decides how it is made scale-free.
Unit = Literal[
    "free", "quote", "price", "price change", "percent change", "oscillator", "volume", "volume change", "size"
]
# From adjusted bars to one series, or one for each line. A value may use only its own bar and earlier ones.
Formula = Callable[[pd.DataFrame], pd.Series | Sequence[pd.Series]]


@dataclass(frozen=True)
class Feature:
    name: str
    lines: tuple[str, ...]
    unit: Unit
    formula: Formula


FEATURES: dict[str, Feature] = {}


def register_feature(name: str, lines: Sequence[str] = (), unit: Unit = "free") -> Callable[[Formula], Formula]:
    """Make a formula available to `--features`, under its own name and those of its lines."""

    def register(formula: Formula) -> Formula:
        FEATURES[name] = Feature(name, tuple(lines) or (name,), unit, formula)
        return formula

    return register
