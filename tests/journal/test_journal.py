import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import closecall
from tests.support.samples import FIXTURES, bars, real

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
    outcome = ["actual", "provisional", "settled_on", "settled_close"]
    pd.testing.assert_frame_equal(*(table.drop(columns=outcome) for table in (journal[:4], issued)))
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


def run(data, **options):
    return closecall.forecast(data, "drift", out=JOURNAL.parent, **{"horizon": 2, "symbol": "600519.SH"} | options)


def line(as_of, horizon):
    journal = pd.read_csv(JOURNAL, parse_dates=["as_of", "target_date", "settled_on"])
    return journal.set_index(["model", "as_of", "horizon"]).loc["drift", pd.Timestamp(as_of), horizon]


@pytest.mark.usefixtures("cli")
def test_moutais_dividend_does_not_turn_a_rise_into_a_fall():
    run(real("cases/600519.SH_raw.csv"), start="2024-01-01", end="2025-06-25")
    run(real("formats/akshare_600519_qfq_negative.csv"), start="2024-01-01")
    settled = line("2025-06-25", 1)
    assert settled["last_close"] == 1435.86
    assert settled["actual"] / settled["last_close"] == pytest.approx(1420 / 1408.26, rel=1e-12)


@pytest.mark.usefixtures("cli")
def test_a_dividend_subtracted_from_past_closes_inflates_no_outcome():
    frame = bars()[["close"]]
    close, dividend = frame["close"].to_numpy(), frame["close"].iloc[-1] / 10
    run(frame[:-2])
    run(frame[:-1])
    run(frame - dividend)
    assert line(frame.index[-3], 1)["actual"] == pytest.approx(close[-2], rel=1e-12)
    ex_day = (close[-1] - dividend) / (close[-2] - dividend)
    assert line(frame.index[-3], 2)["actual"] == pytest.approx(close[-2] * ex_day, rel=1e-12)


@pytest.mark.usefixtures("cli")
def test_a_split_in_an_unadjusted_file_waits_for_an_adjusted_one():
    frame = bars()
    unadjusted = frame.copy()
    unadjusted.iloc[-1, :4] /= 2
    run(frame[:-1])
    run(unadjusted)
    assert np.isnan(line(frame.index[-2], 1)["actual"])
    run(frame / 2)
    assert line(frame.index[-2], 1)["actual"] == pytest.approx(frame["close"].iloc[-1])


@pytest.mark.usefixtures("cli")
def test_a_suspension_moves_the_day_of_the_outcome_but_not_the_target():
    frame = bars()
    run(frame[:-6])
    target = line(frame.index[-7], 1)["target_date"]
    resumed = frame.drop(frame.index[-6:-2])
    assert run(resumed).journal["actual"].notna().sum() == 4
    settled = line(frame.index[-7], 1)
    assert (settled["target_date"], settled["settled_on"]) == (target, frame.index[-2])
    assert settled["actual"] == pytest.approx(frame["close"].iloc[-2])
    # The target has passed by then, but the outcome has not come.
    assert run(resumed, end=frame.index[-3]).journal["actual"].isna().all()
    assert line(frame.index[-7], 1)["actual"] == settled["actual"]


@pytest.mark.usefixtures("cli")
def test_a_row_lost_from_the_price_file_is_not_taken_for_a_suspension():
    frame = bars()
    for known in (frame[:-4], frame[:-3], frame.drop(frame.index[-4])):
        run(known)
    assert line(frame.index[-5], 1)["actual"] == pytest.approx(frame["close"].iloc[-4])
    assert np.isnan(line(frame.index[-5], 2)["actual"])


@pytest.mark.usefixtures("cli")
def test_a_past_evening_does_not_count_later_forecasts_as_open():
    frame = bars()
    for known in (frame[:-2], frame[:-1], frame):
        run(known)
    assert "Still open: 3." in run(frame, end=frame.index[-2]).summary()
    assert len(pd.read_csv(JOURNAL)) == 12


@pytest.mark.usefixtures("cli")
def test_the_result_has_the_journal_of_its_own_frequency():
    assert closecall.forecast(bars(), "drift").journal.empty
    run(bars(days=1000).iloc[4::5])
    journal = run(bars()).journal
    assert (len(journal), len(pd.read_csv(JOURNAL))) == (4, 8)
    assert journal.dtypes.equals(closecall.forecast(bars(), "drift").journal.dtypes)


@pytest.mark.usefixtures("cli")
@pytest.mark.parametrize(
    ("saved", "place"),
    [("released.csv", JOURNAL.name), *((f"format-{each}.parquet", ".journal/all.parquet") for each in (1, 2))],
)
def test_a_journal_of_an_earlier_version_goes_on(saved, place):
    (JOURNAL.parent / place).parent.mkdir(parents=True)
    shutil.copy(FIXTURES / "journal" / saved, JOURNAL.parent / place)
    (JOURNAL.parent / ".closecall").write_text("journal.csv\n")
    prices = pd.read_csv(FIXTURES / "format-1" / "bars.csv")
    run(prices)
    before, after = pd.read_csv(FIXTURES / "journal" / "released.csv"), pd.read_csv(JOURNAL)
    issued = before.columns.drop(["actual", "provisional"])
    pd.testing.assert_frame_equal(after[issued][:8], before[issued], rtol=1e-13)
    assert len(after) == 12
    closes = prices.set_index("date")["close"]
    assert after["actual"][:8].tolist() == pytest.approx(closes[after["settled_on"][:8]].tolist())
