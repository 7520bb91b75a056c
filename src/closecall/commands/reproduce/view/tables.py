"""A reproduction's figures, beside the published ones."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from closecall.commands.common.study import resolve_variant
from closecall.commands.reproduce.budget import CHANGED, FULL, QUICK
from closecall.commands.reproduce.result import ReproduceResult
from closecall.commands.reproduce.setup import PreparedCase, Setup
from closecall.forecasters.registry import NAIVE
from closecall.report.blocks import MISSING, Block, Paragraph, Table, format_moment, format_number
from closecall.report.phrases import Phrases

_FORMS = {"mape": ".2%", "direction": ".1%", "r2": ".4f", "r2_explained": ".4f", "ic": ".3f", "sharpe": ".2f"}
_BESIDE = ("published", "here", "last_close", "auto")


def _format_score(value: float, score: str) -> str:
    return format_number(value, _FORMS.get(score, ",.0f" if abs(value) >= 1000 else ".4g"))


def _format_value(value: Any) -> str:
    if isinstance(value, list):
        return " / ".join(map(_format_value, value))
    return f"{value:.3g}" if isinstance(value, float) else str(value)


def _make_section(
    heading: str, headers: Sequence[str], rows: list[list[str]], wordy: int, say: Phrases, note: str = ""
) -> list[Block]:
    """Return nothing without rows. `wordy` counts the leading columns that hold words."""
    table = Table([*map(say, headers)], rows, set(range(wordy)))
    notes: list[Block] = [Paragraph(say(note), "quiet")] if note else []
    return [Paragraph(say(heading), "heading"), table, *notes] if rows else []


def _describe_bars(stock: PreparedCase, say: Phrases) -> Paragraph:
    dates, rows = stock.bars.frame.index, stock.case.rows
    used = say(
        "study_bars",
        symbol=stock.case.symbol,
        count=len(dates),
        frequency=say(stock.bars.frequency),
        first=format_moment(dates[0]),
        last=format_moment(dates[-1]),
        test=stock.spec.test_start,
    )
    differs = [say("study_rows", rows=rows)] if rows and rows != len(dates) else []
    return Paragraph(say.join([used, *differs]), "quiet")


def introduce(setup: Setup, say: Phrases) -> list[Block]:
    """Say which study this is, how much of its recipe was used, and on which bars."""
    spec = setup.stocks[0].spec
    key = {FULL: "study_full", QUICK: "study_quick", CHANGED: "study_changed"}.get(setup.size, "study_reduced")
    size = Paragraph(say(key, budget=setup.budget), "plain" if setup.size == FULL else "neutral")
    added = [say("study_folds", count=spec.folds)] if spec.folds > 1 else []
    if not setup.stocks[0].case.is_studied:
        added.append(say("study_own"))
    if spec.factors:
        added.append(say("study_factors"))
    title = Paragraph(say("study_title", title=setup.study.title), "title")
    return [title, size, *map(Paragraph, added), *(_describe_bars(stock, say) for stock in setup.stocks)]


def describe_changes(setup: Setup, say: Phrases) -> list[Block]:
    by_part: dict[str, list[str]] = {}
    for each in setup.departures:
        studied = _format_value(each.studied) or say("study_default")
        change = say("study_change", setting=each.setting, used=_format_value(each.used), studied=studied)
        by_part.setdefault(each.part, []).append(change)
    lines = [
        Paragraph(say("study_part", part=part, changes=say("semicolon").join(own))) for part, own in by_part.items()
    ]
    return [Paragraph(say("study_changes"), "heading"), *lines] if lines else []


def _format_rows(table: pd.DataFrame, keys: Sequence[str], columns: Sequence[str], say: Phrases) -> list[list[str]]:
    return [
        [
            *(str(getattr(row, key)) for key in keys),
            say(f"study_score_{row.score}"),
            *(_format_score(getattr(row, column), row.score) for column in columns),
        ]
        for row in table.itertuples()
    ]


def _tabulate_figures(result: ReproduceResult, say: Phrases) -> list[Block]:
    beside = ["study_score", *(f"study_{column}" for column in _BESIDE)]
    is_published = result.figures["published"].notna().any()
    columns = ["published", "here", "improved", "last_close", "auto"][not is_published :]
    headers = ["stock", "model", "study_score", *(f"study_{column}" for column in columns)]
    rows = _format_rows(result.figures, ["symbol", "model"], columns, say)
    heading, legend = "study_beside" if is_published else "study_unpublished", "study_improved_note"
    note = result.setup.study.notes.get(say.language)
    deviations = _format_rows(result.stability, ["model", "runs"], _BESIDE, say)
    return [
        *_make_section(heading, headers, rows, 3, say, legend if result.setup.study.main_variant else ""),
        *([Paragraph(note, "quiet")] if note else []),
        *_make_section("study_stability", ["model", "study_runs", *beside], deviations, 3, say, "study_stability_note"),
    ]


def _tabulate_steps(result: ReproduceResult, say: Phrases) -> list[Block]:
    scores = ("rmse", "mape", "r2")
    rows = [
        [row.symbol, say(f"study_step_{row.step}"), *(_format_score(getattr(row, score), score) for score in scores)]
        for row in result.steps.itertuples()
    ]
    headers = ["stock", "study_step", *(f"study_score_{score}" for score in scores)]
    return _make_section("study_steps", headers, rows, 2, say, "study_steps_note")


def _tabulate_models(result: ReproduceResult, say: Phrases) -> list[Block]:
    """Give each stock a table. Variants with draws are left to the table of stability."""
    study, blocks = result.setup.study, list[Block]()
    drawn = [name for name in study.variants if "draws" in resolve_variant(study.variants, name)]
    headers = ["model", *(f"study_score_{score}" for score in study.scores), "study_seconds", "verdict"]
    for symbol, table in result.scores[~result.scores["model"].isin(drawn)].groupby("symbol", sort=False):
        rows = [
            [
                row.model,
                *(_format_score(getattr(row, score), score) for score in study.scores),
                format_number(row.fit_seconds, ".1f"),
                say("baseline" if row.model == NAIVE else row.verdict),
            ]
            for row in table.itertuples()
        ]
        blocks += [Paragraph(say("study_all", symbol=symbol), "heading"), Table([*map(say, headers)], rows, {0})]
    best = [
        [row.symbol, row.model, say(f"study_score_{row.score}"), f"{row.published:g}", row.here.partition("=")[2]]
        for row in result.best_points.itertuples()
    ]
    headers = ["stock", "study_sweep", "study_score", "study_published", "study_here"]
    return blocks + _make_section("study_best", headers, best, 3, say, "study_best_note")


def _tabulate_searches(result: ReproduceResult, say: Phrases) -> list[Block]:
    rows = [
        [
            *(symbol, name),
            say.enumerate(f"{key} {_format_value(tuning.best[key])}" for key in tuning.method.space),
            str(len(tuning.trials)),
            format_number(tuning.trials["loss"].iloc[tuning.best_trial - 1], ".3g"),
            format_number(tuning.trials["seconds"].sum(), ".1f"),
        ]
        for (symbol, name), tuning in result.tunings.items()
    ]
    headers = ["stock", "study_search", "study_winner", "study_trials", "study_loss", "study_search_seconds"]
    return _make_section("study_searches", headers, rows, 3, say)


def _tabulate_votes(setup: Setup, say: Phrases) -> list[Block]:
    rows = []
    for stock in (each for each in setup.stocks if len(each.votes)):
        here, there = [*stock.votes.query("not kept").index], stock.case.rejected
        groups = (
            [name for name in here if name in there],
            [name for name in there if name not in here],
            [name for name in here if name not in there],
        )
        names = (say.enumerate(name.removesuffix("_raw") for name in group) or MISSING for group in groups)
        rows.append([stock.case.symbol, *names])
    return _make_section(
        "study_committee", ["stock", "study_both", "study_only_there", "study_only_here"], rows, 4, say
    )


def _tabulate_functions(result: ReproduceResult, say: Phrases) -> list[Block]:
    if (tests := result.setup.study.functions) is None:
        return []
    rows = [
        [*key, *(f"{value:.3g}" for value in table[["best", "mean", "variance"]].to_numpy().ravel())]
        for key, table in result.functions.groupby(["function", "search"], sort=False)
    ]
    headers = ["study_function", "study_search", "study_origin", "study_mean", "study_variance"]
    headers += ["study_shifted", "study_mean", "study_variance"]
    note = Paragraph(say("study_functions_note", **tests.model_dump()), "quiet")
    return [*_make_section("study_functions", headers, rows, 2, say), note]


def _mark_budget(block: Block, setup: Setup, say: Phrases) -> Block:
    """A heading names the budget, which thereby stays with a table that is printed or pasted alone."""
    if isinstance(block, Paragraph) and block.tone == "heading" and setup.size != FULL:
        return Paragraph(say("study_marked", heading=block.text, budget=setup.size), "heading")
    return block


def describe_findings(result: ReproduceResult, say: Phrases) -> list[Block]:
    setup = result.setup
    tables = _tabulate_figures(result, say) + _tabulate_steps(result, say)
    tables += _tabulate_models(result, say) + _tabulate_searches(result, say)
    tables += _tabulate_votes(setup, say) + _tabulate_functions(result, say)
    return [
        *introduce(setup, say),
        *(_mark_budget(block, setup, say) for block in tables),
        *describe_changes(setup, say),
    ]
