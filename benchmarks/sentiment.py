"""The built-in scorer: its accuracy on held-out rows of ../shared/data/text, its speed, and its training.

python -m benchmarks.sentiment accuracy [--choosing]   with --choosing, on a part of the training rows
python -m benchmarks.sentiment speed --snownlp PYTHON  beside an environment that has SnowNLP
python -m benchmarks.sentiment write                   trains on every labelled row, and replaces the shipped file

Training needs `pip install opencc-python-reimplemented`, for its table of traditional characters.
"""

import argparse
import tempfile
import tomllib
from pathlib import Path
from zlib import crc32

import numpy as np
import pandas as pd
import pyarrow as pa

from benchmarks.market_data import SHARED
from benchmarks.running import CLOSECALL, measure, print_table
from closecall.evaluation.labels import compute_balanced_accuracy
from closecall.features.sentiment.scorer import CLASSES, SHIPPED, save_scorer
from closecall.features.sentiment.training import make_blank, train_scorer

SNOWNLP = (
    "import sys, csv, snownlp; [snownlp.SnowNLP(row[0]).sentiments for row in csv.reader(open(sys.argv[1])) if row[0]]"
)


def read_rows(shared):
    """A post's part goes by its characters, so that repeats share one, and a headline's by its date."""
    folder = shared / "data" / "text"
    posts = pd.concat([pd.read_csv(folder / f"{name}_posts.csv").assign(source=name) for name in ("finfe", "guba")])
    news = pd.read_csv(folder / "news_headlines.csv").rename(columns={"标题": "text"}).assign(source="headlines")
    dates = pd.to_datetime(news["日期"], format="%Y年%m月%d日")
    rows = pd.concat([posts, news.assign(part=np.select([dates >= "2018-04", dates >= "2018"], [0, 1], 2))])
    rows = rows.dropna(subset="text").assign(plain=lambda table: table["text"].str.replace(r"[^一-鿿]", "", regex=True))
    rows["part"] = rows["part"].fillna(rows["plain"].map(lambda text: crc32(text.encode()) % 5))
    # The earliest of each is kept, so no later headline repeats one that was learnt.
    return rows.sort_values("part", ascending=False, kind="stable").drop_duplicates("plain")


def embed_words(rows):
    """Put each listed word inside a few neutral posts, so that rare words are known too."""
    words, rng = (
        tomllib.loads(Path(__file__).with_name("sentiment_words.toml").read_text("utf-8")),
        np.random.default_rng(0),
    )
    pairs = [(word, label) for label, kind in ((1, "positive"), (-1, "negative")) for word in words[kind].split()] * 4
    around = zip(
        pairs, rng.choice(rows["text"][rows["label"] == 0], len(pairs)), rng.integers(6, size=len(pairs)), strict=True
    )
    made = [(post[:place] + word + post[place : place + 5], label) for (word, label), post, place in around]
    return pd.DataFrame(made, columns=["text", "label"])


def train(rows):
    from opencc import OpenCC

    convert, rows = OpenCC("t2s").convert, pd.concat([rows, embed_words(rows)])
    pairs = ((code, convert(chr(code))) for code in range(0x4E00, 0xA000))
    variants = np.array([(code, ord(plain)) for code, plain in pairs if plain != chr(code)], np.int32)
    texts, groups = pa.array(rows["text"].tolist()), (rows["source"] == "headlines").to_numpy()
    return train_scorer(make_blank(variants), texts, rows["label"].to_numpy(), groups)


def accuracy(args):
    rows, tested = read_rows(args.shared), int(args.choosing)
    scorer, held, lines = train(rows[rows["part"] > tested]), rows[rows["part"] == tested], []
    for name, own in held.groupby("source"):
        chances, labels = scorer.estimate_chances(pa.array(own["text"].tolist())), own["label"].to_numpy()
        two = compute_balanced_accuracy(labels[labels != 0], np.sign(chances @ CLASSES)[labels != 0])
        three = compute_balanced_accuracy(labels, np.array(CLASSES)[chances.argmax(axis=1)])
        lines.append([name, len(own), f"{two:.1%}", f"{three:.1%}" if 0 in labels else ""])
    print_table(["Held out", "Rows", "Positive against negative", "Three classes"], lines)


def speed(args):
    posts = pd.read_csv(args.shared / "data" / "text" / "guba_600362_unlabelled.csv").dropna()
    with tempfile.TemporaryDirectory() as scratch:
        file, lines = Path(scratch, "posts.csv"), []
        for copies in (1, 86):
            # Each copy gets a character of its own, so that no text is scored only once for all.
            tables = (posts.assign(标题=posts["标题"] + chr(0x4E00 + copy)) for copy in range(copies))
            pd.concat(tables).to_csv(file, index=False)
            costs = {"closecall": measure(*CLOSECALL, "sentiment", file, "--out", Path(scratch, "out"))}
            costs |= {"SnowNLP": measure(args.snownlp, "-c", SNOWNLP, file)} if copies == 1 else {}
            lines += [
                [name, copies * len(posts), f"{own.seconds:.1f}", f"{own.megabytes:,.0f}"]
                for name, own in costs.items()
            ]
    print_table(["Tool", "Titles", "Seconds", "Peak MB"], lines)


def write(args):
    save_scorer(train(read_rows(args.shared)), SHIPPED)


def main():
    parts = {part.__name__: part for part in (accuracy, speed, write)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--shared", type=Path, default=SHARED)
    parser.add_argument("--choosing", action="store_true")
    parser.add_argument("--snownlp")
    args = parser.parse_args()
    parts[args.part](args)


if __name__ == "__main__":
    main()
