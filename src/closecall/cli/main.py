"""The program: arguments in, an exit status out."""

import io
import os
import pkgutil
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version

from cyclopts import App, CycloptsError, Parameter

from closecall.cli import commands
from closecall.core.errors import CloseCallError

app = App(
    name="closecall",
    help="Forecast a stock's next closes, with ranges that hold and a verdict against the last close.",
    help_format="plaintext",
    version=lambda: version("closecall"),
    default_parameter=Parameter(negative=()),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)
for _module in pkgutil.iter_modules(commands.__path__):
    app.command(getattr(import_module(f"{commands.__name__}.{_module.name}"), _module.name))


def run(arguments: Sequence[str]) -> int:
    """Run one command, and return its exit status."""
    try:
        app(arguments, exit_on_error=False, print_error=False)
    except (CloseCallError, CycloptsError) as error:
        remedy = " See `closecall --help`, or --help after a command." * isinstance(error, CycloptsError)
        # The message may quote a user's file, whose control codes must not reach the terminal.
        message = "".join(letter if letter.isprintable() else " " for letter in str(error))
        print(f"closecall: {message}{remedy}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("closecall: stopped.", file=sys.stderr)
        return 130
    return 0


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A console that is not UTF-8 shows ? for what it lacks, and does not crash.
            stream.reconfigure(errors="replace")
    try:
        status = run(sys.argv[1:])
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader, such as `head`, has seen enough. Python would otherwise fail once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 1
    sys.exit(status)
