from dataclasses import dataclass

import pandas as pd

from closecall.commands.common.result import ScoredResult
from closecall.evaluation.difference import Difference

# No real input explains this share of the next return.
_TOO_GOOD = 0.5


@dataclass(frozen=True, repr=False, eq=False)
class SelectResult(ScoredResult):
    """The committee's choice of inputs, and what it was worth.

    Attributes:
        votes: The vote before the test began, with each input's stability and contribution.
        choices: Whether each input (row) was kept at each refit date (column).
        gain: The model with the committee's inputs against the same model with all.
    """

    votes: pd.DataFrame
    choices: pd.DataFrame
    gain: Difference

    @property
    def kept(self) -> list[str]:
        """The inputs kept before the test began, ready to pass as `features`."""
        return list(self.votes.query("kept")["feature"])

    @property
    def leaks(self) -> list[str]:
        """The inputs that explain too much to have been known in time."""
        return list(self.votes.loc[self.votes["contribution"] > _TOO_GOOD, "feature"])

    def list_tables(self) -> dict[str, pd.DataFrame]:
        return super().list_tables() | {"votes.csv": self.votes}
