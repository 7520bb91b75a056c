"""Whether one model's errors are smaller than another's."""

from dataclasses import dataclass

import pandas as pd

from closecall.evaluation.metrics import choose_verdicts, compute_gain, to_skill
from closecall.evaluation.predictions import to_log_returns
from closecall.evaluation.significance import diebold_mariano


@dataclass(frozen=True)
class Difference:
    """One model against another, over all stocks and horizons."""

    skill: float  # how much lower its squared error is, as a share of the last close's
    p_value: float  # one-sided, that it is better
    p_worse: float

    @property
    def verdict(self) -> str:
        return str(choose_verdicts(self.p_value, self.p_worse))


def compare_models(predictions: pd.DataFrame, model: str, rival: str) -> Difference:
    """Test the daily totals: stocks move together, so each date counts once."""
    own, other = (predictions[predictions["model"] == name] for name in (model, rival))
    gains = [pd.Series(compute_gain(table)).groupby(table["as_of"].to_numpy()).sum() for table in (own, other)]
    gain = (gains[0] - gains[1]).to_numpy()
    outcomes = to_log_returns(own, "actual")
    p_values = diebold_mariano(gain, own["horizon"].max(), outcomes @ outcomes / len(gain))
    return Difference(to_skill(gain.sum(), outcomes), *p_values)
