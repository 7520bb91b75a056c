"""The searches on a cheap objective: rounds, budgets, repeats, failures and going on."""

import itertools
import shutil
import threading
from contextlib import contextmanager
from types import SimpleNamespace

import optuna
import pytest
from optuna.storages.journal import JournalFileBackend, JournalFileOpenLock, JournalStorage

from closecall.core import progress
from closecall.core.errors import OutputError, SettingError, TrainingError
from closecall.core.files import MANIFEST
from closecall.core.parallel import use_workers
from closecall.search import rounds, summary
from closecall.search.methods import NAMES, Method
from closecall.search.rounds import Budget, run_search
from closecall.search.space import make_distributions
from closecall.search.store import JOURNAL, STUDY, open_store
from tests.support.samples import FIXTURES

SPACE = {"n": [1, 2, 4], "x": {"low": 0.0, "high": 10.0}}
IDENTITY = {"space": SPACE}


class Bowl:
    """Counts its fits, and can be interrupted as by Ctrl-C."""

    def __init__(self, stop_after=None):
        self.fits, self.stop_after = [], stop_after

    def __call__(self, proposal):
        if len(self.fits) == self.stop_after:
            raise KeyboardInterrupt
        self.fits.append(proposal.key)
        return (proposal.point.get("x", 7) - 7) ** 2 + proposal.point["n"] / 10


def search(name, objective=None, trials=24, folder=None, space=SPACE, minutes=None, paced_for=24, seed=0):
    with open_store(folder, IDENTITY) as store:
        run_search(
            store,
            Method(name, make_distributions(space), paced_for, seed),
            objective or Bowl(),
            Budget(trials, minutes),
        )
    return store


def table(store):
    return summary.tabulate_trials(store, 1.0).drop(columns="seconds")


@pytest.mark.parametrize("name", NAMES)
def test_the_result_depends_on_the_seed_and_not_on_the_workers(name):
    alone = table(search(name))
    with use_workers(3):
        assert table(search(name)).equals(alone)
    assert len(alone) == 24
    assert not table(search(name, seed=1)).equals(alone)


@pytest.mark.parametrize("name", NAMES)
def test_an_interrupted_search_goes_on_as_if_it_had_not_been(name, tmp_path):
    first, second, whole = Bowl(stop_after=11), Bowl(), Bowl()
    with pytest.raises(KeyboardInterrupt):
        search(name, first, folder=tmp_path)
    # What a kill in the middle of a write leaves.
    with (tmp_path / JOURNAL).open("ab") as journal:
        journal.write(b'{"op_code":8,"worker_id":"ab')
    assert table(search(name, second, folder=tmp_path)).equals(table(search(name, whole)))
    assert first.fits + second.fits == whole.fits


@pytest.mark.parametrize("name", ["dmpso", "bayes", "hyperband"])
def test_a_larger_budget_goes_on_from_the_middle_of_a_round(name, tmp_path):
    search(name, trials=11, folder=tmp_path)
    assert table(search(name, trials=30, folder=tmp_path)).equals(table(search(name, trials=30)))


def test_a_trial_that_finishes_before_an_earlier_one_is_not_lost(tmp_path):
    started, later, resumed = threading.Event(), Bowl(), Bowl()
    first = search("random", trials=1).trials[0].params

    def first_is_stopped(proposal):
        if proposal.point == first:
            started.wait(30)
            raise KeyboardInterrupt
        started.set()
        return later(proposal)

    with pytest.raises(KeyboardInterrupt), open_store(tmp_path, IDENTITY) as store, use_workers(2):
        run_search(store, Method("random", make_distributions(SPACE), 24, 0), first_is_stopped, Budget(2))
    assert len(table(search("random", resumed, trials=2, folder=tmp_path))) == 2
    assert len(later.fits) == len(resumed.fits) == 1


def test_a_repeated_point_is_not_refitted():
    bowl = Bowl()
    trials = table(search("random", bowl, space={"n": [1, 2, 4]})).set_index("trial")
    assert len(bowl.fits) == 3
    repeats = trials.dropna(subset="repeats")
    assert len(repeats) == 21
    assert trials.loc[repeats["repeats"], "loss"].tolist() == repeats["loss"].tolist()


@pytest.mark.parametrize("name", NAMES)
def test_failed_trials_are_recorded_and_the_search_goes_on(name):
    def fragile(proposal):
        n = proposal.point["n"]
        return float("nan") if n == 4 else proposal.point["x"] / (n - 1)

    store = search(name, fragile)
    trials = table(store)
    assert len(trials) == 24
    assert ((trials["state"] == "failed") == (trials["set_n"] != 2)).all()
    assert trials.loc[trials["set_n"] == 1, "error"].str.contains("ZeroDivisionError").all()
    assert summary.find_best_trial(store).params["n"] == 2


def test_when_all_fail_the_first_reason_is_given():
    with pytest.raises(TrainingError, match=r"All 3 trials failed.*KeyError"):
        summary.find_best_trial(search("pso", lambda proposal: proposal.point["absent"], trials=3))


def test_hyperband_promotes_the_best_third_and_only_a_full_fit_wins():
    store = search("hyperband", lambda proposal: Bowl()(proposal) * proposal.effort, trials=22, paced_for=22)
    trials = table(store)
    rungs = [(round(9 * effort), len(list(rung))) for effort, rung in itertools.groupby(trials["effort"])]
    assert rungs == [(1, 9), (3, 3), (9, 1), (3, 5), (9, 4)]
    assert trials["set_x"][9:12].tolist() == trials[:9].nsmallest(3, "loss")["set_x"].tolist()
    assert trials["state"][summary.find_best_trial(store).number] == "complete"


@pytest.mark.parametrize("trials", [1, 5, 7, 14, 20])
def test_hyperband_ends_any_budget_with_a_full_fit(trials):
    assert table(search("hyperband", trials=trials, paced_for=trials))["effort"].iloc[-1] == 1


def test_a_grid_tries_each_point_once_and_then_ends():
    space = {"n": [1, 2], "x": {"low": 1.0, "high": 100.0, "log": True}}
    trials = table(search("grid", space=space, trials=50, paced_for=7))
    assert sorted(zip(trials["set_n"], trials["set_x"].round(9), strict=True)) == [
        *itertools.product([1, 2], [1, 10, 100])
    ]


def test_minutes_are_counted_across_runs(tmp_path, monkeypatch):
    bowl = Bowl()
    # Each fit takes ten seconds on this clock.
    clock = SimpleNamespace(time=lambda: 10.0 * len(bowl.fits), perf_counter=lambda: 0.0)
    monkeypatch.setattr(rounds, "time", clock)
    counts = [len(table(search("random", bowl, None, tmp_path, minutes=minutes))) for minutes in (1, 1, 1.5)]
    assert counts == [6, 6, 9]
    assert len(bowl.fits) == 9


def test_minutes_end_early_when_nothing_new_is_left():
    assert len(table(search("random", trials=None, minutes=60, space={"n": [1, 2]}))) < 200


def test_one_bar_counts_the_trials_that_are_left(tmp_path):
    shown = []

    @contextmanager
    def display(label, steps):
        shown.append((label, steps))
        yield lambda: shown.append("step")

    search("pso", trials=4, folder=tmp_path, space={"n": [1, 2, 4]})
    with progress.use_display(display):
        search("pso", trials=10, folder=tmp_path, space={"n": [1, 2, 4]})
    assert shown == [("trials", 6)] + ["step"] * 6


def test_importance_finds_the_setting_that_matters():
    shares = summary.compute_importance(search("random", trials=60))
    assert shares["x"] > 0.7 > shares["n"]
    assert summary.compute_importance(search("random", trials=5)) == {}


@pytest.mark.filterwarnings("error")
def test_importance_is_shared_equally_when_nearly_all_fits_tie():
    losses = itertools.chain([0.0], itertools.repeat(1.0))
    with open_store(None, {}) as store:
        method = Method("random", make_distributions({name: {"low": 0.0, "high": 1.0} for name in "ab"}), 12, 0)
        run_search(store, method, lambda _: next(losses), Budget(12))
    assert summary.compute_importance(store) == {"a": 0.5, "b": 0.5}


def test_optuna_itself_opens_the_saved_search(tmp_path):
    best, path = summary.find_best_trial(search("hyperband", folder=tmp_path)), str(tmp_path / JOURNAL)
    storage = JournalStorage(JournalFileBackend(path, JournalFileOpenLock(path)))
    assert optuna.load_study(study_name=STUDY, storage=storage).best_params == best.params


@pytest.fixture
def saved(tmp_path):
    """A search of format 1, stopped after five fits."""
    shutil.copy(FIXTURES / "searches" / "format-1.jsonl", tmp_path / JOURNAL)
    (tmp_path / MANIFEST).write_text(JOURNAL)
    return tmp_path / JOURNAL


def test_a_search_saved_in_format_1_goes_on(saved):
    bowl = Bowl()
    assert len(table(search("dmpso", bowl, trials=8, folder=saved.parent))) == 8
    assert len(bowl.fits) == 3


@pytest.mark.parametrize(
    ("old", "new", "error", "words"),
    [
        (b'"format":1', b'"format":2', SettingError, "format 2"),
        (b'"op_code":4', b'"op_c', OutputError, "damaged"),
        (b'"loss"', b'"lost"', OutputError, "damaged"),
    ],
)
def test_a_newer_or_damaged_search_is_refused_and_left_alone(saved, old, new, error, words):
    saved.write_bytes(content := saved.read_bytes().replace(old, new))
    with pytest.raises(error, match=f"{words}.*--fresh"):
        search("dmpso", folder=saved.parent)
    assert saved.read_bytes() == content


def test_somebody_elses_file_is_not_touched(tmp_path):
    (tmp_path / JOURNAL).write_text("mine")
    with pytest.raises(OutputError, match="did not write it"), open_store(tmp_path, IDENTITY, fresh=True):
        pass
    assert (tmp_path / JOURNAL).read_text() == "mine"


def test_two_searches_cannot_share_a_folder(tmp_path):
    with open_store(tmp_path, IDENTITY), pytest.raises(OutputError, match="Another search"):
        search("random", folder=tmp_path)


def test_a_swarm_goes_on_while_its_slowest_trial_runs_and_ends_as_it_would_have(monkeypatch):
    monkeypatch.setattr(rounds, "_WORTH_GUESSING", 0)
    space, plain = {"n": [1, 2, 4], "x": {"low": 0.0, "high": 10.0}}, Bowl()
    alone, asked, went_on = table(search("dmpso", plain, space=space)), [], threading.Event()

    def objective(proposal):
        asked.append(proposal.key)
        if len(asked) > 2:
            went_on.set()
        # One of the first round's two trials ends only once a trial of the next has begun.
        if proposal.key == plain.fits[0] and not went_on.wait(30):
            raise RuntimeError("the swarm waited")
        return Bowl()(proposal)

    with use_workers(2):
        assert table(search("dmpso", objective, space=space)).equals(alone)
    assert len(asked) == len(set(asked))
