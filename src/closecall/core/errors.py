"""Errors that a user can act on. Each message gives the value, the rule and the remedy."""

import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class CloseCallError(Exception):
    """The root of closecall's errors. The command line prints one and exits with status 2."""


class DataError(CloseCallError):
    """The prices cannot be read, or cannot serve the request."""


class AmbiguousSymbolError(DataError):
    """A code may mean any of the symbols in `choices`."""

    def __init__(self, message: str, choices: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.choices = tuple(choices)


class HeaderError(DataError):
    """No row of a table is a header that is known."""


class UnservedError(DataError):
    """The pretrained network can forecast none of the stocks."""


class SettingError(CloseCallError):
    """An option, a setting or a config file is wrong."""


class AmbiguousCodeError(AmbiguousSymbolError, SettingError):
    """The same, for a code that was typed."""


class OutputError(CloseCallError):
    """A result cannot be written."""


class ModelFileError(CloseCallError):
    """A saved model is damaged or does not fit the data."""


class TrainingError(CloseCallError):
    """A fit went wrong."""


def reject_name(kind: str, value: str, choices: Iterable[str]) -> SettingError:
    names = list(choices)
    nearest = get_close_matches(value.lower(), names, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return SettingError(f"Unknown {kind} {value!r}.{hint} Choose from: {', '.join(names) or '(none)'}.")


def is_built_in(code: object) -> bool:
    return getattr(code, "__module__", "").partition(".")[0] in ("closecall", "operator")


@contextmanager
def blame_user_code(subject: str, file: str) -> Iterator[None]:
    """Turn a failure in a user's own code into one message, with the line of their file."""
    try:
        yield
    except CloseCallError:
        raise
    except Exception as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file]
        where = f" at line {lines[-1]} of {file}" if lines else ""
        detail = (str(error).strip().splitlines() or [""])[0][:300]
        raise SettingError(f"{subject} failed{where} with {type(error).__name__}: {detail}. Correct it.") from error
