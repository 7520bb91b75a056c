"""Texts as runs of one to three characters. Chinese has no spaces, and forum slang defeats a dictionary of words."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

LONGEST = 3
# Beyond this, a text's opening speaks for it.
_MOST_CHARACTERS = 300
_BITS, _BREAK = 21, ord("\n")


def list_ngrams(texts: pa.Array, variants: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each n-gram as a number, the text that it is from, and each text's weight for one n-gram.

    `variants` are pairs of a traditional character and its simplified form.
    """
    texts = pc.utf8_lower(pc.utf8_normalize(pc.utf8_slice_codeunits(texts, 0, _MOST_CHARACTERS), "NFKC"))
    texts = pc.replace_substring_regex(pc.replace_substring_regex(texts, r"\s+", " "), r"\d[\d.,]*", "0")
    joined = "\n" + "\n".join(texts.to_pylist()) + "\n"
    simplified = np.arange(0x110000)
    simplified[variants[:, 0]] = variants[:, 1]
    codes = simplified[np.frombuffer(joined.encode("utf-32-le"), np.uint32)]
    # A run may begin or end with a break, which marks how a text opens and closes, but never crosses one.
    is_break = codes == _BREAK
    text, key, is_whole = np.cumsum(is_break) - 1, codes, np.ones(len(codes), bool)
    keys, rows = [codes[~is_break]], [text[~is_break]]
    for extra in range(1, LONGEST):
        key = key[:-1] << _BITS | codes[extra:]
        is_whole = is_whole[:-1] & (~is_break[extra - 1 : -1] if extra > 1 else True)
        keys.append(key[is_whole])
        rows.append(text[:-extra][is_whole])
    every = np.concatenate(rows)
    return np.concatenate(keys), every, np.bincount(every, minlength=len(texts)).clip(1) ** -0.5
