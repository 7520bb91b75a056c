"""Which models rest on the pretrained network, and what it has shown on whole markets."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass

from closecall.data.bars import Bars
from closecall.forecasters.auto.start import Start
from closecall.forecasters.forecaster import Forecaster
from closecall.forecasters.pretrained.history import is_stock_of
from closecall.forecasters.pretrained.model import Market
from closecall.forecasters.pretrained.records import find_records
from closecall.forecasters.pretrained.vintages import Record

# Its records reach this many years past the end of training.
FRESH_YEARS = 3


@dataclass(frozen=True)
class PretrainedRecord:
    models: list[str]
    # The last date seen by the vintage that served the last bar.
    seen_until: datetime.date
    is_old: bool
    # On the markets of these stocks. There are none for other instruments.
    records: list[Record]


def find_pretrained_record(fits: Sequence[Forecaster], stocks: list[Bars]) -> PretrainedRecord | None:
    """Return None unless the network has a part in some model's mean."""
    starts = {fit.name: start for fit in fits if _has_weight(fit, start := Start.from_state(fit.state), stocks)}
    if not starts:
        return None
    last = max(bars.frame.index[-1] for bars in stocks).date()
    vintages = next(iter(starts.values())).vintages
    seen_until = max(each.metadata.seen_until for each in vintages if each.metadata.seen_until <= last)
    markets = [
        each for each in vintages[-1].metadata.markets if any(is_stock_of(bars.instrument, [each]) for bars in stocks)
    ]
    records = [record for market in markets for record in find_records(vintages, market)]
    return PretrainedRecord(list(starts), seen_until, (last - seen_until).days > 365.25 * FRESH_YEARS, records)


def _has_weight(fit: Forecaster, start: Start, stocks: list[Bars]) -> bool:
    if not start.vintages:
        return False
    groups = {int(is_stock_of(bars.instrument, start.vintages[-1].metadata.markets)) for bars in stocks}
    return isinstance(fit.learner, Market) or bool(start.mean_weights[list(groups)].any())
