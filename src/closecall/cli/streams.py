"""Output that gets through on any console, file or pipe."""

import codecs
import io
import os
import sys
import unicodedata

from closecall.core.text import make_printable

_PLAIN = str.maketrans({"─": "-", "×": "x", "±": "+-"})


def _transliterate(error: UnicodeError) -> tuple[str, int]:
    """Write R2 for R², and ? for a letter with no likeness in ASCII."""
    assert isinstance(error, UnicodeEncodeError)
    text = unicodedata.normalize("NFKC", error.object[error.start : error.end]).translate(_PLAIN)
    return text.encode("ascii", "replace").decode(), error.end


def prepare_streams() -> None:
    codecs.register_error("closecall", _transliterate)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A file or a pipe can hold anything. It keeps the system's encoding if that has Chinese, as GBK does.
            is_set = stream.isatty() or os.environ.get("PYTHONIOENCODING") or "汉".encode(stream.encoding, "ignore")
            stream.reconfigure(encoding=None if is_set else "utf-8", errors="closecall")


def complain(message: str) -> None:
    # The message may quote a user's file, whose control codes must not reach the terminal.
    message = make_printable(message)
    try:
        print(f"closecall: {message}", file=sys.stderr, flush=True)
    except OSError:
        discard(2)


def discard(descriptor: int) -> None:
    """Send the rest of a stream nowhere. Python would otherwise fail on it once more as it exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
