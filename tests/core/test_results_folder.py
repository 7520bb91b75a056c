"""No run destroys another command's result or the user's changes, and nothing old passes for new."""

from pathlib import Path

import pandas as pd
import pytest

import closecall
from closecall.core.results_folder import replace_results
from tests.support.pages import panel
from tests.support.samples import bars

JOURNALS = ("journal.csv", "journal_levels.csv")
OUT = Path("closecall-out")


@pytest.fixture(autouse=True)
def _prices(cli):
    bars().to_csv("600519.SH.csv")
    bars(seed=1).to_csv("000858.SZ.csv")


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file() and path.name[0] != "."}


def forecast(cli, *options):
    return cli("forecast", "600519.SH.csv", "--model", "drift", *options)


def test_another_command_moves_the_evenings_results_aside_whole(cli):
    forecast(cli)
    evening = files(OUT)
    panel(10, 150).to_csv("many.csv")
    assert str(OUT / "earlier" / "forecast") in cli("rank", "many.csv", "--models", "ridge").out
    assert files(OUT / "earlier" / "forecast") | {name: files(OUT)[name] for name in JOURNALS} == evening
    assert b"Rank IC" in (OUT / "report.html").read_bytes()
    assert not {"forecast.csv", "predictions.csv"} & set(files(OUT))
    ranking = files(OUT)
    forecast(cli)
    assert files(OUT / "earlier" / "rank").items() < ranking.items()
    assert "ranking.csv" not in files(OUT)


def test_the_folder_does_not_grow_from_evening_to_evening(cli):
    counts = []
    for _ in range(3):
        forecast(cli)
        cli("compare", "000858.SZ.csv", "--models", "drift")
        counts.append(len(list(OUT.rglob("*"))))
    assert counts[1] == counts[2]
    assert "forecast.csv" not in files(OUT) and not (OUT / "edited").exists()


def test_the_same_command_replaces_its_own_results_in_place(cli):
    forecast(cli)
    assert "earlier" not in forecast(cli, "--horizon", 2).out
    assert not (OUT / "earlier").exists()


def test_files_that_a_run_does_not_write_again_leave_with_their_run(cli):
    cli("compare", "600519.SH.csv", "--models", "drift", "--seeds", 2)
    cli("compare", "000858.SZ.csv", "--models", "drift")
    assert "variants.csv" not in files(OUT)
    assert {"variants.csv", "report.html"} < set(files(OUT / "earlier" / "compare"))


@pytest.mark.parametrize("between", [0, 1])
def test_a_changed_file_is_kept_for_good(cli, between):
    forecast(cli)
    pd.read_csv(OUT / "forecast.csv").assign(mine="买").to_csv(OUT / "forecast.csv")
    edited, said = (OUT / "forecast.csv").read_bytes(), ""
    for _ in range(3):
        for _ in range(between):
            said += cli("compare", "000858.SZ.csv", "--models", "drift").out
        said += forecast(cli).out
    [(name, kept)] = files(OUT / "edited").items()
    assert kept == edited and said.count(name) == 1
    assert "mine" not in pd.read_csv(OUT / "forecast.csv")


def test_a_changed_figure_for_print_is_kept(tmp_path):
    for content in (b"first", b"second"):
        replace_results(tmp_path, "compare", {"report.html": content, "paper/tables.docx": content}, ())
        (tmp_path / "paper/tables.docx").write_bytes(b"my " + content)
    replace_results(tmp_path, "compare", {"report.html": b"third", "paper/tables.docx": b"third"}, ())
    assert sorted(files(tmp_path / "edited").values()) == [b"my first", b"my second"]


def test_a_folder_from_before_checksums_were_kept_loses_nothing(cli):
    forecast(cli)
    (OUT / ".closecall-run").unlink()
    before = files(OUT)
    forecast(cli, "--horizon", 2)
    assert files(OUT / "earlier" / "previous") | {name: before[name] for name in JOURNALS} == before


def test_what_later_runs_read_stays_in_place(cli):
    assert cli("tune", "600519.SH.csv", "--model", "ridge", "--trials", 2).status == 0
    for _ in range(2):
        assert cli("forecast", "--config", OUT / "best.toml").status == 0
    assert {"best.toml", "search.jsonl"} < set(files(OUT))


def test_a_damaged_list_of_files_moves_nothing_outside_the_folder(cli):
    forecast(cli)
    with (OUT / ".closecall").open("a") as manifest:
        manifest.write(f"../000858.SZ.csv\n{Path('600519.SH.csv').resolve()}\n")
    closecall.compare(bars(), "drift", out=OUT)
    assert Path("000858.SZ.csv").exists() and Path("600519.SH.csv").exists()


def test_a_changed_file_that_cannot_be_moved_is_not_replaced(cli, monkeypatch):
    forecast(cli)
    (OUT / "metrics.csv").write_text("mine")

    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(Path, "rename", refuse)
    assert "metrics.csv" in forecast(cli, "--horizon", 2).err
    assert (OUT / "metrics.csv").read_text() == "mine"
    assert pd.read_csv(OUT / "forecast.csv")["horizon"].max() == 2
