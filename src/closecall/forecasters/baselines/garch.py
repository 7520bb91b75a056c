from threading import Lock

import numpy as np
from arch.univariate import ARX, GARCH, Normal, StudentsT, ZeroMean
from pydantic import Field
from scipy.signal import lfilter

from closecall.core.errors import TrainingError
from closecall.core.settings import Settings
from closecall.forecasters.learner import LEVELS, Prediction
from closecall.forecasters.registry import register_learner
from closecall.forecasters.series import SeriesLearner

# arch swaps the process's warning filters as it works. Two fits at once could leave every warning an error.
_ARCH_LOCK = Lock()
_USUAL_FREEDOM = 5.0


def _fit_variance(shocks: np.ndarray, errors: StudentsT | Normal) -> np.ndarray:
    model = ZeroMean(shocks, volatility=GARCH(1, 1, 1), distribution=errors, rescale=False)
    return np.append(model.fit(disp="off", show_warning=False).params, _USUAL_FREEDOM)[:5]


def _is_stable(spread: np.ndarray) -> bool:
    _, alpha, gamma, beta, _ = spread
    return bool(
        np.isfinite(spread).all() and alpha + gamma / 2 + beta < 1.01 and min(alpha, alpha + gamma, beta) > -1e-6
    )


class GARCHSettings(Settings):
    lags: int = Field(1, ge=0, le=10, description="autoregressive terms of the mean")


@register_learner("garch", GARCHSettings)
class GARCHModel(SeriesLearner[GARCHSettings]):
    """GJR-GARCH(1, 1) with Student's t errors and an autoregressive mean, by arch."""

    space = {"lags": (0, 1, 2, 5)}

    def estimate(self, returns: np.ndarray) -> np.ndarray:
        # Minute bars move too little for arch's optimiser, so the fit is made in units of the returns' deviation.
        unit = returns.std() or 1.0
        with _ARCH_LOCK, np.errstate(all="ignore"):
            # The mean is fitted first. Fitted jointly, it runs wild on a cheap stock whose close seldom changes.
            mean = ARX(returns / unit, lags=self.settings.lags, rescale=False).fit(disp="off")
            shocks = mean.resid[self.settings.lags :]
            # Many returns of zero can make the t likelihood unbounded. The normal one still fits the variance.
            fits = (_fit_variance(shocks, errors) for errors in (StudentsT(), Normal()))
            spread = next(filter(_is_stable, fits), None)
        if spread is None:
            raise TrainingError(
                f"its variance has no stable fit on these returns, of which {np.mean(returns == 0):.0%} are zero. "
                "Use auto or naive for this stock."
            )
        return np.concatenate([mean.params[:-1], spread.clip([1e-12, 0, -1, 0, 2.05]), [unit]])

    def project(self, parameters: np.ndarray, returns: np.ndarray, origins: np.ndarray, horizon: int) -> Prediction:
        # arch's own forecasts bound each variance by that of the whole series, later bars included.
        constant, *slopes, omega, alpha, gamma, beta, freedom, unit = parameters
        scaled, polynomial = returns / unit, [1, *(-slope for slope in slopes)]
        shocks = lfilter(polynomial, 1, scaled) - constant
        news = omega + np.maximum(alpha + gamma * (shocks < 0), 0) * shocks**2
        variance, _ = lfilter([1], [1, -beta], news, zi=[beta])

        means, variances = [scaled[origins - lag] for lag in reversed(range(len(slopes)))], [variance[origins]]
        for _ in range(horizon):
            recent = zip(slopes, reversed(means), strict=False)
            means.append(sum((slope * mean for slope, mean in recent), np.full(len(origins), constant)))
            variances.append(omega + (alpha + gamma / 2 + beta) * variances[-1])
        mean = np.column_stack(means[-horizon:]).cumsum(axis=1)
        # A shock counts toward the total return through every later step that it feeds.
        echo = lfilter([1], polynomial, np.ones(horizon)) ** 2
        deviation = np.sqrt(lfilter(echo, 1, np.column_stack(variances[:horizon])))
        quantiles = mean[..., None] + deviation[..., None] * StudentsT().ppf(LEVELS, [freedom])
        return Prediction(unit * mean, unit * quantiles)
