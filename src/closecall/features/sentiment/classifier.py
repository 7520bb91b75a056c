"""A Hugging Face text classifier as the scorer."""

import re

import numpy as np

from closecall.core import progress
from closecall.core.errors import SettingError
from closecall.core.extras import import_extra
from closecall.core.hub import loading_from_hub
from closecall.data.factors.labels import parse_label

_BATCH, _MOST_TOKENS = 32, 256
# A tokenizer that lacks this share of a text's characters does not know its language.
_MOST_UNKNOWN = 0.3


def _read_class(name: str, model: str) -> float:
    if stars := re.fullmatch(r"([1-5]) stars?", name):
        return (int(stars[1]) - 3) / 2
    # Some add an explanation, as in "positive (stars 4 and 5)".
    if name.isdigit() or (tone := parse_label(name.partition("(")[0])) is None:
        raise SettingError(f"{model} has a class named {name!r}, which is no tone. Choose a model of sentiment.")
    return tone


def classify(name: str, texts: list[str]) -> np.ndarray:
    """Return each text's expected tone, or NaN if the model cannot read it."""
    torch, transformers = (import_extra(module, "transformers") for module in ("torch", "transformers"))
    with loading_from_hub(name, "transformers") as options:
        model = transformers.AutoModelForSequenceClassification.from_pretrained(name, **options).eval()
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    classes = np.array([_read_class(label, name) for _, label in sorted(model.config.id2label.items())])
    # Texts of like length waste the least on padding.
    tones, order = np.full(len(texts), np.nan), np.argsort([*map(len, texts)], kind="stable")
    with progress.track("texts", -(-len(texts) // _BATCH)) as advance, torch.inference_mode():
        for rows in (order[start : start + _BATCH] for start in range(0, len(texts), _BATCH)):
            batch = [texts[row] for row in rows]
            tokens = tokenizer(batch, padding=True, truncation=True, max_length=_MOST_TOKENS, return_tensors="pt")
            unknown = (tokens["input_ids"].numpy() == tokenizer.unk_token_id).sum(axis=1)
            is_read = unknown <= _MOST_UNKNOWN * (tokens["attention_mask"].numpy().sum(axis=1) - 2)
            tones[rows] = np.where(is_read, model(**tokens).logits.softmax(-1).numpy() @ classes, np.nan)
            advance()
    return tones
