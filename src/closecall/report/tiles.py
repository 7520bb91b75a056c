"""The few numbers that head the page."""

from closecall.jobs.outlook import STALE
from closecall.jobs.result import Run
from closecall.report.blocks import Block, Tile, Tiles, number, price, when
from closecall.report.phrases import Phrases
from closecall.report.record import coverages, mean_skills


def _next_close(run: Run, say: Phrases) -> list[Tile]:
    if not run.outlook or len(run.stocks) > 1:
        return []
    line = run.outlook.table[run.outlook.table["model"] == run.spec.models[0]].iloc[0]
    if line["status"] == STALE:
        return []
    forecast, low, high = (price(line[name], line["last_close"]) for name in ("forecast", "q10", "q90"))
    date = when(line["target_date"]) + "*" * bool(line["date_is_estimate"])
    change = number(line["forecast"] / line["last_close"] - 1, "+.2%")
    return [
        Tile(say("tile_next"), forecast, say("tile_change", change=change, date=date)),
        Tile(say("range80"), f"{low} - {high}", say("tile_rise", chance=line["p_up"])),
    ]


def _record(run: Run, say: Phrases) -> list[Tile]:
    skills = mean_skills(run.metrics)
    # The verdict of a loaded model may rest on its saved record, which these numbers would contradict.
    if skills.empty or run.spec.load:
        return []
    model, held = skills.index[0], coverages(run.metrics)["coverage80"]
    own = run.metrics[run.metrics["model"] == model]
    title = say("tile_best", count=len(skills)) if len(skills) > 1 else say("tile_skill")
    whose = say("tile_mean", model=model, count=len(own)) if len(own) > 1 else f"{model}: {say(own['verdict'].item())}"
    bars, since = own.groupby("symbol")["n"].max().sum(), when(own["first_target"].min())
    return [
        Tile(title, number(skills.iloc[0], "+.2%"), whose),
        *([Tile(say("tile_held"), f"{held[model]:.0%}", model)] if model in held else []),
        Tile(say("tile_bars"), f"{bars:,}", say("tile_since", date=since)),
    ]


def key_numbers(run: Run, say: Phrases) -> list[Block]:
    tiles = (_next_close(run, say) + _record(run, say))[:4]
    return [Tiles(tiles)] if tiles else []
