from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from closecall.core.errors import DataError
from closecall.features.catalogue import OWN
from closecall.features.selection.committee import grade, select_inputs, vote
from closecall.features.selection.scorers import SCORERS
from tests.support import samples
from tests.support.planted import USEFUL, planted


def own_columns_only(frame):
    return samples.dataset(frame, ",".join(frame.columns.drop(["open", "high", "low", "close", "volume"])))


def test_planted_inputs_stay_and_most_noise_goes():
    table = vote(own_columns_only(planted(4000, 7)), 0)
    useful = [OWN + name for name in USEFUL]
    assert table.loc[useful, "kept"].all()
    noise = table.drop(useful)
    assert noise["kept"].mean() < 0.15
    assert (noise["votes"] >= 3).mean() > 0.5


def test_two_inputs_that_only_work_together_both_stay():
    kept = select_inputs(samples.dataset(samples.bars("gated", 2000, 7), "base,adx,atr,psy"), 0)
    assert {"return", "volume"} <= set(kept)
    assert len(kept) <= 4


def test_an_indicator_that_echoes_a_better_input_goes_but_a_users_column_stays():
    frame = samples.bars("strong", 1500, 7)
    frame["mine"] = frame["close"].pct_change(3)
    reasons = vote(samples.dataset(frame, "return,roc6,mine,adx,atr,volatility"), 0)["reason"]
    assert reasons["roc6"] == "redundant"
    assert reasons[OWN + "mine"] in ("confirmed", "overruled")


def test_overlapping_returns_do_not_flatter_drifting_noise():
    frame = samples.bars("none", 1500, 7)
    walks = np.random.default_rng(7).normal(size=(20, len(frame))).cumsum(axis=1)
    data = own_columns_only(frame.assign(**{f"walk{index}": walk for index, walk in enumerate(walks)}))
    assert len(select_inputs(replace(data, horizon=20), 0)) <= 2


def test_stocks_that_move_together_count_once(monkeypatch):
    monkeypatch.setattr("closecall.features.selection.committee._MOST_ROWS", 8000)
    frame = planted(1500, 7, noise=20).drop(columns=list(USEFUL))
    frame["tip"] = frame["close"].pct_change().shift(-1) + np.random.default_rng(7).normal(0, 0.06, len(frame))
    copies = pd.concat(frame.assign(symbol=f"COPY{letter}") for letter in "ABCDEFGH")
    kept = select_inputs(samples.dataset(copies, ",".join(frame.columns[5:])), 0)
    assert OWN + "tip" in kept
    assert len(kept) <= 3


@pytest.mark.parametrize("scorer", SCORERS)
def test_each_member_puts_a_plain_signal_first(scorer):
    generator = np.random.default_rng(0)
    x = generator.normal(size=(600, 6))
    x[:, 5] = x[:, 4]
    assert SCORERS[scorer](x, 0.6 * x[:, 2] + 0.8 * generator.normal(size=600), 0).argmax() == 2


def test_grades_go_by_thirds():
    grades = grade(pd.DataFrame({"plain": [6, 5, 4, 3, 2, 1], "tied": [2, 2, 2, 1, 1, 1], "zero": [1, 0, 0, 0, 0, 0]}))
    assert ["".join(name[0] for name in grades[scorer]) for scorer in grades] == ["ssmmww", "ssswww", "swwwww"]


@pytest.mark.parametrize("rule", ["vote", "study"])
def test_the_literal_rules_keep_what_three_members_back(rule):
    table = vote(samples.dataset(samples.bars(days=600), "ohlcv,ma_raw,change_raw,rsi_raw"), 0, rule)
    assert table["kept"].equals(table[list(SCORERS)].isin(["strong", "medium"]).sum(axis=1) >= 3)
    assert (table.loc["close_raw", "pearson_score"] > 0.9) == (rule == "study")


def test_empty_and_constant_columns_get_no_vote():
    frame = samples.bars().assign(flat=1.0, rare=0.0)
    frame.iloc[100, -1] = 1e30
    table = vote(samples.dataset(frame, "return,amount,flat,rare"), 0)
    assert list(table["reason"][:3]) == ["anchor", "empty", "constant"]
    assert list(table["kept"]) == [True, False, False, False]
    with pytest.raises(DataError, match="nothing to choose from"):
        vote(samples.dataset(frame, "amount,flat"), 0)


def test_one_input_is_always_kept():
    assert select_inputs(samples.dataset(samples.bars(), "adx"), 0) == ["adx"]
