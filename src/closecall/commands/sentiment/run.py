"""Give each post its tone, and each day its posts' mean."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from closecall.commands.common.function import command
from closecall.commands.common.output import check_output
from closecall.commands.sentiment.posts import Posts, read_posts
from closecall.commands.sentiment.result import Agreement, SentimentResult
from closecall.commands.sentiment.spec import SentimentSpec
from closecall.core.errors import DataError, ModelFileError, OutputError, SettingError
from closecall.core.files import check_writable
from closecall.data.factors.posts import TONE, mark_reposts
from closecall.data.load import load_bars
from closecall.evaluation.labels import compute_balanced_accuracy
from closecall.features.sentiment.scorer import Scorer, load_scorer, save_scorer
from closecall.features.sentiment.tones import CHINESE, find_scorer, name_languages, score_texts

_FEWEST_LABELS = 10


@command(SentimentSpec)
def sentiment(spec: SentimentSpec) -> SentimentResult:
    """Returns:
        A SentimentResult, whose `rows` are the table's own with their `tone`.

    Example:
        >>> import closecall
        >>> (closecall.sentiment(["明天涨停，满仓干", "业绩预亏，快跑"]).rows["tone"] > 0).tolist()
        [True, False]
    """
    check_output(spec, spec.out)
    posts, stocks = read_posts(spec.posts, spec.text), [] if spec.prices is None else load_bars(spec.prices)
    if len(stocks) > 1:
        raise SettingError(f"--prices takes one stock, not {len(stocks)}. Give one stock's file.")
    tones = score_texts(posts.texts, spec.model, posts.grid.source)
    # Before any training, so that the labels are new to the scorer.
    agreement = _measure_agreement(posts.labels, tones.tone)
    if spec.save:
        tones = score_texts(posts.texts, _retrain(posts, spec.model, Path(spec.save)), posts.grid.source)
    is_repost = mark_reposts(posts.texts, posts.moments, posts.symbols.codes)
    added = {TONE: tones.tone, "tone_status": tones.status, "is_repost": is_repost}
    headers = [f"given_{header}" if header in added else header for header in posts.grid.headers]
    rows = pd.DataFrame({at: cells.to_pandas() for at, cells in enumerate(posts.grid.columns)}).set_axis(
        headers, axis=1
    )
    daily = _tabulate_days(posts, np.where(is_repost, np.nan, tones.tone))
    return SentimentResult(spec, rows.assign(**added), daily, agreement, stocks, posts.texts.to_pandas())


def _measure_agreement(labels: np.ndarray, tones: np.ndarray) -> Agreement | None:
    is_signed = (abs(labels) == 1) & np.isfinite(tones)
    if len(np.unique(labels[is_signed])) < 2:
        return None
    return Agreement(int(is_signed.sum()), compute_balanced_accuracy(labels[is_signed], np.sign(tones[is_signed])))


def _retrain(posts: Posts, model: str | None, path: Path) -> Scorer:
    from closecall.features.sentiment.training import train_scorer

    if (start := find_scorer(model)) is None:
        raise SettingError("--save trains only closecall's own scorer. Drop --model or --save.")
    is_used = np.isfinite(posts.labels) & (name_languages(posts.texts) == CHINESE)
    if min((posts.labels[is_used] == label).sum() for label in (-1, 1)) < _FEWEST_LABELS:
        raise DataError(
            f"Training needs {_FEWEST_LABELS} positive and {_FEWEST_LABELS} negative rows of Chinese. "
            "Add a column named label, with 1, 0 and -1, or 积极, 中性 and 消极."
        )
    check_writable(path.parent)
    try:
        if path.exists():
            load_scorer(path)
    except ModelFileError as error:
        raise OutputError(f"{path} exists and is not a saved model. Choose another name for --save.") from error
    save_scorer(train_scorer(start, posts.texts.filter(pa.array(is_used)), posts.labels[is_used]), path)
    return load_scorer(path)


def _tabulate_days(posts: Posts, tones: np.ndarray) -> pd.DataFrame:
    days = posts.moments.astype("datetime64[D]").astype("datetime64[s]")
    table = pd.DataFrame({"symbol": posts.symbols, "date": days, TONE: tones, **posts.attention}).dropna(subset=TONE)
    groups = table.groupby(["symbol", "date"], observed=True)
    daily = groups[TONE].agg(tone="mean", count="size", disagreement="std").join(groups[[*posts.attention]].sum())
    return daily.reset_index().astype({"symbol": str}).sort_values(["symbol", "date"], ignore_index=True)
