"""Words that stand for a tone."""

import numpy as np
import pyarrow as pa

from closecall.data.grid import factorize_texts

_WORDS = {
    1.0: "积极 積極 正面 正向 利好 利多 看多 看涨 看漲 乐观 樂觀 偏多 正 多 positive pos bullish bull good",
    0.0: "中性 中立 平 看平 震荡 neutral neu",
    -1.0: "消极 消極 负面 負面 负向 負向 利空 看空 看跌 悲观 悲觀 偏空 负 空 negative neg bearish bear bad",
}
_TONES = {word: tone for tone, words in _WORDS.items() for word in words.split()}


def parse_label(text: str) -> float | None:
    word = text.strip().lower().replace("−", "-").removeprefix("'").removesuffix(".0")
    for strength in ("very ", "强烈", "重大", "非常"):
        word = word.removeprefix(strength)
    return float(word) if word in ("-1", "0", "1", "+1") else _TONES.get(word)


def parse_labels(cells: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Return each cell's tone, and the cells that hold something else."""
    spellings, places = factorize_texts(cells)
    words = spellings.to_pylist()
    tones = np.array([*map(parse_label, words)], float)
    return tones[places], (np.isnan(tones) & np.array([bool(word.strip()) for word in words], bool))[places]
