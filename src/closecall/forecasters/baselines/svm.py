import numpy as np
from pydantic import Field
from scipy.spatial.distance import cdist

from closecall.core.parallel import checkpoint
from closecall.forecasters.learner import Span, State
from closecall.forecasters.registry import register_learner
from closecall.forecasters.tabular.design import make_chunks
from closecall.forecasters.tabular.learner import Split, TabularLearner, TabularSettings


class SVMSettings(TabularSettings):
    c: float = Field(0.1, gt=0, description="the cost of an error")
    epsilon: float = Field(0.5, ge=0, description="errors below this many volatilities are free")
    gamma: float = Field(0.5, gt=0, description="of the radial kernel, times the number of columns")
    rows: int = Field(10_000, ge=10, description="most training rows, drawn at random: time grows with their square")


@register_learner("svm", SVMSettings)
class SVM(TabularLearner[SVMSettings]):
    """Support vector regression with a radial kernel, by scikit-learn."""

    space = {"c": Span(0.003, 3, log=True), "epsilon": Span(0.05, 1), "gamma": Span(0.05, 5, log=True)}

    def learn(self, x: np.ndarray, y: np.ndarray, split: Split, seed: int) -> State:
        from sklearn.svm import SVR

        settings, rows = self.settings, np.random.default_rng(seed).permutation(len(x))[: self.settings.rows]
        model = SVR(C=settings.c, epsilon=settings.epsilon, gamma=settings.gamma / x.shape[1]).fit(x[rows], y[rows])
        return {"vectors": model.support_vectors_, "weights": model.dual_coef_[0], "bias": float(model.intercept_[0])}

    def apply(self, parameters: State, x: np.ndarray) -> np.ndarray:
        gamma, sums = self.settings.gamma / x.shape[1], []
        for part in make_chunks(len(x)):
            checkpoint()
            sums.append(np.exp(-gamma * cdist(x[part], parameters["vectors"], "sqeuclidean")) @ parameters["weights"])
        return np.concatenate(sums) + parameters["bias"]
