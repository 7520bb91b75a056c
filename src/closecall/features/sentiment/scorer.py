"""The built-in scorer: a logistic regression on characters. It is stored as one safetensors file."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from closecall.core.errors import ModelFileError
from closecall.core.weights_file import read_weights, write_weights
from closecall.features.sentiment.ngrams import list_ngrams

SHIPPED = Path(__file__).with_name("chinese.safetensors")
CLASSES = (-1, 0, 1)
_KEY, _FORMAT, _CHUNK = "closecall-scorer", "1", 20_000


@dataclass(frozen=True)
class Scorer:
    keys: np.ndarray
    # (keys + 1, CLASSES). The last row is the intercept.
    weights: np.ndarray
    variants: np.ndarray

    @cached_property
    def _index(self) -> pd.Index:
        return pd.Index(self.keys)

    def _compute_logits(self, texts: pa.Array) -> np.ndarray:
        keys, rows, sizes = list_ngrams(texts, self.variants)
        places = self._index.get_indexer(keys)
        rows, weights = rows[places >= 0], self.weights[places[places >= 0]]
        sums = np.column_stack([np.bincount(rows, column, len(texts)) for column in weights.T])
        return np.asarray(sums * sizes[:, None] + self.weights[-1])

    def estimate_chances(self, texts: pa.Array) -> np.ndarray:
        """Return (texts, CLASSES)."""
        parts = [self._compute_logits(texts[start : start + _CHUNK]) for start in range(0, len(texts), _CHUNK)]
        logits = np.concatenate([np.zeros((0, len(CLASSES))), *parts])
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def save_scorer(scorer: Scorer, path: Path) -> None:
    arrays = {"keys": scorer.keys, "weights": scorer.weights.astype(np.float16), "variants": scorer.variants}
    write_weights(path, _KEY, _FORMAT, arrays)


def load_scorer(path: Path) -> Scorer:
    try:
        version, arrays = read_weights(path, _KEY)
        keys, weights = arrays["keys"], arrays["weights"].astype(np.float32)
        scorer = Scorer(keys, weights, arrays["variants"])
        if version != _FORMAT or weights.shape != (len(keys) + 1, len(CLASSES)):
            raise ValueError(version)
        scorer.estimate_chances(pa.array(["涨"]))
    except (OSError, LookupError, ValueError, pd.errors.InvalidIndexError) as error:
        raise ModelFileError(
            f"{path} is missing or damaged, or holds no scorer. Check the path, or save it again."
        ) from error
    return scorer
