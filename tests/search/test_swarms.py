import pickle

import numpy as np
import optuna
import pytest

from closecall.search.functions import FUNCTIONS, minimize
from closecall.search.samplers import SwarmSampler
from closecall.search.swarms import DMPSO, PSO, LiteralDMPSO, choose_swarm_size


def median(kind, name, shifted):
    return np.median([minimize(kind, *FUNCTIONS[name], seed, shifted=shifted) for seed in range(100, 115)])


@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_default_beats_pso_and_random_search_away_from_the_origin(name):
    assert median(DMPSO, name, True) < median(PSO, name, True) < median(None, name, True)


def test_the_literal_form_only_finds_the_origin():
    assert median(LiteralDMPSO, "Griewank", False) < 1e-9
    assert median(LiteralDMPSO, "Griewank", True) > median(None, "Griewank", True)


@pytest.mark.parametrize(("kind", "same"), [(DMPSO, True), (PSO, True), (LiteralDMPSO, False)])
def test_moving_the_whole_problem_moves_the_flight_with_it(kind, same):
    def flight(offset):
        rng, edge = np.random.default_rng(0), np.ones(3)
        swarm = kind(rng.uniform(-1, 1, (12, 3)) + offset, offset - edge, offset + edge, 20, rng)
        for _ in range(20):
            swarm.advance(((swarm.points - offset - 0.3) ** 2).sum(axis=1))
            assert (np.abs(swarm.points - offset) <= 1).all()
        return swarm.best - offset

    assert np.allclose(flight(0), flight(50), atol=1e-6) == same


def test_any_budget_from_twenty_up_gives_ten_iterations():
    assert all(trials // choose_swarm_size(trials) >= 10 for trials in range(20, 4000))
    assert [choose_swarm_size(trials) for trials in (1, 30, 100, 3000)] == [2, 3, 10, 24]


def mixed(trial):
    rate, units = trial.suggest_float("rate", 1e-5, 1, log=True), trial.suggest_int("units", 8, 128, step=8)
    share, kind = trial.suggest_float("share", 0, 1, step=0.05), trial.suggest_categorical("kind", ["a", "b", "c"])
    extra = trial.suggest_float("extra", 0, 0.001) if kind == "b" else 0
    return (np.log10(rate) + 2) ** 2 + (units / 48 - 2) ** 2 + (share - 0.7) ** 2 + (kind != "c") + extra


def searched(sampler, objective=mixed, trials=150, direction="minimize"):
    study = optuna.create_study(sampler=sampler, direction=direction)
    study.optimize(objective, trials, catch=ZeroDivisionError)
    return study


@pytest.mark.parametrize("kind", [DMPSO, PSO])
def test_a_sampler_solves_a_mixed_objective_in_either_direction(kind):
    down = searched(SwarmSampler(150, kind))
    up = searched(SwarmSampler(150, kind), lambda trial: -mixed(trial), direction="maximize")
    assert down.best_value < 0.05
    assert [trial.params for trial in up.trials] == [trial.params for trial in down.trials]


@pytest.mark.parametrize("successor", [lambda old: SwarmSampler(40), lambda old: pickle.loads(pickle.dumps(old))])
def test_another_sampler_goes_on_where_one_stopped(successor):
    study = searched(SwarmSampler(40), trials=18)
    study.sampler = successor(study.sampler)
    study.optimize(mixed, 22)
    assert [one.params for one in study.trials] == [one.params for one in searched(SwarmSampler(40), trials=40).trials]


def test_a_swarm_outlives_failures_even_of_its_whole_first_iteration():
    def fragile(trial):
        x = trial.suggest_float("x", -10, 10)
        return (x - 6) ** 2 / (trial.number >= 6 and x > 0)

    assert searched(SwarmSampler(60), fragile, 60).best_value < 0.1


def test_an_enqueued_point_leads_the_swarm():
    def needle(trial):
        return min(abs(trial.suggest_float("x", 0, 1000) - 777), 1)

    study = searched(SwarmSampler(60), needle, 7)
    study.enqueue_trial({"x": 777})
    study.optimize(needle, 113)
    assert np.median([abs(trial.params["x"] - 777) for trial in study.trials[-12:]]) < 30
