from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.samples import bars

JOURNAL = Path("closecall-out/journal.csv")


@pytest.fixture
def evening(cli):
    def run(frame, *options):
        frame.to_csv("prices.csv")
        return cli("forecast", "prices.csv", "--model", "drift", "--horizon", 2, *options)

    return run


def test_running_twice_adds_nothing_and_changes_nothing(evening):
    evening(bars())
    first = JOURNAL.read_bytes()
    evening(bars(), "--start", "2023-09-01")
    assert JOURNAL.read_bytes() == first


def test_later_runs_settle_by_return_not_by_price(evening):
    frame = bars()
    evening(frame[:-1])
    issued = pd.read_csv(JOURNAL)
    # The next evening's file quotes the whole history in other terms.
    evening(frame * 0.9)
    journal = pd.read_csv(JOURNAL)
    assert len(journal) == 2 * len(issued)
    pd.testing.assert_frame_equal(*(table.drop(columns=["actual", "provisional"]) for table in (journal[:4], issued)))
    assert journal["actual"].dropna().tolist() == pytest.approx([frame["close"].iloc[-1]] * 2)
    assert journal.dropna(subset="actual")["horizon"].tolist() == [1, 1]


def test_a_users_notes_survive(evening):
    evening(bars()[:-1])
    pd.read_csv(JOURNAL).assign(note="买入").to_csv(JOURNAL, index=False)
    evening(bars())
    assert pd.read_csv(JOURNAL)["note"][:4].tolist() == ["买入"] * 4


def test_a_journal_that_cannot_be_read_is_kept(evening):
    evening(bars())
    JOURNAL.write_text("something else")
    assert evening(bars()).refused("journal.csv", "left as it is")
    assert JOURNAL.read_text() == "something else"


def test_an_outcome_from_an_unfinished_bar_is_settled_again(evening):
    frame, midday = bars(), bars()[:-1]
    midday.iloc[-1] *= 1.004
    for known in (frame[:-2], midday, frame):
        evening(known)
    first = pd.read_csv(JOURNAL).iloc[0]
    assert (first["actual"], first["provisional"]) == (pytest.approx(frame["close"].iloc[-2]), False)


def test_another_stock_under_the_same_file_name_settles_nothing_and_is_recorded(evening):
    for known in (bars()[:-1], bars(seed=1)[:-1], bars(seed=1)):
        evening(known)
    journal = pd.read_csv(JOURNAL).query("model == 'drift' and horizon == 1")
    assert journal["actual"].tolist() == pytest.approx([np.nan, bars(seed=1)["close"].iloc[-1], np.nan], nan_ok=True)


def test_a_market_that_closes_later_is_not_stale(evening):
    evening(pd.concat([bars().assign(symbol="600519.SH"), bars(seed=1)[:-1].assign(symbol="AAPL")]))
    assert set(pd.read_csv(JOURNAL)["symbol"]) == {"600519.SH", "AAPL"}
