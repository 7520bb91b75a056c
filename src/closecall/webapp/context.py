"""What every request has at hand: the workspace, the language, and the state of the jobs."""

import os
from contextlib import suppress
from datetime import datetime
from typing import Any

from flask import current_app, g, request

from closecall.core.text import Language
from closecall.report.phrases import Phrases
from closecall.workspace.folder import Workspace
from closecall.workspace.jobs import Job, State, is_active, list_jobs


def get_space() -> Workspace:
    space: Workspace = current_app.config["WORKSPACE"]
    return space


def get_say() -> Phrases:
    if "say" not in g:
        is_chinese = next(iter(request.accept_languages.values()), "").lower().startswith("zh")
        language: Language = get_space().read_preferences().language or ("zh" if is_chinese else "en")
        g.say = Phrases(language)
    say: Phrases = g.say
    return say


def tell(text: str) -> str:
    """Return an English message in the user's language, without the folders on the way to the workspace."""
    return get_say().translate(text.replace(f"{get_space().home}{os.sep}", ""))


def describe_job(job: Job, state: State) -> dict[str, Any]:
    say, active = get_say(), is_active(state)
    doing = f"app_stage_{state.stage}" if state.status == "running" and state.stage else f"app_status_{state.status}"
    seconds = ((state.ended or datetime.now()) - state.started).total_seconds() if active or state.ended else None
    return {
        "id": job.id,
        "status": state.status,
        "is_active": active,
        "text": say(doing),
        "done": state.done,
        "total": state.total,
        "seconds": None if seconds is None else int(seconds),
        "error": tell(state.error),
        "warnings": [*map(tell, state.warnings)],
    }


def describe_lane(lane: str) -> dict[str, Any] | None:
    """Describe the job that is running, or else the latest."""
    jobs = list_jobs(get_space(), lane)
    chosen = [pair for pair in jobs if is_active(pair[1])][-1:] or jobs[:1]
    return describe_job(*chosen[0]) if chosen else None


def read_view(name: str) -> str:
    """The other language stands in during the moment in which only that one is ready."""
    first = get_say().language
    for language in (first, "en" if first == "zh" else "zh"):
        with suppress(OSError):
            return get_space().locate_view(name, language).read_text("utf-8")
    return ""
