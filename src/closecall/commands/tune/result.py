from dataclasses import dataclass
from typing import Any

import pandas as pd

from closecall.commands.common.config import pick_options, write_toml
from closecall.commands.common.result import ScoredResult
from closecall.commands.tune.spec import TuneSpec
from closecall.search.methods import Method


@dataclass(frozen=True, repr=False, eq=False)
class TuneResult(ScoredResult):
    """A search, and its winner's scores beside the untuned model's and the last close's.

    Attributes:
        best: All the winner's settings. best.toml has them with the last date that the search saw.
        best_trial: The winner's number in `trials`.
        trials: Each trial's settings, loss and time.
        importance: Each searched setting's share of the differences between trials.
        validation: The first and the last date that trials were scored on.
    """

    spec: TuneSpec
    method: Method
    space: dict[str, Any]
    trials: pd.DataFrame
    best_trial: int
    best: dict[str, Any]
    untuned: dict[str, Any]
    importance: pd.Series
    validation: tuple[str, str]

    @property
    def config(self) -> dict[str, Any]:
        """The options that repeat the run, with the trials that were made as its budget."""
        options = {key: value for key, value in super().config.items() if key != "minutes"}
        return options | {"space": self.space, "trials": len(self.trials), "paced_for": self.method.paced_for}

    def list_tables(self) -> dict[str, pd.DataFrame]:
        return super().list_tables() | {"trials.csv": self.trials}

    def list_files(self) -> dict[str, bytes]:
        # Without the test's dates and `end`, so that it serves newer bars too.
        best = pick_options(self.config, "data", "symbol", "start", "models", "features", "horizon", "seed")
        best |= {"seen_until": self.plan.refit_dates[0], "settings": {self.plan.models[0]: self.best}}
        comment = "The best settings that the search found. Pass this file to forecast --config."
        return super().list_files() | {"best.toml": write_toml(comment, best)}
