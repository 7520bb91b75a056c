"""The verdict in plain words."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from closecall.evaluation.metrics import BETTER, WORSE
from closecall.forecasters.registry import NAIVE
from closecall.report.blocks import MISSING, Paragraph, p_relation, verdict_tone, when
from closecall.report.phrases import Phrases
from closecall.report.record import coverages

_MOST_NAMED = 5


def named(models: Sequence[str], total: int, say: Phrases) -> str:
    return (
        say("some_models", count=len(models), total=total) if len(models) > _MOST_NAMED else say("comma").join(models)
    )


def verdict_cells(line: Any, baseline: str, say: Phrases) -> list[str]:
    """The p-value that a line's verdict rests on, and the verdict."""
    if line.model == baseline:
        return [MISSING, say("baseline")]
    return [f"{line.p_worse if line.verdict == WORSE else line.p_value:.3f}", say(line.verdict)]


def _claim(key: str, verdict: str, tested: pd.DataFrame, say: Phrases) -> str:
    models = tested.loc[tested["verdict"] == verdict, "model"]
    count, total = len(models), int(tested["model"].isin(models).sum())
    where = say("where", count=count, total=total) if count < total else ""
    return say(key, models=named(models.unique(), tested["model"].nunique(), say), where=where)


def headline(metrics: pd.DataFrame, say: Phrases) -> Paragraph:
    tested = metrics[metrics["model"] != NAIVE]
    if tested.empty:
        return Paragraph(say("only_naive"), "neutral")
    verdicts, models = set(tested["verdict"]), tested["model"].unique()
    unproven = say("is_unproven", models=models[0] if len(models) == 1 else say("any_model"))
    claims = [_claim("is_better", BETTER, tested, say) if BETTER in verdicts else unproven]
    if WORSE in verdicts:
        claims.append(_claim("is_worse", WORSE, tested, say))
    return Paragraph(say("space").join(claims), verdict_tone(better=BETTER in verdicts, worse=WORSE in verdicts))


def evidence(metrics: pd.DataFrame, model: str | None, say: Phrases) -> Paragraph:
    """What the verdict rests on. With one `model`, that includes how its ranges held."""
    span = {"first": when(metrics["first_target"].min()), "last": when(metrics["last_target"].max())}
    own = metrics[metrics["model"] == model]
    next_bar = own[own["horizon"] == 1]
    if len(next_bar) == 1 and model != NAIVE:
        line = next_bar.iloc[0]
        skill = line["skill"] if abs(line["skill"]) >= 0.00005 else 0
        gap = say("lower" if skill > 0 else "higher" if skill < 0 else "level", share=abs(skill))
        p = p_relation(line["p_value"])
        sentences = [say("record", count=line["n"], model=model, gap=gap, p=p, **span)]
    else:
        sentences = [say("tested", **span)]
    return Paragraph(say("space").join(sentences + how_ranges_held(own, say)))


def how_ranges_held(own: pd.DataFrame, say: Phrases) -> list[str]:
    """Sentences on one model's scores."""
    sentences = []
    for _, held in coverages(own).iterrows():
        sentences.append(say("coverage", **held))
        if BETTER not in set(own["verdict"]) and held["coverage80"] > 0.7:
            sentences.append(say("use_ranges"))
    return sentences
