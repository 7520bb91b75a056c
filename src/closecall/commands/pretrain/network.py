"""Pretraining one of the trainer's networks, a user's included, on a whole market."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from closecall.commands.pretrain.spec import PretrainSpec
from closecall.core.errors import DataError, SettingError
from closecall.data.bars import Bars
from closecall.features.catalogue import choose_inputs
from closecall.features.dataset import Dataset, stream_dataset
from closecall.forecasters.auto.common_move import remove_market
from closecall.forecasters.learner import NORMAL, Learner, State, is_too_short
from closecall.forecasters.neural.pretrained import NetworkFacts, PretrainedNetwork
from closecall.forecasters.neural.settings import TrainingSettings
from closecall.forecasters.pretrained.records import HORIZONS, RecordTally
from closecall.forecasters.pretrained.vintages import Record
from closecall.forecasters.registry import make_learner
from closecall.forecasters.validation import validate_network
from closecall.markets.instruments import get_market
from closecall.markets.limits import SLACK

# A market has so many rows that a few passes will do, and a small share of the dates to stop on.
_DEFAULTS = {"epochs": 4, "seeds": 2, "validation": 0.03}
_MOST_TESTED = 400


def _measure_records(
    learner: Learner[TrainingSettings], state: State, data: Dataset, markets: dict[str, str], seen: np.datetime64
) -> tuple[Record, ...]:
    """Score the later dates of a few hundred stocks, spread evenly over the market."""
    tallies: defaultdict[tuple[str, int], RecordTally] = defaultdict(RecordTally)
    for symbol in data.symbols[:: -(-len(data.symbols) // _MOST_TESTED)]:
        own = data.select_stock(symbol)
        if len(rows := own.labelled[own.dates[own.labelled] > seen]):
            found, at_limit = learner.predict(state, own, rows), abs(np.expm1(own.returns)) >= own.limit - SLACK
            quantiles = NORMAL * own.unit[rows, :, None] if found.quantiles is None else found.quantiles
            for step in (horizon - 1 for horizon in HORIZONS if horizon <= data.horizon):
                columns = found.mean[:, step], quantiles[:, step], own.future[rows, step]
                tallies[markets[symbol], step + 1].add(own.dates[rows], at_limit[rows], *columns)
    return tuple(tally.summarise(*key) for key, tally in sorted(tallies.items()) if tally.sums["naive"])


def pretrain_network(spec: PretrainSpec, stocks: Iterable[Bars]) -> PretrainedNetwork:
    name, features, markets = spec.models[0], spec.features or "base", dict[str, str]()
    given = {key.removeprefix(f"{name}.").replace("-", "_"): value for key, value in spec.settings.items()}
    given = _DEFAULTS | spec.model_settings.get(name, {}) | given
    if not isinstance(make_learner(name, {}).settings, TrainingSettings):
        raise SettingError(f"{name} is no network, so it cannot be pretrained. Choose market, or one such as lstm.")
    make_learner(name, given)

    def note_markets() -> Iterator[Bars]:
        for bars in stocks:
            markets[bars.symbol] = get_market(bars.instrument)
            yield bars

    data = stream_dataset(note_markets(), choose_inputs(features), spec.horizon or 1)
    if is_too_short(past := data.until(np.datetime64(spec.end, "s")) if spec.end else data):
        raise DataError("There are too few dates to learn from. Give longer histories, or a later end.")
    learner = make_learner(name, given, len(past.labelled))
    validate_network(name, learner, len(data.names), data.horizon)
    learner.check(past)
    # Taught the move that all stocks share, a network would learn the dates by heart.
    own, seen = remove_market(past), max(filter(None, [past.dates.max(), learner.find_first_date()]))
    state = learner.fit(own or past, spec.seed).state
    state = {key: value for key, value in state.items() if key != "seen_until"}
    facts = NetworkFacts(
        model=name,
        settings=learner.settings.model_dump(context="saved"),
        features=features,
        horizon=data.horizon,
        seen_until=seen.astype("datetime64[D]").item(),
        stocks=len(past.rows_by_symbol()),
        bars=len(past.labelled),
        records=_measure_records(learner, state, data, markets, seen),
    )
    return PretrainedNetwork(facts, state)
