"""Outcomes follow the best bars known, and forecasts stay as they were issued."""

import numpy as np
import pandas as pd
import pytest

import closecall
from tests.support.samples import bars

pytestmark = pytest.mark.usefixtures("cli")
FRAME = bars()[["close"]]
CLOSE = FRAME["close"].to_numpy()
ISSUED = ["as_of", "horizon", "last_close", "forecast", "q10", "q90", "p_up"]


def run(frame, symbol="600519.SH", **options):
    return closecall.forecast(frame, "drift", out="out", horizon=3, symbol=symbol, **options)


def journal():
    return pd.read_csv("out/journal.csv", parse_dates=["as_of", "settled_on"]).query("model == 'drift'")


def assert_true(close, tolerance=1e-12):
    """Every outcome that is due is there, on its day, with the return of these closes."""
    table = journal()
    rows = FRAME.index.get_indexer(table["as_of"])
    targets = rows + table["horizon"].to_numpy()
    due = targets < len(close)
    assert due.any() and table["actual"][~due].isna().all()
    assert table["settled_on"][due].tolist() == FRAME.index[targets[due]].tolist()
    growth = (table["actual"] / table["last_close"])[due]
    np.testing.assert_allclose(growth, close[targets[due]] / close[rows[due]], rtol=tolerance)


@pytest.mark.parametrize("symbol", ["600519.SH", None])
@pytest.mark.parametrize("error", [1.03, 0.999])
def test_a_close_that_was_wrong_for_some_evenings_corrects_its_outcomes(symbol, error):
    wrong = FRAME.copy()
    wrong.iloc[-5] *= error
    for end in (-6, -5, -4, -3, -2):
        run(wrong[:end], symbol)
    before = journal()
    run(FRAME, symbol)
    assert_true(CLOSE)
    pd.testing.assert_frame_equal(journal()[ISSUED][: len(before)], before[ISSUED])


def test_a_close_is_corrected_also_when_the_whole_history_has_been_adjusted_since():
    wrong = FRAME.copy()
    wrong.iloc[-4] *= 1.02
    for end in (-4, -3, -2):
        run(wrong[:end])
    run(FRAME * 0.97)
    assert_true(CLOSE)


@pytest.mark.parametrize("was_seen", [False, True])
def test_a_session_that_a_vendor_drops_and_restores(was_seen):
    run(FRAME[:-5])
    if was_seen:
        run(FRAME[:-4])
    for end in (-3, -2, -1):
        run(FRAME[:end].drop(FRAME.index[-5]))
    run(FRAME)
    assert_true(CLOSE)


def test_a_session_that_is_dropped_after_it_gave_an_outcome_changes_nothing():
    run(FRAME[:-6])
    run(FRAME[:-1])
    before = journal()[:3]
    run(FRAME.drop(FRAME.index[-6]))
    pd.testing.assert_frame_equal(journal()[:3], before)


def test_a_small_bonus_issue_is_settled_again_from_an_adjusted_file_and_stays_so():
    unadjusted = FRAME.copy()
    unadjusted.iloc[:-4] *= 1.08
    for end in (-5, -4, -3, -2):
        run(unadjusted[:end])
    run(FRAME[:-1])
    assert_true(CLOSE[:-1])
    settled = journal().dropna(subset="actual")
    run(unadjusted[:-1])
    pd.testing.assert_frame_equal(journal().dropna(subset="actual"), settled)


@pytest.mark.parametrize("bonus", [1, 1.5])
def test_later_adjustments_and_their_rounding_leave_exact_outcomes_alone(bonus):
    quoted = FRAME.round(2)
    for end in (-7, -6, -2):
        run(quoted[:end])
    before = journal().dropna(subset="actual")
    run(((quoted - CLOSE[-1] / 12) / bonus).round(2))
    pd.testing.assert_frame_equal(journal().loc[before.index], before)


def test_a_dividend_subtracted_after_some_evenings_off_inflates_no_outcome():
    run(FRAME[:-6])
    run(FRAME - CLOSE[-1] / 10)
    assert journal()["actual"][:3].tolist() == pytest.approx(CLOSE[-6:-3], rel=1e-12)


def test_an_outcome_that_the_user_typed_stays():
    run(FRAME[:-3])
    table = pd.read_csv("out/journal.csv")
    table.loc[0, "actual"] = 123.0
    table.to_csv("out/journal.csv", index=False)
    for end in (-2, -1):
        run(FRAME[:end])
    assert journal()["actual"][0] == 123


@pytest.mark.parametrize("symbol", ["600519.SH", None])
def test_a_forecast_from_an_unfinished_bar_gives_way_and_is_kept(symbol):
    midday = FRAME[:-1].copy()
    midday.iloc[-1] *= 1.02
    early = run(midday, symbol).forecast.query("model == 'drift'")
    final = run(FRAME[:-1], symbol)
    assert journal()["superseded"].tolist() == [True] * 3 + [False] * 3
    assert journal()["forecast"][:3].tolist() == pytest.approx(early["forecast"].tolist())
    assert final.journal["forecast"].tolist() == final.forecast["forecast"].tolist()
    # Neither the old file nor the new one, run again, changes that.
    before = journal()
    for frame in (midday, FRAME[:-1]):
        run(frame, symbol)
        pd.testing.assert_frame_equal(journal(), before)
    assert "Settled forecasts: 1," in run(FRAME, symbol).summary()


def test_neither_an_adjustment_nor_hindsight_replaces_a_forecast():
    run(FRAME[:-2])
    run(FRAME[:-2] * 0.95)
    run(FRAME[:-2] - 2)
    assert len(journal()) == 3
    run(FRAME)
    revised = FRAME.copy()
    revised.iloc[-3] *= 1.01
    run(revised, end=FRAME.index[-3])
    assert len(journal()) == 6 and not journal()["superseded"].any()


def test_a_spreadsheet_keeps_both_rows_apart():
    midday = FRAME[:-1].copy()
    midday.iloc[-1] *= 0.98
    run(midday)
    run(FRAME[:-1])
    table = pd.read_csv("out/journal.csv")
    table.assign(note=np.where(table["superseded"], "early", "late"))[::-1].round(4).to_csv(
        "out/journal.csv", index=False
    )
    run(FRAME)
    assert journal()["note"][:6].tolist() == ["early"] * 3 + ["late"] * 3
