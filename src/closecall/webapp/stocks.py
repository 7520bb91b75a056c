"""The list with its files, and the holdings. What needs pandas is imported late, so that the first page is quick."""

import re
from itertools import zip_longest
from pathlib import Path

from flask import Blueprint, abort, jsonify, render_template, request, url_for
from flask.typing import ResponseReturnValue

from closecall.core.errors import AmbiguousCodeError, DataError, SettingError
from closecall.markets.instruments import is_name
from closecall.webapp.context import describe_lane, get_say, get_space, tell
from closecall.workspace import catalogue, trash
from closecall.workspace.folder import list_files
from closecall.workspace.jobs import start_job
from closecall.workspace.uploads import clean_name, name_free, store_file

routes = Blueprint("stocks", __name__)
_MOST_WORDS, _MOST_IN_TRASH = 1000, 30


def _list_files() -> dict[str, Path]:
    """Return the files that a button may name, by their paths from the workspace's folder."""
    space = get_space()
    paths = (path for folder in (space.inbox, space.bars, space.extras) for path in list_files(folder))
    return {path.relative_to(space.home).as_posix(): path for path in paths}


@routes.get("/stocks")
def show() -> str:
    from closecall.workspace import watchlist

    space, known = get_space(), catalogue.read_entries(get_space())
    files = {key: known.get(key) for key in _list_files() if not key.startswith("extras/")}
    present = {*catalogue.list_symbols(space), *(Path(key).stem for key in files)}
    lacking = [symbol for symbol in map(watchlist.spell, watchlist.read_words(space)) if symbol not in present]
    facts = {"job": describe_lane("today"), "preferences": space.read_preferences(), "home": space.home}
    return render_template(
        "stocks.html", files=files, lacking=lacking, trash=trash.list_entries(space)[:_MOST_IN_TRASH], **facts
    )


@routes.post("/upload/<any(inbox, extras):folder>")
def upload(folder: str) -> ResponseReturnValue:
    space, stored = get_space(), set[Path]()
    for file, saved in zip_longest(request.files.getlist("file"), request.form.getlist("saved", type=float)):
        if file and file.filename:
            # Files of one name may come from several folders.
            stored.add(target := name_free(space.home / folder / clean_name(file.filename), stored.__contains__))
            store_file(space, target, file.stream, saved)
    if folder == "extras" or "more" in request.form:
        return jsonify()
    start_job(space, "update", get_say().language)
    return jsonify(go=url_for("evening.today"))


@routes.post("/stocks/add")
def add() -> ResponseReturnValue:
    words = re.findall(r"[^\s,，、;；]+", request.form.get("words", ""))
    if not words or len(words) > _MOST_WORDS:
        raise SettingError(f"Type from 1 to {_MOST_WORDS:,} codes or names, as in 600519 贵州茅台 AAPL.")
    # `fetch` would read such a word as the path of a list.
    if paths := [word for word in words if re.search(r"[/\\~]|\.(txt|csv|tsv|xlsx?)$", word, re.IGNORECASE)]:
        raise SettingError(f"{paths[0]!r} is not a symbol. Write its code, as 600519.SH.")
    from closecall.data.downloads.symbols import parse_target

    for word in (word for word in words if not is_name(word)):
        try:
            parse_target(word)
        except AmbiguousCodeError as error:
            others = " ".join(each for each in words if each != word)
            return jsonify(
                error=tell(str(error)), choices={each: f"{others} {each}".strip() for each in error.choices}
            ), 400
    start_job(get_space(), "update", get_say().language, words=words)
    return jsonify(go=url_for("evening.today"))


@routes.post("/stocks/link")
def link() -> ResponseReturnValue:
    from closecall.workspace.linked import link_folder

    link_folder(get_space(), folder := request.form.get("folder", ""))
    if not folder.strip():
        return jsonify()
    start_job(get_space(), "update", get_say().language, refresh=True)
    return jsonify(go=url_for("evening.today"))


@routes.post("/stocks/answer")
def answer() -> ResponseReturnValue:
    space, key = get_space(), request.form["file"]
    entry = catalogue.read_entries(space).get(key) or abort(404)
    chosen = next((each.answer for each in entry.options if str(each.answer) == request.form["answer"]), None)
    with space.edit_preferences() as preferences:
        if isinstance(chosen, int):
            preferences.closes[entry.headers] = chosen
        else:
            preferences.symbols[Path(key).name] = chosen or abort(404)
    start_job(space, "update", get_say().language)
    return jsonify()


@routes.post("/stocks/remove")
def remove() -> ResponseReturnValue:
    from closecall.workspace.removal import remove_file, remove_symbol

    if "symbol" in request.form:
        return jsonify(undo=remove_symbol(get_space(), request.form["symbol"]).id)
    return jsonify(undo=remove_file(get_space(), _list_files().get(request.form["file"]) or abort(404)).id)


@routes.post("/undo")
def undo() -> ResponseReturnValue:
    from closecall.workspace import removal

    space, entry = get_space(), removal.undo(get_space(), request.form["entry"])
    if any(path.startswith(("bars/", "inbox/", space.model.name)) for path in entry.paths):
        start_job(space, "update", get_say().language)
    return jsonify()


@routes.get("/holdings")
def show_holdings() -> str:
    from closecall.workspace import holdings

    space = get_space()
    try:
        with space.lock():
            version, rows, problem = holdings.read_version(space), holdings.read_rows(space.holdings), ""
    except DataError as error:
        version, rows, problem = holdings.read_version(space), [], tell(str(error))
    facts = {"columns": holdings.COLUMNS, "symbols": catalogue.list_symbols(space), "job": describe_lane("today")}
    return render_template("holdings.html", rows=rows, version=version, problem=problem, **facts)


@routes.post("/holdings")
def save_holdings() -> ResponseReturnValue:
    from closecall.workspace import holdings

    space, cells = get_space(), zip(*map(request.form.getlist, holdings.COLUMNS), strict=False)
    rows = [dict(zip(holdings.COLUMNS, row, strict=True)) for row in cells]
    with space.lock():
        kept = holdings.save_rows(space, rows, request.form["version"], is_kept="removed" in request.form)
        return jsonify(version=holdings.read_version(space), undo=kept if "removed" in request.form else None)
