"""No row of the journal is lost, whatever the disk, another run or a spreadsheet does."""

import contextlib
import errno
import io
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest

import closecall
from closecall.commands.forecast.journal import record_forecasts
from closecall.core.errors import OutputError
from tests.support.samples import bars

OUT = Path("closecall-out")
JOURNAL, HIDDEN = OUT / "journal.csv", OUT / ".journal"
SYMBOLS = ("007", "600519.SH", "=茅台")
DATES = ["as_of", "target_date", "settled_on"]
pytestmark = pytest.mark.usefixtures("cli")


def prices():
    return pd.concat([bars(days=150, seed=seed).assign(symbol=symbol) for seed, symbol in enumerate(SYMBOLS)])


@pytest.fixture(scope="module")
def evenings():
    """Two evenings early in a month, whose dates read either way round, and three later ones."""
    ends = ("2024-12-02", "2024-12-03", "2024-12-13", "2024-12-16", "2024-12-17")
    return [closecall.forecast(prices(), "drift", horizon=2, end=end) for end in ends]


def enter(*results):
    for result in results:
        if problem := record_forecasts(OUT, result.forecast, result.levels, None, result.stocks, None).problem:
            raise problem


@pytest.fixture(scope="module")
def undisturbed(evenings, tmp_path_factory):
    with contextlib.chdir(tmp_path_factory.mktemp("undisturbed")):
        enter(*evenings)
        return JOURNAL.read_bytes()


def resave(change=lambda table: table, dates="%Y-%m-%d", **options):
    table = pd.read_csv(JOURNAL, parse_dates=DATES, dtype={"symbol": str, "provisional": str, "date_is_estimate": str})
    for name in DATES:
        table[name] = table[name].dt.strftime(dates).str.replace(r"\b0", "", regex=True)
    change(table).to_csv(JOURNAL, index=False, **options)


def as_excel(table):
    flags = {name: table[name].str.upper() for name in ("provisional", "date_is_estimate")}
    return table.assign(**flags, symbol=table["symbol"].str.lstrip("0"))


RESAVED = {
    "chinese": {"change": as_excel, "dates": "%Y/%m/%d", "encoding": "gbk", "float_format": "%.10g"},
    "unicode text": {"dates": "%m/%d/%Y", "encoding": "utf-16", "sep": "\t", "lineterminator": "\r\n"},
    "german": {"dates": "%d.%m.%Y", "sep": ";", "decimal": ",", "float_format": "%.10g"},
    "scientific": {"float_format": "%.9E"},
    "sorted": {"change": lambda table: table.sort_values("forecast").iloc[:, ::-1]},
    "blank rows": {"change": lambda table: table.reindex([-1, *table.index, -2, -3])},
    "pasted twice": {"change": lambda table: pd.concat([table, table[:3]])},
    "percent": {"change": lambda table: table.assign(p_up=table["p_up"].map("{:.8%}".format, na_action="ignore"))},
}


@pytest.mark.parametrize("form", RESAVED)
def test_a_journal_saved_again_reads_with_or_without_its_hidden_copy(form, evenings, undisturbed):
    enter(*evenings[:3])
    resave(**RESAVED[form])
    edited = JOURNAL.read_bytes()
    enter(*evenings[3:])
    assert JOURNAL.read_bytes() == undisturbed
    expected = pd.read_csv(JOURNAL)

    shutil.rmtree(HIDDEN)
    JOURNAL.write_bytes(edited)
    enter(*evenings[3:])
    found, key = pd.read_csv(JOURNAL), ["symbol", "model", "as_of", "horizon"]
    pd.testing.assert_frame_equal(*(each.sort_values(key, ignore_index=True) for each in (found, expected)), rtol=1e-8)


@pytest.mark.parametrize("dates", ["%m/%d/%Y", "%d/%m/%Y"])
def test_dates_that_read_either_way_are_settled_by_the_hidden_copy(dates, evenings, undisturbed):
    enter(*evenings[:2])
    resave(dates=dates)
    enter(*evenings[2:])
    assert JOURNAL.read_bytes() == undisturbed


def test_without_it_they_are_refused_and_the_evening_is_entered_later(evenings, undisturbed):
    enter(*evenings[:2])
    original = JOURNAL.read_bytes()
    resave(dates="%m/%d/%Y")
    edited = JOURNAL.read_bytes()
    shutil.rmtree(HIDDEN)
    with pytest.raises(OutputError, match="row 2: '12/2/2024' could be day-first"):
        enter(evenings[2])
    assert JOURNAL.read_bytes() == edited
    JOURNAL.write_bytes(original)
    enter(*evenings[3:])
    pd.testing.assert_frame_equal(pd.read_csv(JOURNAL), pd.read_csv(io.BytesIO(undisturbed)), rtol=1e-13)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table.assign(symbol=table["symbol"].replace("600519.SH", "Moutai")), "now reads as one for"),
        (lambda table: table.assign(as_of="########"), "is not a date"),
        (lambda table: table.assign(forecast="#VALUE", horizon=1.5), "is not a number"),
        (lambda table: table.drop(columns="model"), "has no header"),
    ],
)
def test_a_spoilt_journal_is_left_alone_and_written_again_once_moved(change, message, evenings, undisturbed):
    enter(*evenings[:3])
    resave(change)
    spoilt = JOURNAL.read_bytes()
    with pytest.raises(OutputError, match=message):
        enter(evenings[3])
    assert JOURNAL.read_bytes() == spoilt
    JOURNAL.unlink()
    enter(evenings[4])
    assert JOURNAL.read_bytes() == undisturbed


def test_an_older_copy_saved_over_it_loses_no_row_and_keeps_the_users_cells(evenings, undisturbed):
    enter(evenings[0])
    older = pd.read_csv(JOURNAL, dtype=str)[::-1]
    enter(*evenings[1:3])
    notes = ['-1.2%, "sold"', "007", *[""] * (len(older) - 2)]
    pd.concat([older.assign(note=notes, forecast="1"), pd.DataFrame({"symbol": ["合计"]})]).to_csv(JOURNAL, index=False)
    enter(*evenings[3:])
    found = pd.read_csv(JOURNAL, dtype=str, keep_default_na=False)
    assert found["note"][: len(older)].tolist() == notes[::-1]
    assert found["symbol"].iloc[-1] == "合计"
    assert found[:-1].drop(columns="note").to_csv(index=False, lineterminator="\n") == undisturbed.decode("utf-8-sig")


def test_a_damaged_hidden_copy_is_made_again_from_the_file(evenings, undisturbed):
    enter(*evenings[:3])
    content = bytearray((HIDDEN / "all.parquet").read_bytes())
    content[2000:2400] = bytes(400)
    (HIDDEN / "all.parquet").write_bytes(content)
    enter(*evenings[3:])
    pd.testing.assert_frame_equal(pd.read_csv(JOURNAL), pd.read_csv(io.BytesIO(undisturbed)), rtol=1e-13)
    assert len(list(HIDDEN.glob("*.damaged"))) == 1


def test_files_held_by_excel_cost_nothing_else(cli, evenings, undisturbed, monkeypatch):
    for result in evenings[:3]:
        result.save(OUT)
    prices().to_csv("prices.csv")
    before, move = {path.name: path.read_bytes() for path in OUT.glob("*.*") if path.is_file()}, Path.replace

    def held(self, target):
        if Path(target).name in ("journal.csv", "forecast.csv"):
            raise PermissionError(errno.EACCES, "Access is denied")
        return move(self, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", held)
        outcome = cli("forecast", "prices.csv", "--model", "drift", "--horizon", 2, "--end", "2024-12-16")
    assert outcome.refused("journal.csv", "forecast.csv", "lost nothing")
    assert "2024-12-16" in outcome.out
    changed = {name for name, content in before.items() if (OUT / name).read_bytes() != content}
    assert changed >= {"report.html", "predictions.csv", "run.toml"}
    assert not changed & {"journal.csv", "forecast.csv"}
    enter(evenings[4])
    assert JOURNAL.read_bytes() == undisturbed


@pytest.mark.parametrize("failing", [1, 2, 3])
def test_a_disk_without_room_for_the_whole_journal_keeps_the_evenings_rows(failing, evenings, undisturbed, monkeypatch):
    enter(*evenings[:3])
    calls = []

    def sync(descriptor):
        calls.append(descriptor)
        if len(calls) == failing:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", sync)
        with pytest.raises(OutputError, match="No space left"):
            enter(evenings[3])
    enter(evenings[4])
    assert JOURNAL.read_bytes() == undisturbed
    assert {path.name for path in HIDDEN.iterdir()} == {"all.parquet", "levels.parquet"}


@pytest.mark.parametrize("step", [0, 1, 2, 3])
def test_a_kill_before_any_move_leaves_a_journal_that_goes_on(step, evenings, undisturbed, monkeypatch):
    enter(*evenings[:3])
    move, moments = Path.replace, []

    def watched(self, target):
        # What a kill would leave, with its temporary files.
        moments.append(shutil.copytree(OUT, f"killed{len(moments)}", ignore=shutil.ignore_patterns("*.lock")))
        return move(self, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", watched)
        enter(evenings[3])
    assert len(moments) == 4
    shutil.rmtree(OUT)
    Path(moments[step]).rename(OUT)
    # Only a kill before the first move needs that evening to be run again.
    enter(*evenings[3 if step == 0 else 4 :])
    assert JOURNAL.read_bytes() == undisturbed
    assert not list(OUT.rglob("*.tmp"))


def test_runs_at_once_each_add_their_rows(evenings, undisturbed):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda result: result.save(OUT), [*evenings[:4], evenings[0]]))
    enter(evenings[4])
    assert sorted(JOURNAL.read_bytes().splitlines()) == sorted(undisturbed.splitlines())
