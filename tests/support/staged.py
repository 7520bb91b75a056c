"""Runs the program with a trap on one function: staged.py MODULE:NAME ACTION ARGUMENTS.

The action `repeat` prints a line and then calls the function for ever, so that a signal from outside falls within it.
One such as `SIGKILL@3` sends that signal just before the third call.
"""

import itertools
import os
import signal
import subprocess
import sys
from pkgutil import resolve_name

# Only a broken run ever takes this long.
STUCK = 120


def start(target, action, *arguments, folder):
    return launch(__file__, target, action, *arguments, folder=folder)


def launch(*arguments, folder):
    """In a process group of its own, as under a shell."""
    command = [sys.executable, *map(str, arguments)]
    return subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE, start_new_session=True)


def ending(process):
    try:
        _, err = process.communicate(timeout=STUCK)
    finally:
        process.kill()
    return process.returncode, err.decode()


def _set_trap(target, action):
    module, _, name = target.partition(":")
    owner, _, name = name.rpartition(".")
    owner, calls = resolve_name(f"{module}:{owner}"), itertools.count(1)
    original, (sent, _, moment) = getattr(owner, name), action.partition("@")

    def trapped(*arguments, **keywords):
        if action == "repeat":
            os.write(1, b"reached\n")
            while True:
                original(*arguments, **keywords)
        if next(calls) == int(moment):
            os.kill(os.getpid(), getattr(signal, sent))
        return original(*arguments, **keywords)

    setattr(owner, name, trapped)


if __name__ == "__main__":
    from closecall.cli.main import main

    _set_trap(sys.argv.pop(1), sys.argv.pop(1))
    main()
