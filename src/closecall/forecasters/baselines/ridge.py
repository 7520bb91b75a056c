import numpy as np
from pydantic import Field

from closecall.forecasters.learner import Span, State
from closecall.forecasters.registry import register_learner
from closecall.forecasters.tabular.design import make_chunks
from closecall.forecasters.tabular.learner import Split, TabularLearner, TabularSettings

_ALPHAS = np.logspace(1, 7, 19)


class RidgeSettings(TabularSettings):
    alpha: float = Field(0.0, ge=0, description="the penalty; 0 chooses it by generalised cross-validation")


@register_learner("ridge", RidgeSettings)
class Ridge(TabularLearner[RidgeSettings]):
    """A penalised linear regression on the inputs and the latest returns."""

    space = {"window": (1, 2, 5, 10, 20), "alpha": Span(1, 1e6, log=True)}

    def learn(self, x: np.ndarray, y: np.ndarray, split: Split, seed: int) -> State:
        # Working from the columns' products keeps memory flat however many stocks there are, which scikit-learn's
        # RidgeCV does not. The intercept is penalised like the rest: past drift says little about the next day.
        parts = (np.column_stack([np.ones(len(y[part])), x[part], y[part]]) for part in make_chunks(len(x)))
        products = np.sum([part.T @ part for part in parts], axis=0)
        sizes, axes = np.linalg.eigh(products[:-1, :-1])
        pulls, alphas = axes.T @ products[:-1, -1], np.array([self.settings.alpha] if self.settings.alpha else _ALPHAS)
        slopes = pulls / (sizes + alphas[:, None])
        errors = products[-1, -1] - 2 * slopes @ pulls + slopes**2 @ sizes
        freedom = len(x) - (sizes / (sizes + alphas[:, None])).sum(axis=1)
        weights = axes @ slopes[np.argmin(errors / freedom**2)]
        return {"intercept": float(weights[0]), "weights": weights[1:]}

    def apply(self, parameters: State, x: np.ndarray) -> np.ndarray:
        parts = [x[part] @ parameters["weights"] for part in make_chunks(len(x))]
        return np.concatenate(parts) + parameters["intercept"]
