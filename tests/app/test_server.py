"""The program that a user starts: who it answers, and what outlasts it."""

import http.client
import json
import os
import shlex
import signal
import sys
import time
from urllib.parse import urlencode, urlsplit

import pytest

from closecall.workspace import shortcut
from closecall.workspace.folder import Workspace
from closecall.workspace.jobs import find_job, list_jobs
from tests.support.app import price_file, started

pytestmark = pytest.mark.xdist_group("server")


def ask(address, path="", form=None, **headers):
    url = urlsplit(address)
    connection = http.client.HTTPConnection(url.netloc)
    body = None if form is None else urlencode(form)
    headers["Content-Type"] = "application/x-www-form-urlencoded"
    connection.request(
        "GET" if form is None else "POST", path if path.startswith("/") else url.path + path, body, headers
    )
    response = connection.getresponse()
    text = response.read().decode()
    connection.close()
    return response.status, text


def wait_for(find):
    for _ in range(1200):
        if found := find():
            return found
        time.sleep(0.05)
    raise TimeoutError


def test_only_its_own_page_at_this_starts_address_is_answered(tmp_path):
    with started(tmp_path) as address:
        url = urlsplit(address)
        assert url.hostname == "127.0.0.1" and ask(address)[0] == ask(address, Host=f"localhost:{url.port}")[0] == 200
        refused = [
            ask(address, "/"),
            ask(address, "/holdings"),
            ask(address, f"{url.path[:-2]}/holdings"),
            ask(address, "/%E4%B8%AD/"),
            ask(address, Host=f"other.example:{url.port}"),
            *(
                ask(address, "run/demo", {}, Origin=origin)
                for origin in ("null", "http://127.0.0.1:1", "http://a.example")
            ),
        ]
        assert {status for status, _ in refused} == {403} and not any(url.path[1:-1] in text for _, text in refused)
        assert list_jobs(Workspace(tmp_path), "today") == []
        if sys.platform != "win32":
            assert (tmp_path / "open-closecall.html").stat().st_mode & 0o077 == 0
        with started(tmp_path) as second:
            assert second == address
    with started(tmp_path, "--port", str(url.port)) as later:
        assert ask(later)[0] == 200 and ask(address)[0] == 403


def test_a_search_outlasts_the_server_is_cancelled_and_goes_on(tmp_path):
    (space := Workspace(tmp_path)).bars.mkdir()
    (space.bars / "600519.SH.csv").write_bytes(price_file())

    def state():
        return find_job(space, name)[1]

    with started(tmp_path) as address:
        form = {"data": "bars", "model": "ridge", "search": "random", "trials": 5000}
        name = json.loads(ask(address, "lab/tune", form)[1])["go"].rpartition("/")[2]
    with started(tmp_path) as address:
        wait_for(lambda: state().done > 5)
        assert json.loads(ask(address, f"status/{name}")[1])["total"] == 5000
        assert ask(address, f"runs/{name}/remove", {})[0] == 400
        ask(address, f"cancel/{name}", {})
        reached = wait_for(lambda: state().status == "cancelled" and state().done)
        assert "was cancelled" in ask(address, f"runs/{name}")[1]
        ask(address, f"runs/{name}/resume", {})
        # Only the trials that are still to run are counted.
        assert wait_for(lambda: state().status == "running" and state().total) <= 5000 - reached
        os.kill(state().process, getattr(signal, "SIGKILL", signal.SIGTERM))
        wait_for(lambda: state().status == "interrupted")


def test_a_port_in_use_is_named(tmp_path, cli):
    with started(tmp_path / "one") as address:
        assert cli("app", "--home", "two", "--port", urlsplit(address).port).refused("Cannot listen on port")


@pytest.mark.skipif(sys.platform != "linux", reason="the shortcut differs by system")
def test_the_shortcut_starts_this_python_on_this_workspace(tmp_path, cli, monkeypatch):
    monkeypatch.setattr(shortcut, "user_desktop_path", lambda: tmp_path)
    assert cli("app", "--home", "my 100% home", "--shortcut").status == 0
    words = shlex.split((tmp_path / "closecall.desktop").read_text().partition("Exec=")[2])
    assert (words[0], words[-1]) == (sys.executable, str(tmp_path / "my 100%% home"))
