"""Which models rest on the pretrained network, and what it has shown on whole markets."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

from closecall.data.bars import Bars
from closecall.forecasters.auto.start import Start
from closecall.forecasters.forecaster import Forecaster
from closecall.forecasters.pretrained.history import is_stock_of
from closecall.forecasters.pretrained.model import Market
from closecall.forecasters.pretrained.records import find_records
from closecall.forecasters.pretrained.vintages import Record
from closecall.markets.instruments import get_market

# Its records reach this many years past the end of training.
FRESH_YEARS = 3


@dataclass(frozen=True)
class PretrainedRecord:
    # It is empty if the stocks' own record has taken all the network's weight.
    models: list[str]
    # The last date seen by the vintage that served the last bar.
    seen_until: datetime.date
    # Whether even the newest vintage ended long before the last bar.
    is_old: bool
    # On the markets of these stocks. There are none for other instruments.
    records: list[Record]


def find_pretrained_record(fits: Sequence[Forecaster], stocks: list[Bars]) -> PretrainedRecord | None:
    """Return None unless the network has a part in some model's mean, or would have by default."""
    starts = [(fit, start) for fit in fits if (start := Start.from_state(fit.state)).vintages]
    if not starts:
        return None
    vintages, last = starts[0][1].vintages, max(bars.frame.index[-1] for bars in stocks).date()
    is_home = [int(is_stock_of(bars.instrument, vintages[-1].metadata.markets)) for bars in stocks]
    models = [fit.name for fit, start in starts if isinstance(fit.learner, Market) or start.mean_weights[is_home].any()]
    if not (models or any(is_home)):
        return None
    seen_until = max(each.metadata.seen_until for each in vintages if each.metadata.seen_until <= last)
    markets = dict.fromkeys(get_market(bars.instrument) for bars in compress(stocks, is_home))
    records = [record for market in markets for record in find_records(vintages, market)]
    is_old = (last - max(each.metadata.seen_until for each in vintages)).days > 365.25 * FRESH_YEARS
    return PretrainedRecord(models, seen_until, is_old, records)
