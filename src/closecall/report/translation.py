"""Errors in Chinese. They are raised in English, deep in code that knows no language, and translated on their way out.

`messages.toml` has each English sentence as the source words it, with {} for what is filled in. What is filled in may
be another of them. A test keeps the file in step with the source.
"""

import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files

from closecall.core.errors import CloseCallError

# Longer messages quote a user's text at length, and would take long to match.
_LONGEST, _MOST_JOINTS = 3000, 50
_SENTENCE_END = re.compile(r"(?<=[.?]) +|$")


@dataclass(frozen=True)
class _Blank:
    text: str

    def __format__(self, form: str) -> str:
        """A single word may as well be a file's name, so it is translated only in a blank that asks for it."""
        if form == "w":
            return load_messages().get(self.text, self.text)
        is_quoted = re.fullmatch(r"""'[^']*'|"[^"]*\"""", self.text)
        return format(self.text if is_quoted else _translate_part(self.text), form)


@dataclass(frozen=True)
class _Message:
    # What stands around the blanks.
    words: list[str]
    chinese: str

    def fill(self, text: str) -> str | None:
        """Return the Chinese, if the whole text is this message. Each blank is as short as it can be."""
        if len(self.words) == 1:
            return self.chinese if [text] == self.words else None
        first, *middle, last = self.words
        if not (text.startswith(first) and text[len(first) :].endswith(last)):
            return None
        rest, values = text[len(first) : len(text) - len(last)], []
        for word in middle:
            value, found, rest = rest.partition(word)
            if not found:
                return None
            values.append(value)
        chinese = self.chinese.format(*map(_Blank, values := [*values, rest]))
        is_joint = not any(map(str.isalpha, "".join(self.words)))
        return None if is_joint and chinese == self.chinese.format(*values) else chinese


@cache
def load_messages() -> dict[str, str]:
    return dict(tomllib.loads((files(__package__) / "messages.toml").read_text("utf-8")))


@cache
def _list_messages() -> list[_Message]:
    """The one with the most words of its own is tried first."""
    pairs = load_messages().items()
    messages = (_Message(english.split("{}"), chinese) for english, chinese in pairs if not english.isalpha())
    return sorted(messages, key=lambda message: -sum(map(len, message.words)))


def _match(text: str) -> str | None:
    return next((found for message in _list_messages() if (found := message.fill(text)) is not None), None)


@lru_cache(4096)
def _translate_part(text: str) -> str:
    """Translate sentence by sentence. One that matches no message takes in the next, as a quoted file's name may."""
    if not (stripped := text.strip()):
        return text
    edges = [(found.start(), found.end()) for found in _SENTENCE_END.finditer(stripped)]
    parts, start, place = [], 0, 0
    while start < len(stripped):
        for at in range(place, min(place + 4, len(edges))):
            if (found := _match(stripped[start : edges[at][0]])) is not None:
                break
        else:
            found, at = stripped[start : edges[place][1]], place
        parts.append(found)
        start, place = edges[at][1], at + 1
    return text if "".join(parts) == stripped else "".join(parts)


def translate(text: str, language: str | None) -> str:
    is_short = len(text) <= _LONGEST and sum(map(text.count, ":;(")) <= _MOST_JOINTS
    return _translate_part(text) if language == "zh" and is_short else text


@contextmanager
def translate_errors(language: str | None) -> Iterator[None]:
    try:
        yield
    except CloseCallError as error:
        error.args = (translate(str(error), language),)
        raise
