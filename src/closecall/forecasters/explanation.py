"""Why a fit forecasts what it does one bar ahead: what changes when a group of its inputs is given usual values."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from closecall.data.bars import FACTOR
from closecall.features.catalogue import name_feature
from closecall.features.dataset import Dataset
from closecall.features.factors import parse_factor_name
from closecall.features.names import OWN
from closecall.forecasters.auto.members import predict_blend
from closecall.forecasters.auto.ranges import explain_widths
from closecall.forecasters.auto.start import Start, mark_home
from closecall.forecasters.forecaster import Forecaster
from closecall.forecasters.pretrained.explanation import CAUSES, USUAL_BARS, Effects
from closecall.forecasters.registry import AUTO, MARKET

# Begins a cause that is one of the model's inputs, and none of the network's CAUSES.
INPUT = "input:"
COLUMNS = ("symbol", "age", "of", "cause", "effect")
_CAUSE_OF = {"volume": "volume", "gap": "gap", "position": "position", "range": "swings", "volatility": "swings"}
_WIDTH_CAUSE_OF = {
    "at_limit": "limit",
    "either_limit": "limit",
    "at_extreme": "position",
    "move": "move",
    "week": "week",
}
_WIDTH_CAUSE_OF |= {"month": "trend", "volume": "volume", "volume_rise": "volume"}
_WIDTH_CAUSE_OF |= dict.fromkeys(("friday", "time_of_day"), "calendar")
# No model reads more of its inputs' earlier rows than this, beyond its own window.
_REACH = 130
# By cause, a value for each stock.
Parts = dict[str, np.ndarray]


def _name_cause(name: str) -> str:
    if name.startswith((OWN, FACTOR)):
        return INPUT + (name.removeprefix(OWN) if name.startswith(OWN) else parse_factor_name(name))
    return _CAUSE_OF.get(name, INPUT + name_feature(name))


def _hide_inputs(data: Dataset, rows: np.ndarray) -> Iterator[tuple[str, Dataset]]:
    """An unknown value is read as the training mean. The last return is told apart from the earlier ones."""
    groups, is_last = defaultdict(list), np.isin(np.arange(len(data)), rows)
    for column, name in enumerate(data.names):
        groups["move" if name == "return" else _name_cause(name)].append(column)
    hidden = [(cause, is_last | (cause != "move"), columns) for cause, columns in groups.items()]
    for cause, where, columns in [*hidden, *([("trend", ~is_last, groups["move"])] if "move" in groups else [])]:
        matrix = data.matrix.copy()
        matrix[np.flatnonzero(where)[:, None], columns] = np.nan
        yield cause, replace(data, matrix=matrix)


def _explain_inputs(fit: Forecaster, data: Dataset, rows: np.ndarray) -> Parts:
    members = [member for member in fit.state["members"] if member["weights"][0]] if fit.name == AUTO else []
    if not (members if fit.name == AUTO else fit.learner.reads_inputs):
        return {}

    def predict(seen: Dataset) -> np.ndarray:
        if members:
            return predict_blend(members, seen, rows)[:, 0] * seen.volatility[rows]
        return fit.learner.predict(fit.state, seen, rows).mean[:, 0]

    whole = predict(data)
    return {cause: whole - predict(seen) for cause, seen in _hide_inputs(data, rows)}


def _weigh_network(fit: Forecaster, data: Dataset, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the network's share in each row's mean, and in its range."""
    if not (start := Start.from_state(fit.state)).vintages or fit.name == MARKET:
        return np.full(len(rows), float(fit.name == MARKET)), np.full(len(rows), float(fit.name == MARKET))
    group = mark_home(start.vintages, data, rows)
    return start.mean_weights[group], start.range_weights[group]


def _explain_widths(fit: Forecaster, data: Dataset, rows: np.ndarray) -> Parts:
    """Every model's own ranges are in trailing volatilities."""
    usual = [np.nanmedian(data.volatility[max(row - USUAL_BARS, data.first[row]) : row + 1]) for row in rows]
    parts: Parts = defaultdict(lambda: np.zeros(len(rows)), swings=np.log(data.volatility[rows] / usual))
    for measure, effect in explain_widths(fit.state["ranges"], data, rows).items() if fit.state.get("ranges") else ():
        parts[_WIDTH_CAUSE_OF.get(measure, "swings")] += effect
    return parts


def explain_latest(fit: Forecaster, data: Dataset, network: Mapping[str, list[Effects | None]]) -> pd.DataFrame:
    """Return each cause's effect on the `forecast` and on the `width`, at the last close (age 0) and the one before.

    `network` has the pretrained network's effects, by symbol.
    """
    tables, reach = [], max(_REACH + getattr(fit.learner.settings, "window", 0), USUAL_BARS)
    for age in (0, 1):
        to_end = data.last - age - np.arange(len(data))
        cut = data.subset((to_end >= 0) & (to_end <= reach))
        rows = np.flatnonzero(
            (np.arange(len(cut)) == cut.last) & np.isin(cut.stock, data.stock[data.latest]) & (cut.volatility > 0)
        )
        if not len(rows):
            continue
        symbols = [data.symbols[stock] for stock in cut.stock[rows]]
        effects = [network[symbol][age] if symbol in network else None for symbol in symbols]
        weights = np.array(_weigh_network(fit, cut, rows)) * np.array([each is not None for each in effects])
        own = _explain_inputs(fit, cut, rows), _explain_widths(fit, cut, rows)
        for part, of in enumerate(("forecast", "width")):
            theirs = np.array([each[part] if each else np.zeros(len(CAUSES)) for each in effects])
            # The members' forecasts are added to the network's, while the two ranges are averaged.
            ours = pd.DataFrame(own[part], symbols).mul(1 - weights[part] if part else 1, axis=0)
            both = ours.add(pd.DataFrame(theirs * weights[part, :, None], symbols, list(CAUSES)), fill_value=0)
            table = both.rename_axis(index="symbol", columns="cause").stack().rename("effect").reset_index()
            tables.append(table.assign(age=age, of=of))
    return pd.concat(tables)[list(COLUMNS)] if tables else pd.DataFrame(columns=COLUMNS)
