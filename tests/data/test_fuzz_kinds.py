"""Damaged JSON, wide tables, holdings and posts are refused by name, or lose only what was damaged."""

import json
import re

import numpy as np
import pandas as pd
import pytest

import closecall
from closecall.core.errors import DataError
from closecall.data.holdings import read_holdings
from closecall.data.load import load_bars
from tests.data.helpers import walk, written
from tests.support.fuzzing import altered, fuzz, spliced

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
FRAME = walk(40).drop(columns="amount")
DAYS = {f"{day:%Y-%m-%d}": row for day, row in FRAME.astype(str).to_dict("index").items()}
DOCUMENTS = {
    **{
        orient: json.loads(FRAME.reset_index().to_json(orient=orient, date_format="iso"))
        for orient in ("columns", "index", "records", "split", "table")
    },
    "tushare": {
        "data": {"fields": ["trade_date", *FRAME], "items": [[day, *row.values()] for day, row in DAYS.items()]}
    },
    "vantage": {"Meta Data": {"2. Symbol": "EXMP"}, "Time Series (Daily)": DAYS},
}
TEXTS = {
    "wide.csv": pd.DataFrame({"600998.SH": FRAME["close"], "002999.SZ": FRAME["close"]}).to_csv(),
    "EURUSD1440.csv": FRAME.to_csv(header=False, date_format="%Y.%m.%d 00:00").replace(" ", ","),
    "roc.csv": FRAME.set_axis([f"{day.year - 1911}/{day:%m/%d}" for day in FRAME.index]).rename_axis("日期").to_csv(),
    "prices.json": json.dumps(DOCUMENTS["records"]),
}


def check_prices(path):
    try:
        stocks = load_bars(path)
    except DataError as error:
        assert path.name in str(error)
        raise
    for frame in (bars.frame for bars in stocks):
        assert frame.index.is_unique and frame.index.is_monotonic_increasing
        assert (frame["close"] != FRAME["close"].reindex(frame.index)).sum() <= 1


@pytest.mark.parametrize("name", DOCUMENTS)
def test_fuzz_a_value_of_json(name, tmp_path):
    assert fuzz(
        name, 25, lambda rng: check_prices(written(tmp_path, json.dumps(altered(rng, DOCUMENTS[name])), "p.json"))
    )


@pytest.mark.parametrize("name", TEXTS)
def test_fuzz_the_text_of_other_shapes(name, tmp_path):
    content = TEXTS[name].encode()
    assert fuzz(name, 40, lambda rng: check_prices(written(tmp_path, spliced(rng, content, 99), name)))


def damage_a_row(rng, lines):
    content = "\n".join(lines).encode()
    row = rng.randrange(len(lines) - 1)
    return row, spliced(rng, content, *[line.span() for line in re.finditer(rb"[^\n]+", content)][row + 1])


def test_fuzz_a_holding_changes_no_other(tmp_path):
    held = [(f"60000{place}", 100.0 * place, 10.5 + place) for place in range(1, 6)]
    lines = [
        "证券代码,证券名称,持仓数量,成本价",
        *(f"{code},甲乙股份,{shares:.0f},{cost}" for code, shares, cost in held),
    ]

    def attempt(rng):
        row, content = damage_a_row(rng, lines)
        found = {(each.code, each.shares, each.cost) for each in read_holdings(str(written(tmp_path, content)))}
        assert found >= {*held[:row], *held[row + 1 :]}

    assert fuzz("holdings", 60, attempt)


def test_fuzz_a_post_changes_no_others_tone(tmp_path):
    titles = ["明天涨停，满仓干", "又跌停了，割肉", "业绩大增，看好后市", "垃圾股，快跑", "利好不断，继续持有"]
    lines = ["发帖时间,标题,阅读", *(f"2024-03-0{day} 10:00,{title},{day}" for day, title in enumerate(titles, 4))]

    def read_tones(content):
        rows = closecall.sentiment(written(tmp_path, content)).rows
        return dict(zip(rows["标题"], rows["tone"], strict=True))

    expected = read_tones("\n".join(lines))

    def attempt(rng):
        row, content = damage_a_row(rng, lines)
        found, others = read_tones(content), titles[:row] + titles[row + 1 :]
        np.testing.assert_allclose([found[title] for title in others], [expected[title] for title in others])

    assert fuzz("posts", 30, attempt)
