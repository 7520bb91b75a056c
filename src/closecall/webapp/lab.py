"""The lab: a form for each research command, and its runs."""

from pathlib import Path
from typing import Any, get_args

from flask import Blueprint, abort, jsonify, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue

from closecall.commands import find_spec
from closecall.core.errors import SettingError
from closecall.core.text import Language
from closecall.webapp.context import describe_job, get_say, get_space, read_view
from closecall.webapp.evening import list_results
from closecall.workspace import trash
from closecall.workspace.folder import list_files
from closecall.workspace.jobs import LAB, Job, State, find_job, is_active, list_jobs, resume_job, start_job
from closecall.workspace.lab import format_command, list_fields, locate_options, read_form

routes = Blueprint("lab", __name__)
_COMMAND = f"<any({', '.join(LAB)}):command>"


def _find_run(name: str) -> tuple[Job, State]:
    found = find_job(get_space(), name)
    return found if found and found[1].task in LAB else abort(404)


def _describe_run(job: Job, state: State) -> dict[str, Any]:
    line = format_command(job.space, state.task, state.options, f"lab/{job.id}")
    return describe_job(job, state) | {"task": state.task, "created": state.created, "line": line}


@routes.get("/lab", defaults={"command": LAB[0]})
@routes.get(f"/lab/{_COMMAND}")
def show(command: str) -> str:
    from closecall.forecasters.registry import list_models

    space, like = get_space(), request.args.get("like")
    return render_template(
        "lab.html",
        commands=LAB,
        command=command,
        fields=list_fields(space, command),
        values=_find_run(like)[1].options if like else {},
        models=list_models(),
        has_bars=bool(list_files(space.bars)),
        runs=[_describe_run(*pair) for pair in list_jobs(space, "lab")],
        extras=list_files(space.extras),
    )


@routes.post(f"/lab/{_COMMAND}/line")
def show_line(command: str) -> ResponseReturnValue:
    options = read_form(get_space(), command, request.form.to_dict(flat=False))
    return jsonify(line=format_command(get_space(), command, options, f"lab/{command}"))


@routes.post(f"/lab/{_COMMAND}")
def start(command: str) -> ResponseReturnValue:
    from closecall.commands.common.request import parse_spec

    space, options = get_space(), read_form(get_space(), command, request.form.to_dict(flat=False))
    # A mistake that shows without the bars is told beside the form.
    fields = {field.option.name: field.option.field for field in list_fields(space, command)}
    located = locate_options(space, command, options)
    parse_spec(find_spec(command), {fields[name]: value for name, value in located.items()})
    return jsonify(go=url_for(".show_run", name=start_job(space, command, get_say().language, **options).id))


@routes.get("/runs/<name>")
def show_run(name: str) -> str:
    run = _describe_run(*_find_run(name))
    return render_template("run.html", job=run, view=read_view(run["id"]), results=list_results(f"lab/{run['id']}"))


@routes.post("/runs/<name>/resume")
def resume(name: str) -> ResponseReturnValue:
    resume_job(_find_run(name)[0])
    return jsonify()


@routes.post("/runs/<name>/remove")
def remove(name: str) -> ResponseReturnValue:
    (job, state), space = _find_run(name), get_space()
    if is_active(state):
        raise SettingError("This run has not ended. Cancel it first.")
    views = [space.locate_view(job.id, language) for language in get_args(Language)]
    entry = trash.discard(space, f"{state.task} {state.created:%Y-%m-%d %H:%M}", [job.out, job.folder, *views])
    return jsonify(undo=entry.id, go=url_for(".show", command=state.task))


@routes.get("/runs/<name>/files/<path:file>")
def download(name: str, file: str) -> ResponseReturnValue:
    if file not in list_results(f"lab/{(job := _find_run(name)[0]).id}"):
        abort(404)
    return send_file(job.out / file, as_attachment=True, download_name=Path(file).name)
