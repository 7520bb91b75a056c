"""Whether outside factors helped: each model against its twin that was trained without them."""

import numpy as np
import pandas as pd

from closecall.data.bars import Bars
from closecall.evaluation.difference import compare_models
from closecall.evaluation.metrics import add_verdicts
from closecall.features.factors import list_columns
from closecall.forecasters.registry import NAIVE

# Ends the name of a model's twin.
WITHOUT = "-no-factors"
COLUMNS = ("model", "horizon", "skill_with", "skill_without", "p_value", "p_worse")


def measure_factor_effects(predictions: pd.DataFrame, stocks: list[Bars]) -> pd.DataFrame:
    """Return a row for each model that has a twin, and each horizon, over all stocks. The p-values are Holm's.

    Only forecasts that had a factor to read can show what it did. With none, the figures are missing.
    """
    names, rows = list(predictions["model"].unique()), []
    for model in (name for name in names if name + WITHOUT in names):
        informed = _keep_informed(predictions[predictions["model"].isin([model, model + WITHOUT, NAIVE])], stocks)
        for horizon in sorted(predictions["horizon"].unique()):
            if (table := informed[informed["horizon"] == horizon]).empty:
                rows.append((model, horizon, np.nan, np.nan, 1.0, 1.0))
                continue
            skill, test = compare_models(table, model, NAIVE).skill, compare_models(table, model, model + WITHOUT)
            rows.append((model, horizon, skill, skill - test.skill, test.p_value, test.p_worse))
    return add_verdicts(pd.DataFrame(rows, columns=COLUMNS))


def _keep_informed(predictions: pd.DataFrame, stocks: list[Bars]) -> pd.DataFrame:
    filled = {
        bars.symbol: bars.frame[[name for factor in bars.factors for name in list_columns(factor)]].notna().any(axis=1)
        for bars in stocks
    }
    keys = pd.MultiIndex.from_frame(predictions[["symbol", "as_of"]])
    return predictions[pd.concat(filled).reindex(keys, fill_value=False).to_numpy()]
