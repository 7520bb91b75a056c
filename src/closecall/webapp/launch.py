"""Starting the app."""

import logging
import os
import secrets
import threading
import webbrowser
from contextlib import suppress
from html import escape
from importlib import import_module
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from waitress import create_server

from closecall.commands.app.spec import AppSpec
from closecall.commands.common.forms import Location, to_path
from closecall.commands.common.validation import check_spec
from closecall.core.errors import CloseCallError, SettingError
from closecall.core.files import writing_to
from closecall.core.text import Language
from closecall.report.phrases import Phrases
from closecall.report.translation import translate_errors
from closecall.webapp.guard import Guard
from closecall.webapp.site import create_site
from closecall.workspace.folder import Workspace
from closecall.workspace.processes import prepare_spare
from closecall.workspace.shortcut import make_shortcut
from closecall.workspace.uploads import MOST_BYTES

_LOOK_SECONDS = 60
_DOOR = "open-closecall.html"


def make_server(space: Workspace, port: int) -> tuple[Any, str]:
    """Return a server that listens on this computer alone, and its address."""
    guard = Guard(create_site(space), secrets.token_urlsafe(24))
    try:
        server = create_server(guard, host="127.0.0.1", port=port, threads=8, max_request_body_size=MOST_BYTES)
    except OSError as error:
        raise SettingError(
            f"Cannot listen on port {port}: {error.strerror}. Choose another --port, or none."
        ) from error
    guard.port = int(server.effective_port)
    return server, f"http://127.0.0.1:{guard.port}/{guard.token}/"


def _write_privately(path: Path, text: str) -> None:
    with writing_to(path):
        path.unlink(missing_ok=True)
        with open(path, "x", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(text)


def _announce(space: Workspace, address: str, spec: AppSpec) -> None:
    languages: list[Language] = [spec.lang] if spec.lang else ["en", "zh"]
    print(address, *(Phrases(language)("app_running", home=space.home) for language in languages), sep="\n", flush=True)
    if not spec.no_browser:
        # Other users can read a browser's command line, so it gets a private file that leads to the address.
        threading.Thread(target=webbrowser.open, args=[(space.home / _DOOR).as_uri()]).start()


def _keep_time(space: Workspace, stopped: threading.Event) -> None:
    # Loading these now spares the first click that needs them.
    prepare_spare()
    for module in ("closecall.report.html", "closecall.workspace.holdings", "closecall.workspace.linked"):
        import_module(module)
    from closecall.workspace.schedule import update_if_due

    while True:
        with suppress(CloseCallError):
            update_if_due(space)
        if stopped.wait(_LOOK_SECONDS):
            return


def _serve(space: Workspace, spec: AppSpec) -> None:
    (server, address), stopped = make_server(space, spec.port or 0), threading.Event()
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    try:
        _write_privately(space.private / "address", address)
        _write_privately(space.home / _DOOR, f'<meta http-equiv="refresh" content="0; url={escape(address)}">')
        _announce(space, address, spec)
        threading.Thread(target=_keep_time, args=[space, stopped], daemon=True).start()
        server.run()
    finally:
        stopped.set()
        server.close()
        (space.home / _DOOR).unlink(missing_ok=True)


def app(
    *,
    home: Location = AppSpec.home,
    port: int | None = None,
    no_browser: bool = False,
    shortcut: bool = False,
    lang: Language | None = None,
) -> None:
    """Open the app in a browser, and serve it until it is interrupted. A second start opens the one that is running.

    Args:
        home: The folder of your bars, list, holdings, model and journal.
        port: The port to listen on. The default is any free one.
        no_browser: Only print the address.
        shortcut: Put a shortcut to the app on the desktop, and start nothing.
        lang: The language, en or zh. The default is the browser's.
    """
    with translate_errors(lang):
        spec = check_spec(AppSpec, {"home": str(to_path(home)), "port": port, "no_browser": no_browser, "lang": lang})
        (space := Workspace(Path(spec.home).absolute())).create()
        if spec.lang:
            with space.edit_preferences() as preferences:
                preferences.language = spec.lang
        if shortcut:
            print(Phrases(spec.lang or "en")("app_shortcut_made", path=make_shortcut(space)))
            return
        try:
            with FileLock(space.private / "server.lock").acquire(timeout=0):
                _serve(space, spec)
        except Timeout:
            with writing_to(space.private):
                _announce(space, (space.private / "address").read_text(), spec)
