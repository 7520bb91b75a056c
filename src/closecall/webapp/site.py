"""The app's routes, put together."""

from flask import Flask, Response, abort, jsonify, render_template, request, send_file
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from closecall.core.errors import CloseCallError
from closecall.webapp import evening, lab, stocks
from closecall.webapp.context import describe_job, describe_lane, get_say, get_space, tell
from closecall.workspace.folder import Workspace
from closecall.workspace.jobs import LANES, find_job
from closecall.workspace.uploads import MOST_BYTES

_PARTS = {"scripts.js": "text/javascript", "report.css": "text/css", "watchlist.css": "text/css"}


def _send_part(name: str) -> Response:
    """Send what the pages share with the report."""
    from closecall.report.html import locate_plotly, render_part

    if name == "plotly.js":
        return send_file(str(locate_plotly()), "text/javascript", max_age=86_400)
    return Response(render_part(name, get_say()), mimetype=_PARTS[name]) if name in _PARTS else abort(404)


def _send_status(name: str) -> ResponseReturnValue:
    """`name` is a lane's or a job's."""
    if name in LANES.values():
        return jsonify(describe_lane(name))
    return jsonify(describe_job(*(find_job(get_space(), name) or abort(404))))


def _cancel(name: str) -> ResponseReturnValue:
    (find_job(get_space(), name) or abort(404))[0].cancel()
    return jsonify()


def _switch_language() -> ResponseReturnValue:
    with get_space().edit_preferences() as preferences:
        preferences.language = "en" if get_say().language == "zh" else "zh"
    return jsonify()


def _explain(error: Exception) -> ResponseReturnValue:
    """A button gets the message to show in place, and a link gets a page."""
    say, status = get_say(), (error.code or 500) if isinstance(error, HTTPException) else 400
    if isinstance(error, CloseCallError):
        text = tell(str(error))
    else:
        text = say({404: "app_not_found", 413: "app_too_large"}.get(status, "app_broken"), size=MOST_BYTES >> 20)
    return (jsonify(error=text) if request.method == "POST" else render_template("error.html", text=text)), status


def _forbid_caching(response: Response) -> Response:
    response.headers.setdefault("Cache-Control", "no-store")
    return response


def create_site(space: Workspace) -> Flask:
    site = Flask(__name__)
    site.config |= {"WORKSPACE": space, "MAX_CONTENT_LENGTH": MOST_BYTES}
    site.jinja_env.trim_blocks = site.jinja_env.lstrip_blocks = True
    site.context_processor(lambda: {"say": get_say(), "tell": tell, "most_bytes": MOST_BYTES})
    for blueprint in (evening.routes, stocks.routes, lab.routes):
        site.register_blueprint(blueprint)
    site.add_url_rule("/parts/<name>", "part", _send_part)
    site.add_url_rule("/status/<name>", "status", _send_status)
    site.add_url_rule("/cancel/<name>", "cancel", _cancel, methods=["POST"])
    site.add_url_rule("/language", "language", _switch_language, methods=["POST"])
    for kind in (CloseCallError, HTTPException):
        site.register_error_handler(kind, _explain)
    site.after_request(_forbid_caching)
    return site
