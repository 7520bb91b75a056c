import json
import shutil
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import closecall
from tests.support.samples import bars

STUDY = Path(__file__).with_name("format-1.toml")
SYMBOLS = ("600001.SH", "600002.SH")


def stocks_in(folder, frames):
    for symbol, frame in zip(SYMBOLS, frames, strict=True):
        frame.to_csv(folder / f"{symbol}.csv")
    return folder


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = stocks_in(tmp_path_factory.mktemp("data"), [bars(days=300, seed=seed) for seed in (1, 2)])
    (folder / "notes.txt").write_text("Not prices.")
    bars(days=300, seed=3).to_csv(folder / "600001.SH_raw.csv")
    return folder


@pytest.fixture(scope="module")
def done(data, tmp_path_factory):
    out = tmp_path_factory.mktemp("out")
    return closecall.reproduce(STUDY, data, quick=True, out=out, jobs=1), out


@pytest.mark.xdist_group("reproduced")
class TestOneRun:
    def test_figures_follow_from_the_predictions(self, done):
        result, out = done
        figures = pd.read_csv(out / "figures.csv").query("model == 'linear'").set_index("score")
        close = bars(days=300, seed=1)["close"].to_numpy()
        assert figures["published"].tolist() == [0.125, 0.5, 0.25, 0.9]
        assert figures.loc["mse", "last_close"] == pytest.approx(np.mean(np.diff(close)[-60:] ** 2))
        for column, model in (("here", "linear"), ("auto", "auto")):
            lines = result.predictions.query(f"symbol == '600001.SH' and model == '{model}'")
            errors, mean = lines["forecast"] - close[-60:], close[-60:].mean()
            explained = ((lines["forecast"] - mean) ** 2).sum() / ((close[-60:] - mean) ** 2).sum()
            mse = (errors**2).mean()
            expected = [mse, mse / np.ptp(close) ** 2, errors.abs().mean() / close.std(), explained]
            assert figures[column].tolist() == pytest.approx(expected)

    def test_a_search_that_a_stock_did_not_get_has_no_figure(self, done):
        figures = done[0].figures.query("model == 'tuned'")
        assert figures["here"].notna().tolist() == [True, False]

    def test_stability_is_over_all_stocks_and_draws(self, done):
        line = done[0].stability.query("score == 'mape'").iloc[0]
        assert (line["runs"], line["published"]) == (6, 0.004)
        assert line["here"] == pytest.approx(np.std(done[0].runs.query("model == 'drawn'")["mape"], ddof=1))

    def test_the_best_point_is_the_lowest(self, done):
        scores = done[0].metrics.query("symbol == '600001.SH'").set_index("model")["mse"]
        best = min((1, 3), key=lambda window: scores[f"windows window={window}"])
        assert done[0].best_points["here"][0] == f"window={best}"

    def test_the_budget_and_the_row_count_are_said_everywhere(self, done):
        result, out = done
        page, markdown = ((out / name).read_text("utf-8") for name in ("report.html", "reproduction.md"))
        for text in (result.summary(), page, markdown):
            assert "QUICK RUN" in text and "trials 2 (for 4)" in text and "figures (budget: quick)" in text
            assert "has 333 rows" in text and "has 300 rows" not in text
        assert "<b>sixth" not in page + markdown
        assert set(pd.read_csv(out / "scores.csv")["budget"]) == {"quick"}

    def test_each_stocks_config_repeats_its_run(self, done):
        result, out = done
        variants = tomllib.loads((out / "run.toml").read_text("utf-8"))["variants"]
        assert variants["tuned"]["window"] == result.trials.sort_values("loss", kind="stable")["set_window"].iloc[0]
        again = closecall.compare(config=out / "run-600002.SH.toml", models="linear", jobs=1).predictions
        before = result.predictions.query("symbol == '600002.SH' and model == 'linear'")
        assert again.query("model == 'linear'")["forecast"].tolist() == before["forecast"].tolist()

    def test_a_second_run_fits_nothing_again(self, done, data):
        result, out = done
        again = closecall.reproduce(STUDY, data, quick=True, out=out, jobs=1, lang="zh")
        assert again.trials["seconds"].tolist() == result.trials["seconds"].tolist()
        assert again.metrics["fit_seconds"].tolist() == result.metrics["fit_seconds"].tolist()
        assert "快速运行" in again.summary()

    def test_a_search_is_found_by_its_identity_whatever_its_folder_is_named(self, done, data, tmp_path):
        shutil.copytree(done[1], out := tmp_path / "out")
        for number, folder in enumerate(sorted(out.glob(".fits/search-*"))):
            folder.rename(folder.with_name(f"search-{number:016}"))
        (out / ".fits/search-0").mkdir()
        (out / ".fits/search-0/search.jsonl").write_text("damaged\nlines\n")
        folders = set(out.glob(".fits/search-*"))
        again = closecall.reproduce(STUDY, data, quick=True, out=out, jobs=1)
        assert again.trials["seconds"].tolist() == done[0].trials["seconds"].tolist()
        assert set(out.glob(".fits/search-*")) == folders
        longer = closecall.reproduce(STUDY, data, quick=True, settings={"trials": 3}, out=out, jobs=1)
        assert len(longer.trials) > len(again.trials)
        assert set(out.glob(".fits/search-*")) > folders

    def test_the_committee_and_the_search_never_see_the_test(self, done, tmp_path):
        frame = bars(days=300, seed=1)
        frame.iloc[-60:, frame.columns.get_indexer(["open", "high", "low", "close"])] *= 1.05
        frame.to_csv(tmp_path / "600001.SH.csv")
        text = STUDY.read_text("utf-8")
        (tmp_path / "one.toml").write_text(text[: text.rindex("[[cases]]")], "utf-8")
        other = closecall.reproduce(tmp_path / "one.toml", tmp_path, settings={"trials": 2}, jobs=1)
        pd.testing.assert_frame_equal(other.votes, done[0].votes.query("symbol == '600001.SH'"))
        assert other.trials["loss"].tolist() == done[0].trials["loss"].tolist()
        assert "not the study's recipe" in other.summary()

    def test_an_export_runs_in_compare_and_is_never_replaced(self, done, data, cli):
        command = ("reproduce", STUDY, "--data", data, "--jobs", 1, "--export", "mine.toml")
        assert cli(*command).status == 0
        assert sorted(path.name for path in Path().iterdir()) == ["mine-600002.SH.toml", "mine.toml"]
        again = closecall.compare(config="mine.toml", models="linear", jobs=1).metrics
        assert again["mse"][0] == done[0].figures["here"][0]
        Path("mine.toml").write_text("# edited")
        assert cli(*command).refused("mine.toml", "not be replaced")
        assert Path("mine.toml").read_text() == "# edited"


def test_a_shipped_study_trains_its_networks(cli):
    frame = bars(days=240)
    frame.set_axis(pd.bdate_range("2019-01-02", periods=240, name="date")).to_csv("sz000001.csv")
    tiny = ["epochs=2", "units=4", "layers=1", "windows.window=5", "widths.units=4"]
    outcome = cli("reproduce", "lstm-sweeps", "--data", ".", "--jobs", 1, *(f"--set={each}" for each in tiny))
    assert outcome.status == 0 and "240 daily bars" in outcome.out and "1,952 rows" in outcome.out
    assert pd.read_csv("closecall-out/history.csv").query("model == 'study-lstm'")["epoch"].tolist() == [1, 2]


def test_missing_bars_get_the_command_that_brings_them(cli):
    assert cli("reproduce", "transformer-lstm", "--data", "my bars").refused(
        'closecall fetch 000505.SZ 000597.SZ 000928.SZ --start 2018-07-20 --end 2024-11-22 --out "my bars"'
    )
    bars(days=50).set_axis(pd.bdate_range("2022-01-04", periods=50, name="date")).to_csv("000001.SZ.csv")
    assert cli("reproduce", "lstm-sweeps", "--data", ".").refused("no bars from 2019", "closecall fetch 000001.SZ")
    # The bank is not the index that shares its code.
    assert cli("reproduce", "dmpso-lstm", "--data", ".").refused("closecall fetch 000001.SH 399001.SZ")
    assert not Path("closecall-out").exists()


def test_mistakes_are_refused_before_any_training(cli, data):
    assert cli("reproduce", "dmpso").refused("dmpso-lstm")
    assert cli("reproduce", STUDY, "--data", data, "--quick", "--budget", "full").refused("Drop one")
    assert cli("reproduce", STUDY, "--data", data, "--set", "linear.window=0").refused("linear", "window")


def test_a_study_runs_on_your_own_stock_and_the_improved_network_follows_a_rising_price(tmp_path):
    frame = bars(days=400)
    frame[["open", "high", "low", "close"]] *= (
        np.exp(np.linspace(0, 1, 400))[:, None] ** np.linspace(0, 1, 400)[:, None]
    )
    frame.to_csv(tmp_path / "mine.csv")
    settings = {"study-lstm.epochs": 5, "windows.window": [5], "widths.units": [32]}
    result = closecall.reproduce(
        "lstm-sweeps", tmp_path / "mine.csv", quick=True, settings=settings, out=tmp_path / "o"
    )
    figures = pd.read_csv(tmp_path / "o" / "figures.csv").set_index("score")
    assert figures["published"].isna().all() and "mostly the last close's own" in " ".join(result.summary().split())
    assert figures.loc["mae", "improved"] < 1.03 * figures.loc["mae", "last_close"] < figures.loc["mae", "here"] / 2
    steps = result.steps.set_index("step")["mae"]
    assert list(steps.index) == ["recipe", "target", "scaling", "stopping", "seeds", "last close"]
    assert steps[["recipe", "seeds"]].tolist() == pytest.approx(figures.loc["mae", ["here", "improved"]].tolist())
    used = json.loads(result.runs.set_index("model")["settings"]["improved"])
    assert (used["window"], used["layers"], used["dense_layers"]) == (5, 2, 4)
