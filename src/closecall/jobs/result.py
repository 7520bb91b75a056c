"""What a job found."""

from dataclasses import dataclass

import pandas as pd

from closecall.data.bars import Bars
from closecall.forecasters.archive import SavedModel
from closecall.jobs.spec import Spec


@dataclass(frozen=True)
class Outlook:
    """The next closes."""

    table: pd.DataFrame
    model: SavedModel
    # The scores that speak for the model: this run's, or for a loaded model those saved with it.
    record: pd.DataFrame


@dataclass(frozen=True)
class Run:
    spec: Spec  # with every default filled in
    stocks: list[Bars]
    predictions: pd.DataFrame
    metrics: pd.DataFrame
    history: pd.DataFrame
    outlook: Outlook | None = None
