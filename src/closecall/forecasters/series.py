"""Classical models of one stock's returns alone."""

from abc import abstractmethod

import numpy as np

from closecall.core.parallel import parallel_map
from closecall.features.dataset import Dataset
from closecall.forecasters.learner import VALIDATION_SHARE, Fit, Learner, Prediction, S, State

# The libraries' optimisers work best on percentages.
_PERCENT = 100
_FEWEST_RETURNS = 60


class SeriesLearner(Learner[S]):
    """Each stock gets its own parameters. One that is new, or too short, borrows those of the longest."""

    reads_inputs = False

    @abstractmethod
    def estimate(self, returns: np.ndarray) -> np.ndarray:
        """Estimate the parameters from returns in percent."""

    @abstractmethod
    def project(self, parameters: np.ndarray, returns: np.ndarray, origins: np.ndarray, horizon: int) -> Prediction:
        """Forecast in percent from each origin, an index into `returns`, using no later return."""

    def _estimate_all(self, data: Dataset) -> State:
        series = {symbol: _to_percent(data, rows)[1:] for symbol, rows in data.rows_by_symbol().items()}
        longest = max(series, key=lambda symbol: len(series[symbol]))
        chosen = [symbol for symbol in series if symbol == longest or len(series[symbol]) >= _FEWEST_RETURNS]
        parameters = parallel_map(self.estimate, [series[symbol] for symbol in chosen])
        return {"symbols": chosen, "parameters": np.stack(parameters), "fallback": chosen.index(longest)}

    def fit(self, data: Dataset, seed: int) -> Fit:
        _, held = data.split(data.labelled, VALIDATION_SHARE)
        trial, final = parallel_map(self._estimate_all, [data.until(data.dates[held].min()), data])
        return Fit(final, held, self.predict(trial, data, held))

    def predict(self, state: State, data: Dataset, rows: np.ndarray) -> Prediction:
        predictions = []
        for symbol, own in data.rows_by_symbol().items():
            if len(origins := np.intersect1d(rows, own) - own[0]):
                index = state["symbols"].index(symbol) if symbol in state["symbols"] else state["fallback"]
                parameters, returns = state["parameters"][index], _to_percent(data, own)
                predictions.append(self.project(parameters, returns, origins, data.horizon))
        quantiles = [prediction.quantiles for prediction in predictions if prediction.quantiles is not None]
        mean = np.concatenate([prediction.mean for prediction in predictions])
        return Prediction(mean / _PERCENT, np.concatenate(quantiles) / _PERCENT if quantiles else None)


def _to_percent(data: Dataset, rows: np.ndarray) -> np.ndarray:
    return _PERCENT * np.nan_to_num(data.returns[rows])
