import numpy as np
import pandas as pd
import pytest

import closecall
from closecall.evaluation.difference import compare_models
from closecall.features.selection.scorers import SCORERS
from tests.support import samples

QUICK = {"model": "ridge", "folds": 2, "jobs": 1}


def tipped(days=600, seed=3, noise=0.02):
    """Bars with a column that hints at the next return, and one that does not."""
    frame, generator = samples.bars("none", days, seed), np.random.default_rng(seed)
    tip = frame["close"].pct_change().shift(-1) + generator.normal(0, noise, days)
    return frame.assign(tip=tip, junk=generator.normal(size=days))


def test_the_command_writes_files_that_its_run_toml_repeats(cli, tmp_path):
    tipped().to_csv("bars.csv")
    outcome = cli("select", "bars.csv", "--folds", 2, "--jobs", 1, "--out", "first")
    assert outcome.status == 0
    assert all(word in outcome.out for word in ("tip", "lightgbm+committee", "naive"))
    votes = pd.read_csv("first/votes.csv", index_col="feature")
    assert list(votes.loc["tip", list(SCORERS)]) == ["strong"] * 5
    assert votes.loc["tip", "kept"] and votes.loc["tip", "stability"] == 1 and not votes.loc["junk", "kept"]
    assert votes["contribution"].idxmax() == "tip"
    assert cli("select", "--config", "first/run.toml", "--jobs", 2, "--out", "second").status == 0
    for name in ("votes.csv", "predictions.csv"):
        assert (tmp_path / "first" / name).read_bytes() == (tmp_path / "second" / name).read_bytes()


def test_later_bars_change_no_earlier_choice_or_forecast():
    frame = tipped()
    cut = frame.index[450]
    other = frame.assign(tip=frame["tip"].where(frame.index <= cut, 0.0))
    other.loc[other.index > cut, ["open", "high", "low", "close"]] *= 1.03
    options = {**QUICK, "features": "base,tip,junk", "test_start": frame.index[451].date()}
    first, second = (closecall.select(each, **options) for each in (frame, other))
    held_out = ["stability", "contribution"]
    choices = [each.votes.set_index("feature").sort_index().drop(columns=held_out) for each in (first, second)]
    pd.testing.assert_frame_equal(*choices)
    early = [each.predictions[each.predictions["as_of"] == cut]["forecast"] for each in (first, second)]
    assert len(early[0]) == 3 and list(early[0]) == list(early[1])


def test_select_scores_what_features_committee_does():
    options = {"folds": 2, "jobs": 1, "features": "base,tip,junk,committee"}
    selected = closecall.select(tipped(), "ridge", **options).predictions.set_index("model")["forecast"]
    compared = closecall.compare(tipped(), "ridge", **options).predictions.set_index("model")["forecast"]
    assert list(selected["ridge+committee"]) == list(compared["ridge"]) != list(selected["ridge"])


def test_pooled_stocks_over_several_horizons(monkeypatch):
    monkeypatch.setattr("closecall.evaluation.importance._MOST_ROWS", 100)
    table = pd.concat(tipped(400, seed).assign(symbol=symbol) for seed, symbol in enumerate(["AAA", "BBB", "CCC"]))
    votes = closecall.select(table, features="minimal,tip,junk", horizon=2, **QUICK).votes.set_index("feature")
    assert votes.loc["tip", "kept"] and not votes.loc["junk", "kept"]
    assert votes.loc["tip", "contribution"] > 0.1 > 0.02 > abs(votes.loc["junk", "contribution"])


def test_a_column_that_knows_the_future_is_called_out():
    assert "Too good to be true: tip" in closecall.select(tipped(noise=0), features="return,tip", **QUICK).summary()


def test_kept_names_can_be_passed_back_and_stay_text(tmp_path):
    frame = tipped().rename(columns={"tip": "-<img src=x>", "junk": "rsi6"})
    result = closecall.select(frame, features="return,rsi,column:-<img src=x>,rsi6", lang="zh", out=tmp_path, **QUICK)
    again = closecall.select(frame, features=list(result.votes["feature"]), **QUICK)
    assert set(again.votes["feature"]) == set(result.votes["feature"])
    assert "column:-<img src=x>" in result.kept
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "委员会投票" in page and "<img src=x>" not in page


@pytest.mark.parametrize(("model", "rival", "verdict"), [("good", "poor", "better"), ("poor", "good", "worse")])
def test_the_difference_counts_each_date_once(model, rival, verdict):
    moves = np.random.default_rng(0).normal(0, 0.01, 60)
    lines = pd.DataFrame({"as_of": range(60), "horizon": 1, "last_close": 1.0, "actual": np.exp(moves)})
    table = pd.concat(
        [lines.assign(model="good", forecast=np.exp(moves / 2)), lines.assign(model="poor", forecast=1.0)]
    )
    once, thrice = compare_models(table, model, rival), compare_models(pd.concat([table] * 3), model, rival)
    assert once.verdict == verdict and abs(once.skill) == pytest.approx(0.75)
    assert (thrice.p_value, thrice.p_worse) == pytest.approx((once.p_value, once.p_worse), rel=1e-6, abs=0)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--model", "naive"], ["naive", "--model"]),
        (["--model", "ridge,svm"], ["one model"]),
        (["--rule", "best"], ["best"]),
        (["--features", "tipp"], ["Did you mean 'tip'"]),
        (["--end", "2022-11-01"], ["longer history"]),
    ],
)
def test_mistakes_are_refused(cli, tmp_path, arguments, words):
    tipped().to_csv("bars.csv")
    assert cli("select", "bars.csv", *arguments).refused(*words)
    assert not (tmp_path / "closecall-out").exists()


def test_a_config_that_names_no_model_gets_the_default(tmp_path):
    closecall.inspect(samples.bars(), out=tmp_path)
    result = closecall.select(samples.bars(), config=tmp_path / "run.toml", features="minimal")
    assert result.plan.models == ("lightgbm",)
