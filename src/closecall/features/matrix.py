"""A dataset as one table, for a model that is trained outside closecall."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from closecall.features.dataset import Dataset


def _mark_splits(data: Dataset, refit: np.datetime64, following: np.datetime64, share: float) -> np.ndarray:
    """A row whose outcome reaches into the next part is in none."""
    marks, known = np.full(len(data), "", object), data.split_at(data.labelled, refit)[0]
    if len(known):
        training, held = data.split(known, share)
        marks[training], marks[held] = "train", "validation"
    marks[(data.dates >= refit) & (data.dates < following)] = "test"
    return marks


def tabulate_matrix(data: Dataset, refits: Sequence[np.datetime64], share: float) -> pd.DataFrame:
    """`share` of each fit's dates are held out. The inputs are not scaled, since that belongs to a fit."""
    columns = {"symbol": np.array(data.symbols)[data.stock], "as_of": data.dates, "last_close": data.close}
    for fold, edges in enumerate(zip(refits, [*refits[1:], data.dates.max()], strict=True), 1):
        columns[f"split_{fold}"] = _mark_splits(data, *edges, share)
    for step, (ahead, outcome) in enumerate(zip(data.ahead.T, data.future.T, strict=True), 1):
        columns[f"target_date_{step}"] = np.where(ahead >= 0, data.dates[ahead], np.datetime64("NaT"))
        columns[f"target_return_{step}"] = outcome
    inputs = pd.DataFrame(data.matrix, columns=data.names)[data.filled_names()]
    return pd.DataFrame(columns).join(inputs).iloc[data.origins].reset_index(drop=True)
