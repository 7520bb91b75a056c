import numpy as np
from pydantic import Field
from statsmodels.tsa.arima.model import ARIMA
from statsmodels.tsa.statespace.tools import is_invertible

from closecall.core.parallel import checkpoint
from closecall.core.settings import Settings
from closecall.forecasters.learner import Prediction
from closecall.forecasters.registry import register_learner
from closecall.forecasters.series import SeriesLearner


class ARIMASettings(Settings):
    p: int = Field(4, ge=0, le=20, description="autoregressive terms")
    q: int = Field(1, ge=0, le=10, description="moving-average terms")


@register_learner("arima", ARIMASettings)
class ARIMAModel(SeriesLearner[ARIMASettings]):
    """ARIMA(p, 1, q) with drift on the log price, by statsmodels."""

    space = {"p": (0, 1, 2, 3, 5), "q": (0, 1, 2)}

    def _build_model(self, returns: np.ndarray, *, enforce: bool = True) -> ARIMA:
        order = self.settings.p, 0, self.settings.q
        return ARIMA(returns, order=order, trend="c", enforce_stationarity=enforce, enforce_invertibility=enforce)

    @np.errstate(all="ignore")
    def estimate(self, returns: np.ndarray) -> np.ndarray:
        # Returns are near white noise, where the terms cancel: starts are often unstable, and likelihoods flat.
        # statsmodels would zero such a start too, but with a warning.
        start, p = self._build_model(returns, enforce=False).start_params, self.settings.p
        for terms, sign in ((start[1 : 1 + p], -1), (start[1 + p : -1], 1)):
            if len(terms) and not is_invertible(np.r_[1, sign * terms]):
                terms *= 0
        options = {"callback": lambda _: checkpoint(), "warn_convergence": False}
        return self._build_model(returns).fit(start, return_params=True, method_kwargs=options)

    def project(self, parameters: np.ndarray, returns: np.ndarray, origins: np.ndarray, horizon: int) -> Prediction:
        filtered = self._build_model(returns).filter(parameters, return_ssm=True)
        state, steps = filtered.filtered_state[:, origins], []
        for _ in range(horizon):
            state = filtered.transition[..., 0] @ state
            steps.append(parameters[0] + state[0])
        return Prediction(np.column_stack(steps).cumsum(axis=1))
