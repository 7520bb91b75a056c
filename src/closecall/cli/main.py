"""The program: arguments in, an exit status out. Its imports are late, so that Ctrl-C is handled from the start."""

import gc
import os
import signal
import sys
from collections.abc import Sequence
from itertools import pairwise

from closecall.cli.imports import skip_lightgbm_wrappers
from closecall.cli.streams import complain, discard, prepare_streams
from closecall.core.errors import CloseCallError

_STOPPED = 130
# New objects between collections. At Python's 700, the collector walks the libraries again and again as they load.
_COLLECT_AFTER = 100_000


def _translate(text: str, arguments: Sequence[str]) -> str:
    """The arguments may be what is wrong, so the language is looked for among them as they are."""
    from closecall.report.translation import translate

    is_chinese = "--lang=zh" in arguments or ("--lang", "zh") in pairwise(arguments)
    return translate(text, "zh" if is_chinese else "en")


def run(arguments: Sequence[str]) -> int:
    """Run one command, and return its exit status."""
    from cyclopts import CycloptsError

    from closecall.cli.app import make_app

    try:
        make_app(*arguments[:1])(arguments, exit_on_error=False, print_error=False)
    except (CloseCallError, CycloptsError) as error:
        hint = " See `closecall --help`, or --help after a command." if isinstance(error, CycloptsError) else ""
        complain(_translate(f"{error}{hint}", arguments))
        return 2
    except KeyboardInterrupt:
        complain(_translate("stopped.", arguments))
        return _STOPPED
    return 0


def _stop(*_: object) -> None:
    """End at once, which no file can suffer from. An exception would wait for the workers, or be lost in an import."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        os.write(2, b"\nclosecall: stopped.\n" if os.isatty(2) else b"closecall: stopped.\n")
    finally:
        os._exit(_STOPPED)


def _run_and_flush() -> int:
    try:
        status = run(sys.argv[1:])
        print(end="", flush=True)
    except BrokenPipeError:
        # The reader, such as `head`, has seen enough.
        discard(1)
        return 1
    except OSError as error:
        if error.filename or not error.errno:
            raise
        discard(1)
        complain(f"Cannot write the output: {error.strerror}. Free some space, or send it to another place.")
        return 2
    except UnicodeEncodeError as error:
        if sys.getfilesystemencoding() == "utf-8":
            raise
        complain(f"No file can be named {error.object} in {sys.getfilesystemencoding()}. Set PYTHONUTF8=1.")
        return 2
    return status


def main() -> None:
    # A job in the background has been told to ignore Ctrl-C.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _stop)
    if sys.getfilesystemencoding() == "ascii" and "utf8" not in sys._xoptions:
        # Such a Python cannot open a Chinese path that a config names.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    gc.set_threshold(_COLLECT_AFTER)
    prepare_streams()
    if not (has_plugin := any(argument.startswith("--plugin") for argument in sys.argv)):
        skip_lightgbm_wrappers()
    status = _run_and_flush()
    # Spares the exit its slow collections, unless a plugin may have left a file for them to flush.
    if not has_plugin:
        gc.freeze()
    sys.exit(status)
