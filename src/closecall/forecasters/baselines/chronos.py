import threading
from functools import lru_cache
from typing import Any

import numpy as np
from pydantic import Field

from closecall.core.extras import check_extra, import_extra
from closecall.core.hub import loading_from_hub
from closecall.core.parallel import checkpoint
from closecall.core.settings import Settings
from closecall.features.dataset import WARM_UP, Dataset
from closecall.forecasters.learner import LEVELS, NORMAL, Fit, Learner, Prediction, State
from closecall.forecasters.registry import register_learner

_BATCH, _MEDIAN = 16, 2
# Chronos-Bolt gives nothing beyond the 10% and 90% levels. Daily returns' outer levels lie this much further out.
_TAIL = 1.7
# PyTorch takes every core by itself.
_lock = threading.Lock()


class ChronosSettings(Settings):
    weights: str = Field("amazon/chronos-2", min_length=1, description="a Chronos-2 or Chronos-Bolt name or folder")
    window: int = Field(384, ge=16, le=2048, description="latest closes that a forecast reads")


@lru_cache(maxsize=1)
def _load_pipeline(name: str) -> Any:
    with loading_from_hub(name, "chronos") as options:
        return import_extra("chronos", "chronos").BaseChronosPipeline.from_pretrained(name, **options)


@register_learner("chronos", ChronosSettings)
class Chronos(Learner[ChronosSettings]):
    """Amazon's pretrained Chronos, on the closes alone and without training. It needs the extra named chronos."""

    reads_inputs = False
    may_know_test = True

    def check(self, data: Dataset) -> None:
        check_extra("chronos", "chronos")
        with _lock:
            _load_pipeline(self.settings.weights)

    def needs_training(self, data: Dataset) -> bool:
        return False

    def fit(self, data: Dataset, seed: int) -> Fit:
        return Fit.without_training({}, data.horizon)

    def _predict_batch(self, data: Dataset, rows: np.ndarray) -> np.ndarray:
        """Every batch has one shape, so that no forecast depends on the rows beside it."""
        ends = np.resize(rows, _BATCH)[:, None]
        earlier = ends - np.arange(self.settings.window)[::-1]
        closes = np.where(earlier >= data.first[ends], data.adjusted[earlier.clip(0)] / data.adjusted[ends], np.nan)
        checkpoint()
        with _lock:
            pipeline, tensors = _load_pipeline(self.settings.weights), import_extra("torch", "chronos").tensor(closes)
            quantiles, _ = pipeline.predict_quantiles(
                list(tensors.float()), prediction_length=data.horizon, quantile_levels=LEVELS[1:-1].tolist()
            )
        return np.array([np.asarray(each, float) for each in quantiles]).reshape(_BATCH, data.horizon, -1)[: len(rows)]

    def predict(self, state: State, data: Dataset, rows: np.ndarray) -> Prediction:
        parts = [self._predict_batch(data, rows[start : start + _BATCH]) for start in range(0, len(rows), _BATCH)]
        inner = np.log(np.sort(np.concatenate(parts)).clip(0.01))
        outer = inner[..., [_MEDIAN]] + _TAIL * (inner[..., [0, -1]] - inner[..., [_MEDIAN]])
        quantiles = np.concatenate([outer[..., :1], inner, outer[..., 1:]], axis=-1)
        # From a handful of closes its ranges are far off, so it adds nothing to the last close there.
        is_new = (rows - data.first[rows] < WARM_UP)[:, None, None]
        quantiles = np.where(is_new, NORMAL * data.unit[rows, :, None], quantiles)
        return Prediction(quantiles[..., _MEDIAN + 1], quantiles)
