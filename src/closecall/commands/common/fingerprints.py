"""What a saved model keeps, to know later that its code and its prices are still those that it was trained on."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from closecall.core.errors import ModelFileError, is_built_in
from closecall.core.splits import format_date
from closecall.data.bars import STANDARD_COLUMNS, Bars
from closecall.data.load import Panel
from closecall.data.skipped import skip_bars
from closecall.features.dataset import build_dataset
from closecall.features.names import RAW
from closecall.features.registry import FEATURES
from closecall.forecasters.archive import SavedModel
from closecall.forecasters.forecaster import Forecaster
from closecall.forecasters.manifest import Anchor
from closecall.markets.instruments import Instrument

_PROBE_BARS, _PROBED, _RECENT = 400, 5, 20
# Features in these units mean the same at any level of prices.
_SCALE_FREE = ("free", "oscillator", "percent change")
# Prices that were saved again with other rounding differ by less than this.
_SAME_LEVEL = 0.005


def probe_code(fit: Forecaster, inputs: Sequence[str], horizon: int, holding: int) -> list[float]:
    """Return the inputs and forecasts of a model with a user's code on some fixed bars. Others need no probe."""
    stems = {name.removesuffix(RAW) for name in inputs}
    own = [feature for feature in FEATURES.values() if not is_built_in(feature.formula) and stems & set(feature.lines)]
    if not own and is_built_in(getattr(fit.learner, "network", fit.learner)):
        return []
    data = replace(build_dataset([_make_probe_bars()], inputs, horizon), holding=holding)
    rows = np.arange(len(data))[-_PROBED:]
    forecasts = fit.learner.predict(fit.state, data, rows).mean / data.unit[rows]
    return list(np.nan_to_num(np.concatenate([data.matrix[rows].ravel(), forecasts[:, 0]])).tolist())


def _make_probe_bars() -> Bars:
    """Make irregular bars from sines, which no library's version can change."""
    steps = np.arange(_PROBE_BARS)
    returns, volume = 0.02 * np.sin(steps**2 / 7), 1e6 * np.exp(np.sin(steps**2 / 11))
    close = 20 * np.exp(returns.cumsum())
    opens = close * np.exp(-0.8 * returns)
    values = [opens, 1.01 * np.maximum(opens, close), 0.99 * np.minimum(opens, close), close, volume, volume * close]
    frame = pd.DataFrame(dict(zip(STANDARD_COLUMNS, values, strict=False)), pd.bdate_range("2020", periods=_PROBE_BARS))
    return Bars(Instrument("probe"), frame.assign(turnover=volume / 1e6, is_st=0.0, factor=1.0, log_return=returns))


def check_code(model: SavedModel, path: Path) -> None:
    if not model.probe:
        return
    shape = (1, model.horizon) if model.command == "rank" else (model.horizon, 0)
    found = probe_code(model.forecasters[0], model.inputs, *shape)
    if len(found) != len(model.probe) or not np.allclose(found, model.probe, rtol=1e-3, atol=1e-3):
        raise ModelFileError(
            f"The code of your network or feature has changed since {path} was trained, so its weights no longer fit. "
            "Restore the plugin and the modules that it imports, or train the model again with --save."
        )


def measure_levels(fit: Forecaster, inputs: Sequence[str], stocks: list[Bars]) -> dict[str, Anchor]:
    """Return each stock's price levels at the fit's last date, if the model reads or predicts any."""
    units = {line + RAW: feature.unit for feature in FEATURES.values() for line in feature.lines}
    names = [name for name in inputs if units.get(name, "free") not in _SCALE_FREE] if fit.learner.reads_inputs else []
    if getattr(fit.learner.settings, "target", "") == "price":
        names.append(f"close{RAW}")
    if not names:
        return {}
    data = build_dataset(stocks, names, 1).until(fit.seen_until)
    return {
        symbol: Anchor(
            date=format_date(data.dates[rows[-1]]),
            # The size of a month's values, since a single one may be near zero.
            levels=pd.DataFrame(abs(data.matrix[rows[-_RECENT:]])).mean().fillna(0).tolist(),
        )
        for symbol, rows in data.rows_by_symbol().items()
    }


def drop_other_levels(model: SavedModel, path: Path, panel: Panel) -> Panel:
    """Skip the stocks whose prices are not on the scale that a model of price levels has learnt."""
    if not model.anchors:
        return panel
    found, unfit = measure_levels(model.forecasters[0], model.inputs, panel.stocks), {}
    for bars in panel.stocks:
        # One stock may come back under another name, as when its file has no symbol.
        saved = [model.anchors[bars.symbol]] if bars.symbol in model.anchors else model.anchors.values()
        if not any(_agree(anchor, found.get(bars.symbol)) for anchor in saved):
            reason = (
                f"{path.name} works on price levels, and those of {bars.symbol} are not the ones that it learnt. "
                "Give the same stock with the same first bar and adjustment, or train a model on this file."
            )
            unfit[bars.symbol] = skip_bars(bars, "levels", reason)
    return panel.drop(unfit)


def _agree(saved: Anchor, found: Anchor | None) -> bool:
    if found is None or (found.date, len(found.levels)) != (saved.date, len(saved.levels)):
        return False
    return np.allclose(found.levels, saved.levels, rtol=_SAME_LEVEL)
