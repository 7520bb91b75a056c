from contextlib import contextmanager
from datetime import date
from functools import cache

import jax
import numpy as np
import pytest
from scipy.stats import skew

from closecall.core import progress
from closecall.core.errors import DataError, ModelFileError
from closecall.forecasters.pretrained.common_move import mirror
from closecall.forecasters.pretrained.history import read_history
from closecall.forecasters.pretrained.network import forward, split_members
from closecall.forecasters.pretrained.prediction import predict
from closecall.forecasters.pretrained.pretraining import pretrain
from closecall.forecasters.pretrained.settings import PretrainSettings
from closecall.forecasters.pretrained.training_set import build_training_set
from closecall.forecasters.pretrained.vintages import load_shipped
from tests.forecasters.pretrained.samples import cut, load, make_table

pytestmark = pytest.mark.xdist_group("pretraining")

DAYS, SEEN, ECHO = 500, 400, 0.4
SETTINGS = PretrainSettings(members=1, units=16, rounds=12, batch_size=64, epochs=10, learning_rate=0.01)
# A bull market, which a network that learnt the common move would go on forecasting.
COMMON = np.random.default_rng(99).normal(0.01, 0.01, DAYS)


@cache
def market():
    return [load(make_table(DAYS, seed, echo=ECHO, common=COMMON), f"6000{seed:02}.SH") for seed in range(20)]


def train(stocks, **options):
    return pretrain(stocks, **{"end": market()[0].frame.index[SEEN - 1].date(), "settings": SETTINGS} | options)


@cache
def trained():
    return train(iter(market()))


def test_a_stocks_own_effect_is_learnt_and_the_markets_run_is_not():
    forecast = predict(market(), 1, rows=slice(SEEN, None), vintages=[trained()])
    truth = np.concatenate([ECHO * (each.frame["log_return"] - COMMON)[SEEN:] for each in market()])
    assert np.corrcoef(forecast.mean[:, 0], truth)[0, 1] > 0.6
    assert abs(forecast.mean.mean()) < 0.004
    assert abs(forecast.p_up.mean() - 0.5) < 0.08


def test_a_stopped_run_goes_on_to_the_same_weights_and_later_bars_do_not_count(tmp_path):
    tasks = []

    @contextmanager
    def display(label, steps):
        tasks.append((label, steps))
        done = []

        def advance():
            done.append(1)
            if tasks[-1] == ("Pretraining", SETTINGS.rounds) and len(done) == 5:
                raise KeyboardInterrupt

        yield advance

    checkpoint, earlier = tmp_path / "checkpoint", [cut(each, slice(SEEN)) for each in market()]
    with progress.use_display(display):
        with pytest.raises(KeyboardInterrupt):
            train(earlier, checkpoint=checkpoint)
        resumed = train(earlier, checkpoint=checkpoint, end=None)
    assert tasks == [("Pretraining", 12), ("Pretraining", 10), ("Ranking", 12)]
    assert resumed.metadata == trained().metadata
    assert resumed.seen_until == market()[0].frame.index[SEEN - 1]
    np.testing.assert_equal(resumed.arrays, trained().arrays)

    with pytest.raises(ModelFileError, match="other bars, settings or seed"):
        train(earlier[1:], checkpoint=checkpoint)
    checkpoint.write_bytes(checkpoint.read_bytes()[:-10])
    with pytest.raises(ModelFileError, match="damaged"):
        train(earlier, checkpoint=checkpoint)


def test_no_outcome_runs_on_into_the_next_stock():
    data = build_training_set([read_history(each)[100:150] for each in market()[:2]], 4, np.random.default_rng(0))
    returns = data.read_paths(np.array([46, 99]))[..., 0]
    np.testing.assert_allclose(returns[0, :3], market()[0].frame["log_return"][147:150], rtol=1e-3)
    assert np.isnan(returns[0, 3]) and np.isnan(returns[1]).all()
    assert np.flatnonzero(data.importance).tolist() == [*range(19, 49), *range(69, 99)]


def test_the_mirror_image_keeps_the_skew_and_reverses_the_days_and_the_drift():
    returns = 0.012 - np.random.default_rng(0).exponential(0.01, 4000)
    mirrored = mirror(returns)
    assert np.corrcoef(returns, mirrored)[0, 1] < -0.5
    assert skew(mirrored) < -1
    assert mirrored.mean() == pytest.approx(-returns.mean(), rel=0.4)


def test_jax_and_numpy_run_the_same_network():

    member = split_members(load_shipped()[0].weights)[0]
    inputs = np.random.default_rng(0).normal(size=(8, len(member["first"]))).astype(np.float32)
    with jax.default_matmul_precision("highest"):
        for compiled, plain in zip(jax.jit(forward)(member, inputs), forward(member, inputs), strict=True):
            np.testing.assert_allclose(compiled, plain, atol=1e-4)


def test_too_few_bars_are_refused():
    with pytest.raises(DataError, match="nothing to learn"):
        train(market(), end=date(2020, 1, 15))
