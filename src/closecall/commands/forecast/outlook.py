from dataclasses import dataclass

from closecall.commands.common.evaluation import Evaluation
from closecall.commands.common.plan import Plan
from closecall.commands.forecast.latest import Latest
from closecall.evaluation.verdict import Verdict
from closecall.forecasters.archive import SavedModel


@dataclass(frozen=True)
class Outlook:
    """The next closes, with the model that gave them and its test."""

    latest: Latest
    model: SavedModel
    plan: Plan
    evaluation: Evaluation
    # The verdict that was saved with a loaded model, while too few dates have passed for one of its own.
    saved_verdict: Verdict | None = None
