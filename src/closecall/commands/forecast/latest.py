"""All that is said of some stocks' last closes."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import pandas as pd

from closecall.commands.forecast.levels import tabulate_levels
from closecall.commands.forecast.reasons import choose_reasons, list_scores
from closecall.commands.forecast.table import date_forecasts
from closecall.data.bars import Bars
from closecall.features.dataset import Dataset
from closecall.forecasters.explanation import explain_latest
from closecall.forecasters.forecaster import Forecaster
from closecall.forecasters.pretrained.explanation import explain_stock
from closecall.forecasters.pretrained.history import read_history
from closecall.forecasters.pretrained.vintages import Vintage
from closecall.forecasters.pretrained.weights_setting import NONE, SHIPPED, load_weights, unpack_vintages
from closecall.forecasters.registry import AUTO


@dataclass(frozen=True)
class Latest:
    forecast: pd.DataFrame
    levels: pd.DataFrame
    reasons: pd.DataFrame
    scores: pd.DataFrame


def _choose_network(fit: Forecaster, stocks: list[Bars]) -> Sequence[Vintage]:
    """Return the model's own network, or the shipped one unless the user has turned it off."""
    is_off = fit.name == AUTO and fit.learner.settings.weights != SHIPPED
    return unpack_vintages(fit.state) or load_weights(NONE if is_off or stocks[0].frequency != "daily" else SHIPPED)


def describe_latest(
    fit: Forecaster, tables: list[pd.DataFrame], data: Dataset, stocks: list[Bars], horizon: int
) -> Latest:
    """`tables` are each model's forecasts from `data.latest`, the `fit`'s first. Only `horizon` bars are wanted."""
    chosen, vintages = [stocks[place] for place in data.stock[data.latest]], _choose_network(fit, stocks)
    table = date_forecasts(tables, chosen, data.horizon)
    table = table[table["horizon"] <= horizon].reset_index(drop=True)
    network = {bars.symbol: explain_stock(read_history(bars), vintages) for bars in chosen} if vintages else {}
    levels = tabulate_levels(table[table["model"] == fit.name], vintages, data, stocks, horizon)
    return Latest(
        table, levels, choose_reasons(explain_latest(fit, data, network), chosen), list_scores(network, chosen)
    )


def join_latest(parts: list[Latest]) -> Latest:
    def stack(name: str) -> pd.DataFrame:
        tables = [getattr(part, name) for part in parts]
        return pd.concat([table for table in tables if len(table)] or tables[:1], ignore_index=True)

    return Latest(*(stack(field.name) for field in fields(Latest)))
