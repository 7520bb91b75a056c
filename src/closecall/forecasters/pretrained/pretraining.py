"""From a market's bars to a vintage. Importing this loads JAX."""

import datetime
import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import jax
import numpy as np

from closecall.core import progress
from closecall.core.errors import ModelFileError, SettingError
from closecall.core.files import check_writable
from closecall.forecasters.pretrained.checkpoint import identify_run, load_checkpoint, save_checkpoint
from closecall.forecasters.pretrained.history import Bars, History, read_history
from closecall.forecasters.pretrained.network import RANKER, init_weights, split_members, stack_members
from closecall.forecasters.pretrained.offsets import fit_offsets
from closecall.forecasters.pretrained.ranker import measure_percentiles, train_rankers
from closecall.forecasters.pretrained.settings import STEPS_A_ROUND, PretrainSettings
from closecall.forecasters.pretrained.trainer import TrainingState, start_training, train_rounds
from closecall.forecasters.pretrained.training_set import TrainingSet, build_training_set
from closecall.forecasters.pretrained.vintages import TRUSTED_BARS, Metadata, Vintage, choose_vintages

_ROUNDS_A_CHECKPOINT = 10


def _read_until(stocks: Iterable[Bars], end: datetime.date | None) -> Iterator[History]:
    for history in map(read_history, stocks):
        yield history.until(np.datetime64(end, "D")) if end else history


def _train(
    state: TrainingState, data: TrainingSet, settings: PretrainSettings, seed: int, checkpoint: Path | None
) -> TrainingState:
    run = identify_run(data, settings, seed) if checkpoint else ""
    if checkpoint and checkpoint.exists():
        state = load_checkpoint(state, run, checkpoint)
    rounds = train_rounds(state, data, settings, seed)
    with progress.track("Pretraining", settings.rounds - int(state.rounds)) as advance:
        for state in rounds:
            if checkpoint and (settings.rounds - int(state.rounds)) % _ROUNDS_A_CHECKPOINT == 0:
                save_checkpoint(state, run, checkpoint)
            advance()
    return state


def choose_start(vintages: Sequence[Vintage], end: datetime.date | None) -> Vintage | None:
    """Return the latest vintage that has seen nothing after the end."""
    place = choose_vintages(vintages, np.array([end or datetime.date.max], "datetime64[D]"))[0]
    if vintages and place < 0:
        raise SettingError(f"The pretrained network has seen the bars after {end}. Choose a later --end.")
    return vintages[place] if vintages else None


def _fine_tune(
    start: Vintage, data: TrainingSet, settings: PretrainSettings, seed: int, checkpoint: Path | None
) -> Vintage:
    if data.names != start.metadata.inputs:
        raise ModelFileError("These weights read other inputs than this version computes. Pretrain them again.")
    own = split_members({name: array for name, array in start.weights.items() if not name.startswith(RANKER)})
    members = jax.device_get(_train(start_training(own, settings), data, settings, seed, checkpoint).members)
    before, bars = start.metadata, int(np.count_nonzero(data.importance))
    # A few stocks of another market do not make it one that the network can be trusted on.
    markets = tuple(sorted({*before.markets, *(data.markets if bars >= TRUSTED_BARS else ())}))
    facts = {"seen_until": np.maximum(start.seen_until, data.last_date).item(), "markets": markets, "records": ()}
    facts |= {"stocks": before.stocks + data.stocks, "bars": before.bars + bars, "seed": seed}
    return Vintage({**start.weights, **stack_members(members)}, start.offsets, before.model_copy(update=facts))


def pretrain(
    stocks: Iterable[Bars],
    *,
    end: datetime.date | None = None,
    seed: int = 0,
    settings: PretrainSettings | None = None,
    checkpoint: Path | None = None,
    start: Vintage | None = None,
) -> Vintage:
    """Train a vintage on daily bars up to `end`, inclusive. `stocks` is read once, a stock at a time.

    With a `start`, its forecasting networks are fine-tuned, and its ranking ones and its calibration are kept.

    A run that finds its `checkpoint` goes on from there, to the weights that it would have reached without the stop.
    The file is left for the caller to delete once the vintage is saved.
    """
    if seed < 0:
        raise SettingError(f"The seed is {seed}, but it must be 0 or more. Choose another.")
    if checkpoint:
        check_writable(checkpoint.parent)
    settings, rng = settings or PretrainSettings(), np.random.default_rng(seed)
    data = build_training_set(_read_until(stocks, end), settings.half_life, rng)
    bars = int(np.count_nonzero(data.importance))
    enough = math.ceil(settings.epochs * bars / (STEPS_A_ROUND * settings.batch_size))
    settings = settings.model_copy(update={"rounds": min(settings.rounds, enough)})

    if start:
        return _fine_tune(start, data, settings, seed, checkpoint)
    fresh = [init_weights(len(data.names), settings.units, rng) for _ in range(settings.members)]
    members = jax.device_get(_train(start_training(fresh, settings), data, settings, seed, checkpoint).members)
    members = [{**own, **ranker} for own, ranker in zip(members, train_rankers(data, settings, seed), strict=True)]
    metadata = Metadata(
        seen_until=data.last_date.item(),
        inputs=data.names,
        markets=data.markets,
        stocks=data.stocks,
        bars=bars,
        seed=seed,
        settings=settings.model_dump(),
        percentiles=(measure_percentiles(members, data, False), measure_percentiles(members, data, True)),
    )
    return Vintage(stack_members(members), fit_offsets(members, data, rng), metadata)
