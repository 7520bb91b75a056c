"""The whole list's scores, in words, tiles, a table and a chart. See `evaluation.list_metrics`."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any

import pandas as pd

from closecall.evaluation.list_metrics import by_date, fewest_dates
from closecall.evaluation.metrics import BETTER, WORSE
from closecall.forecasters.registry import NAIVE
from closecall.report import verdict
from closecall.report.blocks import MISSING, Block, Chart, Paragraph, Table, Tile, Tiles, number, verdict_tone, when
from closecall.report.charts import axis, dated, level, model_line, points_each, rounded, thinned
from closecall.report.phrases import Phrases

_MOST_TILES, _MOST_CLAIMS, _FEWEST_TO_DRAW = 6, 3, 5


def _tested(scores: pd.DataFrame) -> pd.DataFrame:
    """The models' lines, or the last close's if it ran alone."""
    own = scores[scores["model"] != NAIVE]
    return own if len(own) else scores


def _is_early(line: Any) -> bool:
    return line.dates < fewest_dates(line.horizon)


def _ahead(horizons: Iterable[int], say: Phrases) -> str:
    """As in "1-3, 5 bars ahead"."""
    ordered = sorted(set(horizons))
    runs = [[horizon for _, horizon in run] for _, run in groupby(enumerate(ordered), lambda pair: pair[1] - pair[0])]
    steps = say("comma").join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
    return say("list_ahead_one" if ordered == [1] else "list_ahead", steps=steps)


def _claims(key: str, lines: pd.DataFrame, total: int, say: Phrases) -> list[str]:
    """Models with the same horizons share a sentence."""
    where = {model: _ahead(own, say) for model, own in lines.groupby("model", sort=False)["horizon"]}
    if len(set(where.values())) > _MOST_CLAIMS:
        where = dict.fromkeys(where, say("list_some_horizons"))
    return [
        say(key, models=verdict.named([model for model in where if where[model] == ahead], total, say), ahead=ahead)
        for ahead in dict.fromkeys(where.values())
    ]


def headline(scores: pd.DataFrame, say: Phrases) -> Paragraph:
    """It gives every horizon its verdict."""
    tested = scores[scores["model"] != NAIVE]
    if tested.empty:
        return verdict.headline(scores, say)
    models, (better, worse) = tested["model"].unique(), (tested[tested["verdict"] == each] for each in (BETTER, WORSE))
    early = set(tested["horizon"]) - {line.horizon for line in tested.itertuples() if not _is_early(line)}
    unproven = set(tested["horizon"]) - early - set(better["horizon"])
    claims = _claims("list_better", better, len(models), say)
    if len(models) == 1:
        unproven -= set(worse["horizon"])
    if unproven:
        who = models[0] if len(models) == 1 else say("any_model")
        claims.append(say("list_unproven_too" if claims else "list_unproven", models=who, ahead=_ahead(unproven, say)))
    claims += _claims("list_worse", worse, len(models), say)
    claims += [say("list_early", ahead=_ahead(early, say))] if early else []
    return Paragraph(say("space").join(claims), verdict_tone(better=len(better) > 0, worse=len(worse) > 0))


def evidence(scores: pd.DataFrame, say: Phrases) -> Paragraph:
    tested = _tested(scores)
    span = {"first": when(tested["first_target"].min()), "last": when(tested["last_target"].max())}
    sentences = [say("list_tested", stocks=tested["stocks"].max(), dates=tested["dates"].max(), **span)]
    sentences += verdict.how_ranges_held(tested, say) if tested["model"].nunique() == 1 else []
    return Paragraph(say("space").join(sentences))


def _verdict_cells(line: Any, say: Phrases) -> list[str]:
    if line.model != NAIVE and _is_early(line):
        return [MISSING, say("list_too_early", dates=fewest_dates(line.horizon))]
    return verdict.verdict_cells(line, NAIVE, say)


def tiles(scores: pd.DataFrame, say: Phrases) -> list[Block]:
    """One for each horizon, with its best model. Of many horizons, an even choice."""
    ranked = scores[scores["model"] != NAIVE].sort_values(
        ["horizon", "p_value", "skill"], ascending=[True, True, False]
    )
    best = ranked.drop_duplicates("horizon")
    found = [
        Tile(
            _ahead([line.horizon], say),
            _verdict_cells(line, say)[1],
            say("list_tile", model=line.model, skill=number(line.skill, "+.2%")),
        )
        for line in best.iloc[thinned(len(best), _MOST_TILES)].itertuples()
    ]
    return [Tiles(found)] if found else []


def table(scores: pd.DataFrame, say: Phrases, known: str = "") -> Table:
    """Without a column of models if all are the `known` one."""
    lines = _tested(scores).sort_values(["horizon", "skill"], ascending=[True, False])
    is_named = bool((lines["model"] != known).any())
    rows = [
        [line.model] * is_named
        + [str(line.horizon), f"{line.dates:,}", f"{line.n:,}", number(line.skill, "+.2%")]
        + [number(share, ".0%") for share in (line.direction, line.coverage80, line.coverage95)]
        + _verdict_cells(line, say)
        for line in lines.itertuples()
    ]
    keys = ["model"] * is_named + ["horizon", "list_dates", "list_count", "skill", "direction", "held", "held95"]
    return Table([*map(say, keys), "p", say("verdict")], rows, {*range(is_named), len(keys) + 1})


def gain_chart(predictions: pd.DataFrame, order: Sequence[str], kind: str, say: Phrases) -> list[Block]:
    """How the list's skill one bar ahead built up. `kind` is live or list."""
    order, traces = [model for model in order if model != NAIVE], []
    next_bar = predictions[predictions["horizon"] == 1]
    sums = dict(iter(by_date(next_bar).groupby(level="model"))) if len(next_bar) else {}
    for model in order:
        if len(own := sums.get(model, ())) >= _FEWEST_TO_DRAW:
            shown, gain = thinned(len(own), points_each(len(order))), own["gain"].cumsum() / own["loss"].sum()
            days = dated(own.index.get_level_values("target_date")[shown])
            traces.append(model_line(model, days, rounded(gain.iloc[shown], 4), order, say))
    figure = {"data": traces, "layout": {"yaxis": axis(say("skill"), "+.5~%"), "shapes": [level(0)]}}
    chart = Chart(say(f"{kind}_chart"), [figure], 220, f"{kind}-gain")
    return [chart, Paragraph(say("chart_gain_note"), "quiet")] if traces else []
