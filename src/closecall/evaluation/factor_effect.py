"""Whether outside factors helped: each model against its twin that was trained without them."""

import pandas as pd

from closecall.evaluation.difference import compare_models
from closecall.evaluation.metrics import add_verdicts
from closecall.forecasters.registry import NAIVE

# Ends the name of a model's twin.
WITHOUT = "-no-factors"
COLUMNS = ("model", "horizon", "skill_with", "skill_without", "p_value", "p_worse")


def measure_factor_effects(predictions: pd.DataFrame) -> pd.DataFrame:
    """One line for each model that has a twin, and each horizon, over all stocks. The p-values are Holm's."""
    names, lines = list(predictions["model"].unique()), []
    for model in (name for name in names if name + WITHOUT in names):
        for horizon, table in predictions.groupby("horizon"):
            skill, test = compare_models(table, model, NAIVE).skill, compare_models(table, model, model + WITHOUT)
            lines.append((model, horizon, skill, skill - test.skill, test.p_value, test.p_worse))
    return add_verdicts(pd.DataFrame(lines, columns=COLUMNS))
