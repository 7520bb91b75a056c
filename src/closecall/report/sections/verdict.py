"""The verdict in plain words."""

from collections.abc import Iterable, Sequence
from itertools import groupby

import pandas as pd

from closecall.evaluation.caveats import OBSTACLES, OUTSIDE, SHARES
from closecall.evaluation.metrics import choose_p
from closecall.evaluation.significance import NEGLIGIBLE
from closecall.evaluation.verdict import Verdict, group_unchecked
from closecall.report.blocks import Block, Paragraph, choose_tone, format_moment, format_p
from closecall.report.phrases import Phrases

_MOST_NAMED, _MOST_CLAIMS = 5, 3
# The share of a gain from which its being untradable is a warning.
_MUCH = 0.25


def describe_verdict(verdict: Verdict, say: Phrases, notes: Sequence[str] = ()) -> list[Block]:
    """Return the headline, and a paragraph on what it rests on, which ends with the `notes`."""
    if verdict.scores.empty:
        return [Paragraph(say("untested"), "warning")]
    claims = _list_claims(verdict, say) if verdict.is_list else _list_stock_claims(verdict, say)
    suspicions = describe_suspicions(verdict.suspect, say)
    tone = "bad" if suspicions else choose_tone(better=len(verdict.better) > 0, worse=len(verdict.worse) > 0)
    grounds = [_describe_test(verdict, say)]
    if verdict.coverage:
        grounds.append(say("coverage", **verdict.coverage))
    if verdict.advice_on_ranges:
        grounds.append(say(f"{verdict.advice_on_ranges}_ranges"))
    if verdict.is_list and ((counts := verdict.stock_counts)["better"] or counts["worse"]):
        grounds.append(say("list_by_stock", **counts))
    headline = say.join(suspicions + claims) if verdict.models else say("only_naive")
    blocks: list[Block] = [Paragraph(headline, tone), Paragraph(say.join([*grounds, *notes]))]
    return blocks + _describe_untradable(verdict, say) + describe_unchecked(verdict.better, say)


def describe_suspicions(rows: pd.DataFrame, say: Phrases) -> list[str]:
    return [
        say("is_suspect_outside" if inputs == OUTSIDE else "is_suspect", **_name_reliance(inputs, models, say))
        for inputs, models in group_unchecked(rows).items()
    ]


def describe_unchecked(wins: pd.DataFrame, say: Phrases) -> list[Block]:
    return [
        Paragraph(
            say("unchecked_outside" if inputs == OUTSIDE else "unchecked", **_name_reliance(inputs, models, say)),
            "warning",
        )
        for inputs, models in group_unchecked(wins).items()
    ]


def _name_reliance(inputs: str, models: list[str], say: Phrases) -> dict[str, str]:
    return {"inputs": say.enumerate(inputs.split(", "), _MOST_NAMED), "models": say.enumerate(models, _MOST_NAMED)}


def _describe_untradable(verdict: Verdict, say: Phrases) -> list[Block]:
    if (row := verdict.untradable) is None:
        return []
    whose = (
        f"{row['model']} ({row['symbol']})"
        if "symbol" in row and verdict.scores["symbol"].nunique() > 1
        else row["model"]
    )
    facts = {"model": whose, "ahead": format_horizons([row["horizon"]], say)}
    shares = {name: row[share] for name, share in zip(OBSTACLES, SHARES, strict=True) if row[share] >= 0.005}
    if not shares:
        return [Paragraph(say("all_tradable", **facts))]
    # Where the model lost on the other bars, these hold more than the whole gain.
    total = sum(shares.values())
    parts = (say(f"obstacle_{name}", share=share / max(total, 1)) for name, share in shares.items())
    text = say("untradable", share=min(total, 1), parts=say.enumerate(parts), **facts)
    return [Paragraph(text, "warning" if total >= _MUCH else "plain")]


def format_horizons(horizons: Iterable[int], say: Phrases) -> str:
    """Write them as in "1-3, 5 bars ahead"."""
    ordered = sorted(set(horizons))
    runs = [[horizon for _, horizon in run] for _, run in groupby(enumerate(ordered), lambda pair: pair[1] - pair[0])]
    steps = say.enumerate(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
    return say("list_ahead_one" if ordered == [1] else "list_ahead", steps=steps)


def _name_models(models: Sequence[str], verdict: Verdict, say: Phrases) -> str:
    if len(models) > _MOST_NAMED:
        return say("some_models", count=len(models), total=len(verdict.models))
    return say.enumerate(models)


def _name_any(verdict: Verdict, say: Phrases) -> str:
    others = [model for model in verdict.models if model not in set(verdict.suspect["model"])] or verdict.models
    return others[0] if len(others) == 1 else say("any_other_model" if len(verdict.suspect) else "any_model")


def _list_stock_claims(verdict: Verdict, say: Phrases) -> list[str]:
    is_decided = len(verdict.better) or set(verdict.models) == set(verdict.suspect["model"])
    claims = [] if is_decided else [say("is_unproven", models=_name_any(verdict, say))]
    for key, rows in (("is_better", verdict.better), ("is_worse", verdict.worse)):
        if len(rows):
            total = int(verdict.tested["model"].isin(rows["model"]).sum())
            where = say("where", count=len(rows), total=total) if len(rows) < total else ""
            claims.append(say(key, models=_name_models(rows["model"].unique(), verdict, say), where=where))
    return claims


def _list_claims(verdict: Verdict, say: Phrases) -> list[str]:
    """Give every horizon of a list its verdict."""
    claims = _claim_horizons("list_better", verdict.better, verdict, say)
    if unproven := verdict.unproven_horizons:
        key = "list_unproven_too" if claims else "list_unproven"
        claims.append(say(key, models=_name_any(verdict, say), ahead=format_horizons(unproven, say)))
    claims += _claim_horizons("list_worse", verdict.worse, verdict, say)
    if early := verdict.early_horizons:
        claims.append(say("list_early", ahead=format_horizons(early, say)))
    return claims


def _claim_horizons(key: str, rows: pd.DataFrame, verdict: Verdict, say: Phrases) -> list[str]:
    """Models with the same horizons share a sentence."""
    where = {model: format_horizons(own, say) for model, own in rows.groupby("model", sort=False)["horizon"]}
    if len(set(where.values())) > _MOST_CLAIMS:
        where = dict.fromkeys(where, say("list_some_horizons"))
    return [
        say(key, models=_name_models([model for model in where if where[model] == ahead], verdict, say), ahead=ahead)
        for ahead in dict.fromkeys(where.values())
    ]


def _describe_test(verdict: Verdict, say: Phrases) -> str:
    scores, next_bar = verdict.scores, verdict.tested[verdict.tested["horizon"] == 1]
    span = {"first": format_moment(scores["first_target"].min()), "last": format_moment(scores["last_target"].max())}
    if verdict.is_list:
        return say("list_tested", stocks=scores["stocks"].max(), dates=scores["dates"].max(), **span)
    if len(verdict.models) != 1 or len(next_bar) != 1:
        return say("tested", **span)
    row = next_bar.iloc[0]
    skill = row["skill"] if abs(row["skill"]) >= NEGLIGIBLE else 0
    gap = say("lower" if skill > 0 else "higher" if skill < 0 else "level", share=abs(skill))
    return say("record", count=row["n"], model=row["model"], gap=gap, p=format_p(choose_p(row)), **span)
