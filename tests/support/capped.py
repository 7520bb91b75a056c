"""Runs each command that is given as JSON under caps on memory and processor time, and prints how it ended."""

import contextlib
import io
import json
import os
import resource
import sys
from pathlib import Path

import closecall
from closecall.cli.main import run

# Beyond what the imports took.
MEGABYTES, SECONDS = 400, 20


def capped(arguments):
    size = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize() + (MEGABYTES << 20)
    for kind, most in ((resource.RLIMIT_AS, size), (resource.RLIMIT_CPU, SECONDS), (resource.RLIMIT_CORE, 0)):
        resource.setrlimit(kind, (most, most))
    with contextlib.redirect_stderr(io.StringIO()) as err, contextlib.redirect_stdout(io.StringIO()):
        try:
            status = run(arguments)
        except BaseException as error:
            status = repr(error)
    return status, err.getvalue()


if __name__ == "__main__":
    assert closecall.forecast and closecall.compare  # Imported once, and before the caps.
    for name, arguments in json.loads(sys.argv[1]).items():
        # A process for each, because a library that runs out of memory may abort.
        if not os.fork():
            print(json.dumps({name: capped(arguments)}), flush=True)
            os._exit(0)
        os.wait()
