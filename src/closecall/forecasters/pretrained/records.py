"""A vintage's record on whole markets, in the years after those it has seen."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from closecall.forecasters.learner import pinball_loss
from closecall.forecasters.pretrained.history import Bars, History, read_history
from closecall.forecasters.pretrained.prediction import predict
from closecall.forecasters.pretrained.vintages import Record, Vintage

HORIZONS = (1, 5)


def read_outcomes(history: History, horizon: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return (bars, horizon) log returns to each coming close, and to the lowest low and highest high on the way."""

    def coming(values: np.ndarray) -> np.ndarray:
        return sliding_window_view(np.append(values[1:], np.full(horizon, np.nan)), horizon)

    # Rounding makes a return to the same price exactly zero.
    close = coming(history.returns).cumsum(axis=1).round(12)
    low, high = close + coming(history.low), close + coming(history.high)
    return close, np.minimum.accumulate(low, axis=1), np.maximum.accumulate(high, axis=1)


@dataclass
class RecordTally:
    stocks: int = 0
    dates: set[int] = field(default_factory=set)
    sums: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))

    def add(
        self, dates: np.ndarray, at_limit: np.ndarray, mean: np.ndarray, quantiles: np.ndarray, outcome: np.ndarray
    ) -> None:
        """Add one stock's forecasts of one horizon."""
        errors, is_free = outcome[:, None] - quantiles, ~at_limit
        terms = {
            "rows": np.ones(len(dates)),
            "error": (outcome - mean) ** 2,
            "naive": outcome**2,
            "free_error": (outcome - mean)[is_free] ** 2,
            "free_naive": outcome[is_free] ** 2,
            "moved": outcome != 0,
            "right": mean * outcome > 0,
            "covered": (errors[:, 1] >= 0) & (errors[:, -2] <= 0),
            "pinball": pinball_loss(errors).mean(axis=1),
        }
        for name, values in terms.items():
            self.sums[name] += float(values.sum())
        self.stocks += 1
        self.dates.update(dates.astype("datetime64[D]").astype(int).tolist())

    def summarise(self, market: str, horizon: int) -> Record:
        sums = self.sums
        return Record(
            market=market,
            horizon=horizon,
            first_date=np.datetime64(min(self.dates), "D").item(),
            last_date=np.datetime64(max(self.dates), "D").item(),
            stocks=self.stocks,
            dates=len(self.dates),
            rows=int(sums["rows"]),
            skill=1 - sums["error"] / sums["naive"],
            skill_without_limits=1 - sums["free_error"] / sums["free_naive"] if sums["free_naive"] else None,
            right_directions=sums["right"] / sums["moved"],
            coverage80=sums["covered"] / sums["rows"],
            pinball=sums["pinball"] / sums["rows"],
        )


def measure_records(vintages: Sequence[Vintage], stocks: Iterable[Bars]) -> list[Vintage]:
    """Return the vintages, each with its record on the dates that it serves among them. `stocks` is read once."""
    tallies: defaultdict[tuple[int, str, int], RecordTally] = defaultdict(RecordTally)
    for history in map(read_history, stocks):
        forecast = predict([history], max(HORIZONS), vintages=vintages)
        closes = read_outcomes(history, max(HORIZONS))[0]
        for index, vintage in enumerate(vintages):
            for horizon in HORIZONS:
                outcome = closes[:, horizon - 1]
                is_served = (forecast.seen_until == vintage.seen_until) & (forecast.dates > vintage.seen_until)
                rows = np.flatnonzero(is_served & np.isfinite(outcome))
                if len(rows):
                    own = (each[rows, horizon - 1] for each in (forecast.mean, forecast.quantiles))
                    columns = forecast.dates[rows], forecast.at_limit[rows], *own, outcome[rows]
                    tallies[index, history.market, horizon].add(*columns)
    records = defaultdict(list)
    for (index, market, horizon), tally in sorted(tallies.items()):
        if tally.sums["naive"]:
            records[index].append(tally.summarise(market, horizon))
    return [
        replace(vintage, metadata=vintage.metadata.model_copy(update={"records": tuple(records[index])}))
        for index, vintage in enumerate(vintages)
    ]


def find_records(vintages: Sequence[Vintage], market: str) -> list[Record]:
    """Return the newest records on a market, by horizon. The last vintage may have had no later bars to earn one on."""
    for vintage in sorted(vintages, key=lambda each: each.metadata.seen_until, reverse=True):
        if records := [record for record in vintage.metadata.records if record.market == market]:
            return records
    return []
