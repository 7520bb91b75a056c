"""Today, the ranking and the record. A button's route answers with the page to go to, if that is another."""

from pathlib import Path
from typing import Any

from flask import Blueprint, abort, jsonify, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue

from closecall.core.files import list_written
from closecall.webapp.context import describe_lane, get_say, get_space, read_view
from closecall.workspace import trash
from closecall.workspace.folder import list_files
from closecall.workspace.jobs import start_job
from closecall.workspace.shortcut import make_shortcut

routes = Blueprint("evening", __name__)


def list_results(folder: str) -> list[str]:
    """Return the files that a command has written in a folder of the workspace, which alone can be downloaded."""
    path = get_space().home / folder
    names = [name for name in list_written(path) if not name.startswith(".") and (path / name).is_file()]
    return sorted(name for name in names if (path / name).resolve().is_relative_to(path.resolve()))


def _is_outdated() -> bool:
    space = get_space()
    made = max((path.stat().st_mtime for path in (space.private / "views").glob("today.*")), default=None)
    return bool(made) and any(path.exists() and path.stat().st_mtime > made for path in (space.holdings, space.bars))


@routes.get("/")
def today() -> str:
    space, view = get_space(), read_view("today")
    facts: dict[str, Any] = {
        "job": describe_lane("today"),
        "preferences": space.read_preferences(),
        "waiting": len(list_files(space.inbox)),
    }
    if not view and not list_files(space.bars):
        return render_template("welcome.html", view=read_view("demo"), **facts)
    facts |= {"has_model": space.model.exists(), "is_outdated": _is_outdated(), "results": list_results("today")}
    return render_template("today.html", view=view, **facts)


@routes.get("/ranking")
def ranking() -> str:
    facts = {
        "job": describe_lane("ranking"),
        "results": list_results("ranking"),
        "has_bars": bool(list_files(get_space().bars)),
    }
    return render_template("ranking.html", view=read_view("ranking"), **facts)


@routes.get("/record")
def record() -> str:
    journals = [name for name in list_results("today") if name.startswith("journal")]
    return render_template("record.html", view=read_view("record"), job=describe_lane("today"), results=journals)


@routes.post("/run/<any(update, train, demo):task>")
def run(task: str) -> ResponseReturnValue:
    start_job(get_space(), task, get_say().language, refresh=task == "update" and "offline" not in request.form)
    return jsonify(go=url_for(".today"))


@routes.post("/run/rank")
def rank() -> ResponseReturnValue:
    start_job(get_space(), "rank", get_say().language, horizon=request.form.get("horizon", type=int))
    return jsonify()


@routes.post("/model/remove")
def remove_model() -> ResponseReturnValue:
    space = get_space()
    entry = trash.discard(space, space.model.name, [space.model])
    start_job(space, "update", get_say().language)
    return jsonify(undo=entry.id)


@routes.post("/automatic")
def set_automatic() -> ResponseReturnValue:
    with get_space().edit_preferences() as preferences:
        preferences.is_automatic = "on" in request.form
    return jsonify(message=get_say()("app_automatic_on" if preferences.is_automatic else "app_automatic_off"))


@routes.post("/shortcut")
def shortcut() -> ResponseReturnValue:
    return jsonify(message=get_say()("app_shortcut_made", path=make_shortcut(get_space())))


@routes.get("/download/<any(today, ranking):folder>/<path:name>")
def download(folder: str, name: str) -> ResponseReturnValue:
    if name not in list_results(folder):
        abort(404)
    return send_file(get_space().home / folder / name, as_attachment=True, download_name=Path(name).name)
