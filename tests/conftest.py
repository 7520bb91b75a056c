import contextlib
import io
from dataclasses import dataclass

import pytest

from closecall.cli.main import run


@pytest.fixture(autouse=True, scope="session")
def _private_compile_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CLOSECALL_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    def refused(self, *words):
        """Whether this was status 2 with one message that has all the words."""
        return self.status == 2 and len(self.err.splitlines()) == 1 and all(word in self.err for word in words)


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs the command line in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        with contextlib.redirect_stdout(io.StringIO()) as out, contextlib.redirect_stderr(io.StringIO()) as err:
            status = run([str(argument) for argument in arguments])
        return Outcome(status, out.getvalue(), err.getvalue())

    return call
