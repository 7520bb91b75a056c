"""The names that `--features` takes, and the columns that they stand for."""

from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType

import numpy as np
import pandas as pd

from closecall.core.errors import SettingError, is_built_in, reject_name
from closecall.core.text import split_list
from closecall.data.bars import FACTOR
from closecall.features.library import alphas, decompositions, indicators, prices  # noqa: F401 (they register features)
from closecall.features.names import COMMITTEE, FACTORS, LIST, OWN, RAW, SETS
from closecall.features.registry import FEATURES, Feature, Unit
from closecall.features.validation import compute_validated
from closecall.features.volatility import compute_surprise

# The columns of outside factors, under each name that stands for some: see `features.factors.list_aliases`.
Aliases = Mapping[str, Sequence[str]]
_NO_FACTORS: Aliases = MappingProxyType({})


def _average_volume(bars: pd.DataFrame) -> pd.Series:
    return bars["volume"].ewm(halflife=60).mean()


_SCALE_FREE: dict[Unit, Callable[[pd.Series, pd.DataFrame], pd.Series]] = {
    "free": lambda line, bars: line,
    "oscillator": lambda line, bars: line / 100,
    "quote": lambda line, bars: (line / bars["close"].shift() - 1) / bars["volatility"].shift(),
    "price": lambda line, bars: (line / bars["close"] - 1) / bars["volatility"],
    "price change": lambda line, bars: line / bars["close"] / bars["volatility"],
    "percent change": lambda line, bars: line / 100 / bars["volatility"],
    "size": lambda line, bars: compute_surprise(line),
    "volume": lambda line, bars: line / _average_volume(bars),
    "volume change": lambda line, bars: line.diff(20) / _average_volume(bars),
}


def _index_lines() -> dict[str, Feature]:
    return {line: feature for feature in FEATURES.values() for line in feature.lines}


def _expand(name: str, own_columns: Sequence[str], factors: Aliases) -> list[str]:
    if name.removeprefix(OWN) in own_columns:
        return [OWN + name.removeprefix(OWN)]
    # A factor that shares a feature's name needs its prefix.
    if name.removeprefix(FACTOR) in factors and name not in (*SETS, *FEATURES, *_index_lines()):
        return list(factors[name.removeprefix(FACTOR)])
    return _expand_built_in(name, [*own_columns, *(each for each in factors if FACTOR + each not in factors[FACTORS])])


def _expand_built_in(name: str, own_columns: Sequence[str]) -> list[str]:
    if name.lower() in SETS:
        return [line for part in SETS[name.lower()].split(",") for line in _expand_built_in(part, own_columns)]
    stem = name.lower().removesuffix(RAW)
    feature = FEATURES.get(stem) or _index_lines().get(stem)
    if feature is None:
        raise reject_name("feature", name, [*own_columns, *SETS, COMMITTEE, *FEATURES])
    suffix = RAW if name.lower().endswith(RAW) and feature.unit != "free" else ""
    return [line + suffix for line in (feature.lines if stem in FEATURES else [stem])]


def _split_selection(selection: str) -> list[str]:
    return [part for part in split_list(selection) if part.lower() != COMMITTEE]


def choose_inputs(selection: str, own_columns: Sequence[str] = (), factors: Aliases = _NO_FACTORS) -> list[str]:
    """Return the input columns for a selection such as `base,+mine,-rsi`.

    One that starts with + or - starts from `base`, or from `all` if the committee is to choose among them.
    Every outside factor joins in, unless the selection names those that it wants.
    """
    parts = _split_selection(selection)
    start = "all" if len(parts) < len(split_list(selection)) else "base"
    chosen = _expand_built_in(start, ()) if selection.strip(" ,") and (not parts or parts[0][0] in "+-") else []
    expanded = [(part, _expand(part.lstrip("+-").strip(), own_columns, factors)) for part in parts]
    if not any(name.startswith(FACTOR) for part, names in expanded if part[0] != "-" for name in names):
        dropped = {name for _, names in expanded for name in names}
        expanded.append(("+", [name for name in factors.get(FACTORS, ()) if name not in dropped]))
    for part, names in expanded:
        if part.startswith("-"):
            chosen = [name for name in chosen if name not in names and name.removesuffix(RAW) not in names]
        else:
            chosen += [name for name in dict.fromkeys(names) if name not in chosen]
    if not chosen:
        raise SettingError(
            f"--features {selection!r} leaves no input. Name at least one; `closecall models` lists them."
        )
    return chosen


def list_explicit_inputs(selection: str, own_columns: Sequence[str], factors: Aliases = _NO_FACTORS) -> list[str]:
    """Return the chosen columns that a selection asks for by their own name or their feature's, not through a set."""
    parts = [part.lstrip("+").strip() for part in _split_selection(selection) if not part.startswith("-")]
    asked = {name for part in parts if part.lower() not in SETS for name in _expand(part, own_columns, factors)}
    chosen = choose_inputs(selection, own_columns, factors)
    return [name for name in chosen if name in asked and not name.startswith(FACTOR)]


def is_known(name: str) -> bool:
    return name.startswith((OWN, FACTOR, LIST)) or name.removesuffix(RAW) in _index_lines()


def name_feature(line: str) -> str:
    """Return the feature that a column belongs to, such as macd for each of its lines."""
    return _index_lines()[line.removesuffix(RAW)].name


def are_built_in(names: Sequence[str]) -> bool:
    features = (_index_lines().get(name.removesuffix(RAW)) for name in names)
    return all(is_built_in(feature.formula) for feature in features if feature)


def compute_inputs(names: Sequence[str], bars: pd.DataFrame) -> np.ndarray:
    """Return the named columns for one stock's adjusted bars, NaN where the bars cannot give them."""
    lines, computed = _index_lines(), dict[str, pd.Series]()
    matrix = np.full((len(bars), len(names)), np.nan, np.float32)
    for index, name in enumerate(names):
        if name.startswith((OWN, FACTOR, LIST)):
            values = bars.get(name, np.nan)
        else:
            stem = name.removesuffix(RAW)
            feature = lines[stem]
            if stem not in computed:
                result = feature.formula(bars) if is_built_in(feature.formula) else compute_validated(feature, bars)
                computed.update(zip(feature.lines, [result] if isinstance(result, pd.Series) else result, strict=True))
            values = computed[stem] if name.endswith(RAW) else _SCALE_FREE[feature.unit](computed[stem], bars)
        with np.errstate(over="ignore"):
            matrix[:, index] = values
    matrix[np.isinf(matrix)] = np.nan
    return matrix
