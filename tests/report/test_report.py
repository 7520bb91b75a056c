import json
import re
import string
from pathlib import Path

import numpy as np
import pandas as pd

from closecall.report.phrases import load_phrases
from tests.support.samples import bars


def figures(page):
    return [json.loads(text) for text in re.findall(r'<script type="application/json">(.*?)</script>', page, re.S)]


def test_the_page_is_whole_in_itself_and_shows_candles_and_the_fan(cli):
    bars().to_csv("600519.SH.csv")
    cli("forecast", "600519.SH.csv", "--model", "ridge", "--horizon", 3)
    page = Path("closecall-out/report.html").read_text("utf-8")
    markup = re.sub(r"(<script[^>]*>).*?</script>", r"\1", page, flags=re.S)
    assert not re.search(r"src=|https?:", markup)
    assert "plotly.js" in page

    candles, *fan, tips = figures(page)[0]["figures"][0]["data"]
    assert (candles["type"], candles["increasing"]["fillcolor"]) == ("candlestick", "#d64545")
    table = pd.read_csv("closecall-out/forecast.csv")[:3]
    np.testing.assert_allclose(
        [line["y"][1:] for line in fan], table[["q025", "q975", "q10", "q90", "forecast"]].T, 1e-5
    )
    assert len(tips["text"]) == 3 and {line["hoverinfo"] for line in fan} == {"skip"}


def test_names_from_a_file_stay_text(cli):
    name = "[red]</script><img src=x onerror=alert(1)>"
    bars().assign(symbol="=1+1", name=name, **{"@own": 1.0}).to_csv("p.csv")
    assert name in cli("forecast", "p.csv", "--model", "drift").out
    assert "<img src=x" not in Path("closecall-out/report.html").read_text("utf-8")
    cli("inspect", "p.csv")
    for file in ("forecast", "journal", "metrics", "predictions", "bars"):
        assert set(pd.read_csv(f"closecall-out/{file}.csv")["symbol"]) == {"'=1+1"}
    assert "'@own" in pd.read_csv("closecall-out/bars.csv")


def test_both_languages_fill_in_the_same_values():
    for key, pair in load_phrases().items():
        english, chinese = ({field for _, field, _, _ in string.Formatter().parse(text) if field} for text in pair)
        assert english == chinese, key
