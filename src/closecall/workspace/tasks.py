"""What each job does. Every one is a command on the workspace's files, whose result is then laid out for the app."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING, Any

import closecall
from closecall.commands.common.result import PartialResultWarning, PartlySavedError
from closecall.commands.fetch.result import group_by_reason
from closecall.commands.forecast.result import ForecastResult
from closecall.commands.forecast.view import compose_record
from closecall.core.errors import CloseCallError, DataError, UnservedError
from closecall.core.text import Language
from closecall.forecasters.registry import AUTO, MARKET
from closecall.report.blocks import Paragraph
from closecall.report.html import Page, render_cards
from closecall.workspace import trash, watchlist
from closecall.workspace.folder import Workspace, list_files, write_file
from closecall.workspace.intake import record_reading, take_in
from closecall.workspace.jobs import LAB, Job, State
from closecall.workspace.lab import locate_options
from closecall.workspace.linked import copy_linked

if TYPE_CHECKING:
    from closecall.workspace.worker import Reporter

_HORIZON = 5


def _download(space: Workspace, words: list[str], reporter: "Reporter") -> None:
    """What has arrived joins the watchlist. A failure is told, and the forecast goes on."""
    reporter.enter("download")
    try:
        with warnings.catch_warnings(action="ignore", category=PartialResultWarning):
            result = closecall.fetch(*words, out=space.bars)
    except CloseCallError as error:
        reporter.warn(str(error))
        return
    watchlist.add_lines(space, result.updates)
    for line in group_by_reason(result.failed.items()):
        reporter.warn(line)


def _gather(space: Workspace, options: dict[str, Any], reporter: "Reporter") -> None:
    """Bring in what was typed and dropped, and with `refresh` whatever is newer at the list's sources."""
    typed, kept = ([*map(watchlist.spell, words)] for words in (options.get("words", []), watchlist.read_words(space)))
    remote = []
    if typed or options.get("refresh"):
        reporter.enter("read")
        try:
            remote = copy_linked(space, list(dict.fromkeys([*kept, *typed])))
        except (DataError, OSError) as error:
            reporter.warn(str(error))
            remote = [*kept, *typed]
        watchlist.add_lines(space, (word for word in typed if word not in remote))
    if wanted := [word for word in remote if word in typed or options.get("refresh")]:
        _download(space, wanted, reporter)
    reporter.enter("read")
    take_in(space)


def _call(command: Callable[..., Any], reporter: "Reporter", **options: Any) -> Any:
    try:
        return command(lang=reporter.state.language, **options)
    except PartlySavedError as error:
        reporter.warn(str(error))
        return error.result


def _forecast(space: Workspace, reporter: "Reporter", *, trains: bool) -> ForecastResult:
    options = {
        "data": space.bars,
        "out": space.home / "today",
        "holdings": space.holdings if space.holdings.exists() else None,
    }
    reporter.enter("train" if trains else "forecast")
    if trains:
        if space.model.exists():
            trash.discard(space, space.model.name, [space.model], is_replaced=True, is_copy=True)
        return _call(closecall.forecast, reporter, horizon=_HORIZON, save=space.model, **options)
    if space.model.exists():
        return _call(closecall.forecast, reporter, load=space.model, **options)
    try:
        return _call(closecall.forecast, reporter, model=MARKET, horizon=_HORIZON, **options)
    except UnservedError:
        reporter.enter("train")
        return _call(closecall.forecast, reporter, model=AUTO, horizon=_HORIZON, **options)


def _list_pages(view: str, result: Any, language: Language) -> dict[str, Page]:
    page = replace(result, spec=replace(result.spec, lang=language)).page
    titled = replace(page, sections=[[Paragraph(page.title, "heading"), *page.sections[0]], *page.sections[1:]])
    if view != "today" or not isinstance(result, ForecastResult):
        return {view: titled}
    return {view: titled, "record": Page("", compose_record(result, page.say), page.say)}


def _publish(job: Job, view: str, result: Any, reporter: "Reporter") -> None:
    """The page is ready in the user's language before the other one is made."""
    first = reporter.state.language
    other: Language = "en" if first == "zh" else "zh"
    for language in (first, other):
        for name, page in _list_pages(view, result, language).items():
            write_file(job.space.locate_view(name, language), render_cards(page))
            if language == first:
                job.space.locate_view(name, other).unlink(missing_ok=True)
        if language == first:
            reporter.report(status="done", ended=datetime.now())


def _update(job: Job, state: State, reporter: "Reporter") -> None:
    space = job.space
    _gather(space, state.options, reporter)
    if not list_files(space.bars):
        for language in ("en", "zh"):
            space.locate_view("today", language).unlink(missing_ok=True)
        reporter.report(status="done", ended=datetime.now())
        return
    result = _forecast(space, reporter, trains=state.task == "train")
    record_reading(space, result.stocks, result.skipped)
    _publish(job, "today", result, reporter)
    trash.drop_old_versions(space)


def run_task(job: Job, state: State, reporter: "Reporter") -> None:
    space = job.space
    if state.task in ("update", "train"):
        _update(job, state, reporter)
        return
    reporter.enter(state.task)
    if state.task in LAB:
        view, options = job.id, locate_options(space, state.task, state.options) | {"out": job.out}
    elif state.task == "rank":
        view, options = "ranking", {"data": space.bars, "out": space.home / "ranking", **state.options}
    else:
        view, options = "demo", {"out": space.home / "demo"}
    _publish(job, view, _call(getattr(closecall, state.task), reporter, **options), reporter)
