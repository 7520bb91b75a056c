"""The next closes, with the track record of the model that gives them."""

import json
from dataclasses import replace
from pathlib import Path

from closecall.core.errors import SettingError
from closecall.core.parallel import workers
from closecall.data.bars import Bars
from closecall.evaluation.walk_forward import walk_forward
from closecall.forecasters.archive import SavedModel
from closecall.forecasters.registry import NAIVE
from closecall.jobs.outlook import next_closes
from closecall.jobs.plan import plan
from closecall.jobs.result import Outlook, Run
from closecall.jobs.saved import run_saved
from closecall.jobs.spec import Spec


def run_forecast(spec: Spec, stocks: list[Bars]) -> Run:
    spec.refuse_experiment()
    with workers(spec.jobs, spec.ray):
        return run_saved(spec, stocks, Path(spec.load)) if spec.load else _from_scratch(spec, stocks)


def _from_scratch(spec: Spec, stocks: list[Bars]) -> Run:
    if len(names := [name for name in dict.fromkeys(spec.models) if name != NAIVE]) > 1:
        raise SettingError(f"forecast takes one model, not {', '.join(names)}. Pick one with --model, or use compare.")
    planned = plan(spec.model_copy(update={"models": tuple(names) or spec.models}), stocks)
    data = planned.data
    # The fit for the next closes is one more refit, at the last bar.
    walk = walk_forward(planned.learners, data, [*planned.refits, data.dates.max()], spec.seed)
    run = planned.scored(walk)
    model = SavedModel(
        list(walk.latest.values()),
        str(planned.spec.features),
        list(data.names),
        data.filled_names() if next(iter(planned.learners.values())).reads_inputs else [],
        data.horizon,
        stocks[0].frequency,
        json.loads(run.metrics.drop(columns="fit_seconds").to_json(orient="records", date_format="iso")),
        plugins=list(spec.plugins),
    )
    return replace(run, outlook=Outlook(next_closes(model, data, stocks), model, run.metrics))
