"""Which models rest on the pretrained network, and what it has shown on whole markets."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass

from closecall.data.bars import Bars
from closecall.forecasters.auto.start import Start
from closecall.forecasters.forecaster import Forecaster
from closecall.forecasters.pretrained.history import is_stock_of
from closecall.forecasters.pretrained.inputs import FEWEST_BARS
from closecall.forecasters.pretrained.model import Market
from closecall.forecasters.pretrained.records import find_records
from closecall.forecasters.pretrained.vintages import Record, Vintage
from closecall.markets.instruments import get_market

# Its records reach this many years past the end of training.
FRESH_YEARS = 3


@dataclass(frozen=True)
class PretrainedRecord:
    """One set of weights, as some models use it."""

    # It is empty if the record of the training bars has taken all the network's weight.
    models: list[str]
    # The last dates seen by the first vintage, and by the one that served the last bar.
    serves_from: datetime.date
    seen_until: datetime.date
    # Whether even the newest vintage ended long before the last bar.
    is_old: bool
    # On the markets of these stocks. There are none for other instruments.
    records: list[Record]
    # The stocks with too few bars for it.
    too_young: list[str]


def find_pretrained_records(fits: Sequence[Forecaster], stocks: list[Bars]) -> list[PretrainedRecord]:
    """Return one for each set of weights that has a part in some model's mean, or would have by default."""
    found: dict[str, tuple[Sequence[Vintage], list[str]]] = {}
    for fit in fits:
        if vintages := (start := Start.from_state(fit.state)).vintages:
            groups = [int(is_stock_of(bars.instrument, vintages[-1].metadata.trusted_markets)) for bars in stocks]
            is_used = isinstance(fit.learner, Market) or bool(start.mean_weights[groups].any())
            if is_used or any(groups):
                found.setdefault(vintages[-1].checksum, (vintages, []))[1].extend([fit.name] * is_used)
    return [_summarize(vintages, models, stocks) for vintages, models in found.values()]


def _summarize(vintages: Sequence[Vintage], models: list[str], stocks: list[Bars]) -> PretrainedRecord:
    ends, last = [each.metadata.seen_until for each in vintages], max(bars.frame.index[-1] for bars in stocks).date()
    known = (bars.instrument for bars in stocks if is_stock_of(bars.instrument, vintages[-1].metadata.markets))
    return PretrainedRecord(
        models=models,
        serves_from=min(ends),
        seen_until=max(end for end in ends if end <= last),
        is_old=(last - max(ends)).days > 365.25 * FRESH_YEARS,
        records=[each for market in dict.fromkeys(map(get_market, known)) for each in find_records(vintages, market)],
        too_young=[bars.symbol for bars in stocks if len(bars.frame) < FEWEST_BARS],
    )
