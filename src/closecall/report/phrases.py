"""Everything that a result says in words, in English or in Chinese. The words themselves are in words/."""

import tomllib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from closecall.jobs.spec import Language


@cache
def all_phrases() -> dict[str, list[str]]:
    tables = (tomllib.loads(path.read_text("utf-8")) for path in (files(__package__) / "words").iterdir())
    return {key: pair for table in tables for key, pair in table.items()}


@dataclass(frozen=True)
class Phrases:
    language: Language

    def __call__(self, key: str, /, **values: object) -> str:
        return all_phrases()[key][self.language == "zh"].format(**values)
