"""What a search shows and writes."""

from pathlib import Path
from typing import Any

import pandas as pd

from closecall.core.spreadsheet import csv_bytes
from closecall.jobs.tune import Tuning
from closecall.report.blocks import MISSING, Block, Chart, Figure, Paragraph, Table, number
from closecall.report.charts import BLUE, GREY, rounded
from closecall.report.configs import config_toml, factor_entries
from closecall.report.outputs import COMPARE_FILES, write_run
from closecall.report.phrases import Phrases
from closecall.search.methods import SWARMS
from closecall.search.summary import FEWEST_FOR_IMPORTANCE

TUNE_FILES = ("best.toml", "trials.csv", *COMPARE_FILES)


def _value(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def _searched(values: Any, say: Phrases) -> str:
    if values is None:
        return say("tune_forced")
    return ", ".join(map(_value, values)) if isinstance(values, list) else say("tune_range", **values)


def _what_ran(tuning: Tuning, say: Phrases) -> str:
    trials, method = tuning.trials, tuning.method
    notes = []
    if method.name in SWARMS:
        notes.append(say("tune_swarm", particles=method.swarm_size, iterations=-(-len(trials) // method.swarm_size)))
    counts = {
        "tune_grid": method.most_trials,
        "tune_partial": (trials["state"] == "partial").sum(),
        "tune_repeats": trials["repeats"].count(),
        "tune_failed": (trials["state"] == "failed").sum(),
    }
    notes += [say(key, count=count) for key, count in counts.items() if count]
    aside = say("tune_notes", notes=say("semicolon").join(notes)) if notes else ""
    first, last = tuning.validation
    return say("tune_ran", search=method.name, count=len(trials), notes=aside, first=first, last=last)


def _settings(tuning: Tuning, say: Phrases) -> Table:
    space, untuned = tuning.spec.space or {}, tuning.untuned_settings
    rows = [
        [
            *(name, _searched(space.get(name), say), _value(value), _value(untuned[name])),
            f"{tuning.importance[name]:.0%}" if name in tuning.importance else MISSING,
        ]
        for name, value in tuning.best_settings.items()
        if name in space or value != untuned[name]
    ]
    headers = ("tune_setting", "tune_searched", "tune_winner", "tune_untuned", "tune_importance")
    return Table([*map(say, headers)], rows, {0, 1})


def findings(tuning: Tuning, say: Phrases) -> list[Block]:
    trials, model = tuning.trials.set_index("trial"), tuning.spec.models[0]
    best = say("tune_best", trial=tuning.best_trial, skill=number(trials.loc[tuning.best_trial, "skill"], "+.2%"))
    skills = tuning.run.metrics.groupby("model")["skill"].mean()
    helped = say("tune_helped", tuned=number(skills[model], "+.2%"), untuned=number(skills[f"{model}-untuned"], "+.2%"))
    blocks: list[Block] = [Paragraph(_what_ran(tuning, say)), _settings(tuning, say)]
    if len(failed := trials[trials["state"] == "failed"]):
        blocks.append(
            Paragraph(say("tune_first_failure", trial=failed.index[0], error=failed["error"].iloc[0]), "quiet")
        )
    if tuning.method.name in SWARMS and len(trials) >= 2 * tuning.method.paced_for:
        blocks.append(Paragraph(say("tune_outgrown", count=tuning.method.paced_for), "quiet"))
    return [*blocks, Paragraph(say("space").join([best, helped]))]


def _progress(trials: pd.DataFrame, say: Phrases) -> Figure:
    def trace(rows: pd.DataFrame, values: Any, name: str, **style: Any) -> dict[str, Any]:
        return {"x": rows["trial"].tolist(), "y": rounded(values), "name": say(name), "mode": "lines", **style}

    full, short = (trials[trials["state"] == state] for state in ("complete", "partial"))
    record = trials["skill"].where(trials["state"] == "complete").cummax().ffill()
    traces = [
        trace(full, full["skill"], "tune_trial", mode="markers", marker={"color": "#475569"}),
        trace(short, short["skill"], "tune_short_trial", mode="markers", marker={"color": GREY, "symbol": "x"}),
        trace(trials, record, "tune_best_so_far", line={"color": BLUE, "shape": "hv"}),
        trace(trials, [0] * len(trials), "tune_last_close", line={"color": GREY, "dash": "dot"}),
    ]
    # One diverged fit would flatten all the others, so the view starts above such outliers.
    lower, upper, worst, best = trials["skill"].quantile([0.25, 0.75, 0, 1])
    low, high = min(max(worst, lower - 5 * (upper - lower)), 0), max(best, 0)
    margin = 0.08 * (high - low) or 0.001
    axis = {"tickformat": "+.5~%", "range": [low - margin, high + margin]}
    return {"data": [one for one in traces if one["x"]], "layout": {"yaxis": axis}}


def _importance(shares: dict[str, float], say: Phrases) -> list[Block]:
    if not shares:
        return [Paragraph(say("tune_no_importance", count=FEWEST_FOR_IMPORTANCE), "quiet")]
    bars = {"type": "bar", "orientation": "h", "y": [*shares], "x": rounded(shares.values())}
    layout = {"xaxis": {"tickformat": ".0%"}, "yaxis": {"autorange": "reversed", "automargin": True}, "hovermode": "y"}
    figure = {"data": [bars | {"marker": {"color": BLUE}}], "layout": layout}
    return [
        Chart(say("tune_chart_importance"), [figure], 60 + 30 * len(shares), "importance"),
        Paragraph(say("tune_importance_note"), "quiet"),
    ]


def best_toml(tuning: Tuning) -> bytes:
    """It leaves out the test's dates and `end`, so that it serves newer bars too."""
    spec = tuning.spec
    values = spec.model_dump(include={"symbol", "start", "models", "features", "horizon", "seed"}, exclude_none=True)
    values |= {"data": spec.data} if spec.data else {}
    values |= factor_entries(spec) | ({"plugins": spec.plugins} if spec.plugins else {})
    values |= {"seen_until": spec.refit_dates[0], "settings": {spec.models[0]: tuning.best_settings}}
    return config_toml("The best settings that the search found. Pass this file to forecast --config.", values)


def write_tuning(tuning: Tuning, folder: Path) -> None:
    say = Phrases(tuning.spec.lang)
    section: list[Block] = [
        Paragraph(say("tune_heading"), "heading"),
        *findings(tuning, say),
        Chart(say("tune_chart_progress"), [_progress(tuning.trials, say)], name="search"),
        *_importance(tuning.importance, say),
    ]
    files = {"best.toml": best_toml(tuning), "trials.csv": csv_bytes(tuning.trials)}
    write_run(tuning.run, folder, extra_files=files, extra_sections=[section])
