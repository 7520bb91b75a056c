"""Which stocks of a list lack what the model reads."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from closecall.commands.common.spec import SavingSpec
from closecall.data.bars import FACTOR, Bars
from closecall.data.load import Panel
from closecall.data.skipped import skip_bars
from closecall.features.catalogue import OWN
from closecall.features.dataset import build_dataset
from closecall.forecasters.archive import SavedModel
from closecall.forecasters.pretrained.model import MarketSettings, find_refusal, require_weights
from closecall.forecasters.pretrained.weights_setting import unpack_vintages
from closecall.forecasters.registry import MARKET


def drop_unserved(panel: Panel, spec: SavingSpec, saved: SavedModel | None) -> Panel:
    """Skip the stocks that the pretrained network cannot forecast, if it works alone."""
    if MARKET not in ([saved.forecasters[0].name] if saved else spec.names):
        return panel
    weights = MarketSettings(**spec.model_settings.get(MARKET, {})).weights
    vintages = unpack_vintages(saved.forecasters[0].state) if saved else require_weights(weights)
    return panel.drop({bars.symbol: found for bars in panel.stocks if (found := find_refusal(bars, vintages))})


def drop_lacking_inputs(model: SavedModel, path: Path, panel: Panel) -> Panel:
    """Skip the stocks that lack what a saved model needs. Alone, each would be refused."""
    if not model.needed or len({_list_filled_columns(bars) for bars in panel.stocks}) == 1:
        return panel
    lost, unfit = find_lost_inputs(panel.stocks, model.needed), {}
    remedy = "Export it with the same columns as the others, or train a model on this list."
    for bars in (bars for bars in panel.stocks if bars.symbol in lost):
        needs = f"{path.name} needs the input {lost[bars.symbol][0].removeprefix(OWN)}, which {bars.symbol} lacks."
        unfit[bars.symbol] = skip_bars(bars, "inputs", f"{needs} {remedy}")
    return panel.drop(unfit)


def find_lost_inputs(stocks: list[Bars], names: Sequence[str]) -> dict[str, list[str]]:
    """Return, by symbol, the inputs that a stock lacks for want of a column that another has.

    The column is emptied in that other stock, because a new listing also lacks inputs, but only for a while.
    """
    names = [name for name in names if not name.startswith(FACTOR)]
    columns = {bars.symbol: _list_filled_columns(bars) for bars in stocks}
    longest = {columns[bars.symbol]: bars for bars in sorted(stocks, key=lambda bars: len(bars.frame))}
    lost: dict[frozenset[str], set[str]] = {own: set() for own in longest}
    for own in longest if names else ():
        for other, bars in longest.items():
            if other - own:
                lost[own] |= _list_filled_inputs(bars, names, frozenset()) - _list_filled_inputs(
                    bars, names, other - own
                )
    return {symbol: [name for name in names if name in lost[own]] for symbol, own in columns.items() if lost[own]}


def _list_filled_columns(bars: Bars) -> frozenset[str]:
    filled = bars.frame.columns[~np.isnan(bars.frame.to_numpy()).all(axis=0)]
    return frozenset(name for name in filled if not name.startswith(FACTOR))


def _list_filled_inputs(bars: Bars, names: Sequence[str], emptied: frozenset[str]) -> set[str]:
    frame = bars.frame.assign(**dict.fromkeys(emptied, np.nan))
    return set(build_dataset([replace(bars, frame=frame)], names, 1).filled_names())
