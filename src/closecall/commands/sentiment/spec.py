from dataclasses import MISSING, dataclass
from typing import Any

from closecall.commands.common import forms
from closecall.commands.common.options import CALL, option
from closecall.commands.common.spec import REPORT, Spec

ROWS, DAILY = "sentiment.csv", "sentiment_daily.csv"


@dataclass(frozen=True, kw_only=True, eq=False)
class SentimentSpec(Spec):
    """Score the tone of Chinese forum posts and headlines, from -1 to 1."""

    FILES = (REPORT, ROWS, DAILY)

    posts: Any = option(
        "A table with a column of titles or text, and perhaps their times. Python also takes a DataFrame or a list.",
        MISSING,
        forms.TABLE,
        fronts=CALL,
        positional=CALL,
    )
    text: str | None = option("The header of the column to score, if closecall does not find it.", fronts=CALL)
    prices: Any = option("A stock's price file, to draw beside the tone.", form=forms.PRICES, fronts=CALL)
    model: str | None = option(
        "A scorer that --save wrote, or a Hugging Face text classifier's name or folder. "
        "The default is the built-in one.",
        fronts=CALL,
    )
    save: str | None = option(
        "Train the scorer further on the table's labelled rows, and keep it in this file.", form=forms.PATH, fronts=CALL
    )
