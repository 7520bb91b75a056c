"""How a feature is declared."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import pandas as pd

from closecall.core.errors import SettingError, is_built_in
from closecall.features.names import COMMITTEE, RAW, SETS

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


def _check_names(names: list[str]) -> None:
    built_in = [feature for feature in FEATURES.values() if is_built_in(feature.formula)]
    taken = {COMMITTEE, *SETS, *(name for feature in built_in for name in (feature.name, *feature.lines))}
    for name in names:
        if name in taken or name.endswith(RAW) or not (name.isidentifier() and name == name.lower()):
            raise SettingError(
                f"A feature cannot be named {name!r}. Choose a name that no built-in one has, of lower-case letters, "
                f"digits and underscores, not ending in {RAW}."
            )


def register_feature(name: str, lines: Sequence[str] = (), unit: Unit = "free") -> Callable[[Formula], Formula]:
    """Make a formula available to `--features`, under its own name and those of its lines."""

    def register(formula: Formula) -> Formula:
        if not is_built_in(formula):
            _check_names([name, *lines])
        FEATURES[name] = Feature(name, tuple(lines) or (name,), unit, formula)
        return formula

    return register
