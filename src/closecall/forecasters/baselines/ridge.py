import numpy as np
from pydantic import Field

from closecall.forecasters.learner import Span, State
from closecall.forecasters.registry import register_learner
from closecall.forecasters.tabular.learner import TabularLearner, TabularSettings


class RidgeSettings(TabularSettings):
    alpha: float = Field(0.0, ge=0, description="the penalty; 0 chooses it by leave-one-out error")


@register_learner("ridge", RidgeSettings)
class Ridge(TabularLearner[RidgeSettings]):
    """A penalised linear regression on the inputs and the latest returns."""

    space = {"window": (1, 2, 5, 10, 20), "alpha": Span(1, 1e6, log=True)}

    def learn(self, x: np.ndarray, y: np.ndarray, split: tuple[np.ndarray, np.ndarray], seed: int) -> State:
        from sklearn.linear_model import RidgeCV

        # The intercept is penalised like the rest: a stock's past drift says little about its next day.
        model = RidgeCV([self.settings.alpha] if self.settings.alpha else np.logspace(1, 7, 19), fit_intercept=False)
        weights = model.fit(np.column_stack([np.ones(len(x)), x]), y).coef_
        return {"intercept": float(weights[0]), "weights": weights[1:]}

    def apply(self, parameters: State, x: np.ndarray) -> np.ndarray:
        return x @ parameters["weights"] + parameters["intercept"]
