"""From texts to tones, with whichever scorer is named. A text that the scorer cannot read gets no tone."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from closecall.core.errors import DataError
from closecall.data.grid import factorize_texts, to_mask
from closecall.features.sentiment.scorer import CLASSES, SHIPPED, Scorer, load_scorer

SCORED, WORDLESS, CHINESE, OTHER = "model-labelled", "no words", "Chinese", "other script"
_SCRIPTS = {"Japanese": r"\p{Hiragana}|\p{Katakana}", "Korean": r"\p{Hangul}", "Latin script": r"\p{Latin}"}
# A Chinese character says about as much as this many letters.
_LETTERS = 6


@dataclass(frozen=True)
class Tones:
    tone: np.ndarray
    # SCORED, WORDLESS, or the language that was not read.
    status: pd.Categorical


def name_languages(texts: pa.Array) -> np.ndarray:
    """Go by the script. A ticker or a kana in a Chinese post does not make it foreign."""

    def count(pattern: str) -> np.ndarray:
        return np.asarray(pc.count_substring_regex(texts, pattern))

    names, han = np.full(len(texts), CHINESE, object), to_mask(pc.match_substring_regex(texts, r"\p{Han}"))
    names[~han] = WORDLESS
    is_mixed = to_mask(pc.match_substring_regex(texts, r"[^\P{L}\p{Han}]"))
    texts = texts.filter(pa.array(is_mixed))
    chinese, (japanese, korean, latin) = count(r"\p{Han}"), map(count, _SCRIPTS.values())
    other = count(r"\p{L}") - chinese - latin
    tests = [japanese > chinese / 5, korean > chinese, latin > _LETTERS * chinese + other, other > _LETTERS * chinese]
    names[is_mixed] = np.select([*tests, chinese == 0], [*_SCRIPTS, OTHER, OTHER], CHINESE)
    return names


def find_scorer(model: str | None) -> Scorer | None:
    """Return None for a Hugging Face model."""
    if model is None or model.endswith(".safetensors") or Path(model).expanduser().is_file():
        return load_scorer(Path(model).expanduser() if model else SHIPPED)
    return None


def _reject_language(source: str, unread: pd.Categorical) -> DataError:
    return DataError(
        f"The scorer cannot read {len(unread):,} of the texts in {source} ({', '.join(unread.unique())}). "
        "Name a Hugging Face model that knows their language, with --model or --set factors.tone.scorer."
    )


def score_texts(texts: pa.Array, model: str | Scorer | None, source: str) -> Tones:
    """`model` is a scorer, its file, a Hugging Face name or folder, or None for the built-in one."""
    spellings, places = factorize_texts(texts)
    languages, tones = name_languages(spellings), np.full(len(spellings), np.nan)
    scorer = model if isinstance(model, Scorer) else find_scorer(model)
    readable = spellings.filter(pa.array(is_read := languages == CHINESE if scorer else languages != WORDLESS))
    if scorer:
        tones[is_read] = scorer.estimate_chances(readable) @ CLASSES
    else:
        from closecall.features.sentiment.classifier import classify

        tones[is_read] = classify(str(model), readable.to_pylist())
    status = pd.Categorical(np.where(np.isnan(tones), languages, SCORED))[places]
    if np.isnan(tones).all():
        raise _reject_language(source, status)
    return Tones(tones[places], status)


def score_posts(texts: pa.Array, model: str | None, source: str) -> np.ndarray:
    """As a factor, a file must be mostly readable, or its tone would speak for a few of its posts in silence."""
    found = score_texts(texts, model, source)
    unread = found.status[~found.status.isin([SCORED, WORDLESS])]
    if len(unread) > len(texts) / 5:
        raise _reject_language(source, unread)
    return found.tone
