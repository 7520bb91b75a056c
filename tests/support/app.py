"""The app for tests: in this process with its jobs run at once, or as the program that a user starts."""

import io
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass

from flask.testing import FlaskClient

from closecall.webapp.site import create_site
from closecall.workspace.folder import Workspace
from closecall.workspace.jobs import Job
from closecall.workspace.worker import work
from tests.support.samples import bars


@dataclass
class Site:
    space: Workspace
    client: FlaskClient

    def read(self, path, **options):
        response = self.client.get(path, follow_redirects=True, **options)
        assert response.status_code == 200
        return response.text

    def post(self, path, status=200, **form):
        response = self.client.post(path, data=form)
        assert response.status_code == status, response.text
        return response.json or {}

    def drop(self, files, folder="inbox"):
        return self.post(f"/upload/{folder}", file=[(io.BytesIO(content), name) for name, content in files.items()])

    def list(self, folder):
        return sorted(path.name for path in (self.space.home / folder).glob("[!.]*"))


def open_site(folder, monkeypatch):
    def launch(job, state):
        job.write(state)
        work(job)

    monkeypatch.setattr(Job, "launch", launch)
    (space := Workspace(folder / "home")).create()
    return Site(space, create_site(space).test_client())


def price_file(seed=0, days=330, scale=1.0, **renamed):
    frame = bars(days=330, seed=seed)[:days]
    frame[["open", "high", "low", "close"]] *= scale
    return frame.round(2).rename(columns=renamed).to_csv().encode()


@contextmanager
def started(home, *options):
    """Yields the address that it prints."""
    command = [sys.executable, "-m", "closecall", "app", "--home", str(home), "--no-browser", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.kill()
