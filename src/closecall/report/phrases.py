"""Everything that a result says in words, in English or in Chinese. The words themselves are in words/."""

import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from closecall.core.text import Language
from closecall.report.translation import translate


@cache
def load_phrases() -> dict[str, list[str]]:
    tables = (tomllib.loads(path.read_text("utf-8")) for path in (files(__package__) / "words").iterdir())
    return {key: pair for table in tables for key, pair in table.items()}


@dataclass(frozen=True)
class Phrases:
    language: Language

    def __call__(self, key: str, /, **values: object) -> str:
        return load_phrases()[key][self.language == "zh"].format(**values)

    def translate(self, message: str) -> str:
        """Return an error's or a warning's English in this language."""
        return translate(message, self.language)

    def join(self, sentences: Iterable[str]) -> str:
        return self("space").join(sentences)

    def enumerate(self, names: Iterable[str], most: int | None = None) -> str:
        """List some names, and count those beyond `most`."""
        listed = list(names)
        text = self("comma").join(listed[:most])
        return self("and_more", names=text, count=len(listed) - most) if most and len(listed) > most else text
