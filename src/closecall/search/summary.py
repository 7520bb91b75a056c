"""What a search found, as plain data."""

import optuna
import pandas as pd
from optuna.trial import FrozenTrial, TrialState

from closecall.core.errors import TrainingError
from closecall.search.store import Store, quietly
from closecall.search.trials import Outcome, Proposal

STATES = {TrialState.COMPLETE: "complete", TrialState.PRUNED: "partial", TrialState.FAIL: "failed"}
# Fewer distinct full fits cannot tell one setting's effect from another's.
FEWEST_FOR_IMPORTANCE = 10


def told_trials(store: Store) -> list[tuple[FrozenTrial, Outcome]]:
    return [(trial, outcome) for trial in store.trials if trial.state in STATES and (outcome := Outcome.of(trial))]


def tabulate_trials(store: Store, last_close_loss: float) -> pd.DataFrame:
    """The table of trials.csv. A setting's column is named `set_` and then as the model names it."""
    lines = [
        {"trial": trial.number + 1, "state": STATES[trial.state], "loss": outcome.loss}
        | {f"set_{name}": value for name, value in trial.params.items()}
        | {"effort": Proposal.of(trial).effort, "repeats": None if outcome.repeats is None else outcome.repeats + 1}
        | {"seconds": outcome.seconds, "error": outcome.error}
        for trial, outcome in told_trials(store)
    ]
    table = pd.DataFrame(lines).astype({"loss": float, "repeats": "Int64"})
    table.insert(3, "skill", 1 - table["loss"] / last_close_loss)
    return table


def find_best_trial(store: Store) -> FrozenTrial:
    """The lowest loss among the fullest fits. Of equals, the earliest."""
    told = told_trials(store)
    ranks = [(-Proposal.of(trial).effort, one.loss, trial.number) for trial, one in told if one.loss is not None]
    if not ranks:
        raise TrainingError(f"All {len(told)} trials failed, so change the space. The first said: {told[0][1].error}")
    return store.trials[min(ranks)[-1]]


def compute_importance(store: Store) -> dict[str, float]:
    """Each setting's share in what sets the best fits apart from the rest (Optuna's PED-ANOVA), largest first."""
    fits = [trial for trial, one in told_trials(store) if trial.state == TrialState.COMPLETE and one.repeats is None]
    if len(fits) < FEWEST_FOR_IMPORTANCE or len({trial.value for trial in fits}) == 1:
        return {}
    with quietly():
        study = optuna.create_study()
        study.add_trials(fits)
        evaluator = optuna.importance.PedAnovaImportanceEvaluator(target_quantile=0.25)
        return {
            name: float(share)
            for name, share in optuna.importance.get_param_importances(study, evaluator=evaluator).items()
        }
