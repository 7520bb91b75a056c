import warnings

import numpy as np
from pydantic import Field
from statsmodels.tsa.arima.model import ARIMA

from closecall.core.parallel import checkpoint
from closecall.core.settings import Settings
from closecall.forecasters.learner import Prediction
from closecall.forecasters.registry import register_learner
from closecall.forecasters.series import SeriesLearner

# Returns are near white noise, where the terms cancel and statsmodels warns of flat likelihoods and poor starts.
warnings.filterwarnings("ignore", module=r"statsmodels\.|closecall\.forecasters\.baselines\.arima")


class ARIMASettings(Settings):
    p: int = Field(4, ge=0, le=20, description="autoregressive terms")
    q: int = Field(1, ge=0, le=10, description="moving-average terms")


@register_learner("arima", ARIMASettings)
class ARIMAModel(SeriesLearner[ARIMASettings]):
    """ARIMA(p, 1, q) with drift on the log price, by statsmodels."""

    space = {"p": (0, 1, 2, 3, 5), "q": (0, 1, 2)}

    def _model(self, returns: np.ndarray) -> ARIMA:
        return ARIMA(returns, order=(self.settings.p, 0, self.settings.q), trend="c")

    def estimate(self, returns: np.ndarray) -> np.ndarray:
        return self._model(returns).fit(return_params=True, method_kwargs={"callback": lambda _: checkpoint()})

    def project(self, parameters: np.ndarray, returns: np.ndarray, origins: np.ndarray, horizon: int) -> Prediction:
        filtered = self._model(returns).filter(parameters, return_ssm=True)
        state, steps = filtered.filtered_state[:, origins], []
        for _ in range(horizon):
            state = filtered.transition[..., 0] @ state
            steps.append(parameters[0] + state[0])
        return Prediction(np.column_stack(steps).cumsum(axis=1))
