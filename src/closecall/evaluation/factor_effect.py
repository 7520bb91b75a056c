"""Whether outside factors helped: each model against its twin that was trained without them."""

from dataclasses import replace

import numpy as np
import pandas as pd

from closecall.evaluation.importance import difference
from closecall.evaluation.significance import holm
from closecall.forecasters.registry import NAIVE

# Ends the name of a model's twin.
WITHOUT = "-no-factors"
COLUMNS = ("model", "horizon", "skill_with", "skill_without", "p_value", "p_worse", "verdict")


def factor_effects(predictions: pd.DataFrame) -> pd.DataFrame:
    """One line for each model that has a twin, and each horizon, over all stocks. The p-values are Holm's."""
    models = [name.removesuffix(WITHOUT) for name in predictions["model"].unique() if name.endswith(WITHOUT)]
    tables = dict(iter(predictions.groupby("horizon"))) if models else {}
    cases = [(model, horizon) for model in models for horizon in tables]
    tests = [difference(tables[horizon], model, model + WITHOUT) for model, horizon in cases]
    better, worse = (holm(np.array([getattr(test, name) for test in tests])) for name in ("p_value", "p_worse"))
    lines = []
    for (model, horizon), test, p_value, p_worse in zip(cases, tests, better, worse, strict=True):
        skill = difference(tables[horizon], model, NAIVE).skill
        verdict = replace(test, p_value=p_value, p_worse=p_worse).verdict
        lines.append((model, horizon, skill, skill - test.skill, p_value, p_worse, verdict))
    return pd.DataFrame(lines, columns=COLUMNS)
