"""What a search found, as plain data."""

import math

import optuna
import pandas as pd
from optuna.trial import FrozenTrial, TrialState

from closecall.core.errors import TrainingError
from closecall.search.store import Store, silence_optuna
from closecall.search.trials import Outcome, Proposal

STATES = {TrialState.COMPLETE: "complete", TrialState.PRUNED: "partial", TrialState.FAIL: "failed"}
# Fewer distinct full fits cannot tell one setting's effect from another's.
FEWEST_FOR_IMPORTANCE = 10
_BEST_SHARE = 0.25


def _list_finished(store: Store) -> list[tuple[FrozenTrial, Outcome]]:
    return [(trial, outcome) for trial in store.trials if trial.state in STATES and (outcome := Outcome.read(trial))]


def tabulate_trials(store: Store, last_close_loss: float) -> pd.DataFrame:
    """Return the table of trials.csv. A setting's column is named `set_` and then as the model names it."""
    rows = [
        {"trial": trial.number + 1, "state": STATES[trial.state], "loss": outcome.loss}
        | {f"set_{name}": value for name, value in trial.params.items()}
        | {"effort": Proposal.read(trial).effort, "repeats": None if outcome.repeats is None else outcome.repeats + 1}
        | {"seconds": outcome.seconds, "error": outcome.error}
        for trial, outcome in _list_finished(store)
    ]
    table = pd.DataFrame(rows).astype({"loss": float, "repeats": "Int64"})
    table.insert(3, "skill", 1 - table["loss"] / last_close_loss)
    return table


def find_best_trial(store: Store) -> FrozenTrial:
    """Return the lowest loss among the fullest fits. Of equals, the earliest."""
    told = _list_finished(store)
    ranks = [(-Proposal.read(trial).effort, one.loss, trial.number) for trial, one in told if one.loss is not None]
    if not ranks:
        raise TrainingError(f"All {len(told)} trials failed, so change the space. The first said: {told[0][1].error}")
    return store.trials[min(ranks)[-1]]


def compute_importance(store: Store) -> dict[str, float]:
    """Return each setting's share in what sets the best fits apart (Optuna's PED-ANOVA), largest first."""
    fits = [trial for trial, one in _list_finished(store) if trial.state == TrialState.COMPLETE and one.repeats is None]
    if len(fits) < FEWEST_FOR_IMPORTANCE or len({trial.value for trial in fits}) == 1:
        return {}
    losses = sorted(trial.values[0] for trial in fits)
    if losses[math.ceil(_BEST_SHARE * len(fits)) - 1] == losses[-1]:
        # Ties make every fit one of the best. Optuna would give the same equal shares, with a warning.
        return dict.fromkeys(fits[0].params, 1 / len(fits[0].params))
    with silence_optuna():
        study = optuna.create_study()
        study.add_trials(fits)
        evaluator = optuna.importance.PedAnovaImportanceEvaluator(target_quantile=_BEST_SHARE)
        shares = optuna.importance.get_param_importances(study, evaluator=evaluator)
    return {name: float(share) for name, share in shares.items()}
