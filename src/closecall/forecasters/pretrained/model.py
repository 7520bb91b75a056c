"""The pretrained network alone, as a model."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from closecall.core.errors import DataError, SettingError
from closecall.core.settings import Settings
from closecall.core.splits import format_date
from closecall.data.bars import Bars
from closecall.data.skipped import Skipped, skip_bars
from closecall.features.dataset import Dataset
from closecall.forecasters.learner import NORMAL, Fit, Learner, Prediction, State
from closecall.forecasters.pretrained.horizons import expand_mean, expand_ranges
from closecall.forecasters.pretrained.inputs import FEWEST_BARS
from closecall.forecasters.pretrained.network import CLOSE, LOW
from closecall.forecasters.pretrained.panel import read_rows
from closecall.forecasters.pretrained.scores import read_scores
from closecall.forecasters.pretrained.vintages import Vintage
from closecall.forecasters.pretrained.weights_setting import (
    SHIPPED,
    WeightsSetting,
    identify_weights,
    load_weights,
    pack_vintages,
    unpack_vintages,
)
from closecall.forecasters.registry import MARKET, register_learner


class MarketSettings(Settings):
    weights: WeightsSetting = Field(SHIPPED, description="or a file that `closecall pretrain` saved")


@register_learner(MARKET, MarketSettings)
class Market(Learner[MarketSettings]):
    """A small network that was pretrained on thousands of stocks. It needs no training, and 20 daily bars will do."""

    reads_inputs = False

    def check(self, data: Dataset) -> None:
        vintages = require_weights(self.settings.weights)
        refusals = [find_refusal(source.bars, vintages) for source in data.sources]
        if first := all(refusals) and refusals[0]:
            raise DataError(first.reason)

    def needs_training(self, data: Dataset) -> bool:
        return False

    def find_first_date(self) -> np.datetime64:
        return min(each.seen_until for each in load_weights(self.settings.weights))

    def identify_sources(self, data: Dataset) -> bytes:
        return identify_weights(self.settings.weights, data)

    def fit(self, data: Dataset, seed: int) -> Fit:
        return Fit.without_training(pack_vintages(load_weights(self.settings.weights)), data.horizon)

    def predict(self, state: State, data: Dataset, rows: np.ndarray) -> Prediction:
        if data.ranking:
            return Prediction(np.nan_to_num(read_scores(data, rows, unpack_vintages(state)))[:, None])
        readings = read_rows(data, rows, unpack_vintages(state))
        if (readings.vintage < 0).any():
            raise DataError(
                f"The pretrained network has seen the bars after {readings.dates[readings.vintage < 0][0]}."
            )
        p_up, quantiles = expand_ranges(readings, data.horizon)
        # Where too few returns are known, it has nothing to add to the last close.
        close = np.where(np.isnan(p_up)[..., None], NORMAL * data.unit[rows, :, None], quantiles[..., CLOSE])
        mean = np.nan_to_num(expand_mean(readings, data.horizon))
        return Prediction(mean, close, np.nan_to_num(p_up, nan=0.5), quantiles[..., LOW.start :])


def require_weights(weights: str) -> Sequence[Vintage]:
    if vintages := load_weights(weights):
        return vintages
    raise SettingError("The market model cannot do without weights. Name a file, or drop the setting.")


def find_refusal(bars: Bars, vintages: Sequence[Vintage]) -> Skipped | None:
    """Say why the network cannot forecast from a stock's last bar, if it cannot."""
    if bars.frequency != "daily":
        reason = f"The market model reads daily bars, and {bars.symbol} has {bars.frequency} ones. Use auto for those."
        return skip_bars(bars, "pretrained", reason)
    if (count := len(bars.frame)) < FEWEST_BARS:
        reason = f"The pretrained network needs {FEWEST_BARS} bars, and {bars.symbol} has {count}. Give more."
        return skip_bars(bars, "pretrained", reason)
    if (last := bars.frame.index[-1].to_datetime64()) < (seen := min(each.seen_until for each in vintages)):
        reason = (
            f"The pretrained network has seen the market up to {seen}, and {bars.symbol} ends on {format_date(last)}, "
            "so it would forecast what it already knows. Give newer bars, or use auto."
        )
        return skip_bars(bars, "pretrained", reason)
    return None
