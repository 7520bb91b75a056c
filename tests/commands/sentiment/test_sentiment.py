from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import closecall
from closecall.features.sentiment.scorer import SHIPPED
from tests.support.hub import need_model
from tests.support.samples import bars, real

GOOD = ["明天肯定涨停，满仓干", "主力进场了，要起飞", "某某股份：上半年净利润同比增长120%", "某某科技：中标12亿元项目"]
BAD = ["垃圾股，天天跌，割肉走了", "快跑吧，要崩盘了", "某某股份：因涉嫌信披违规被立案调查", "某某科技：股东拟清仓减持"]
ENGLISH = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"


def tones(texts, **options):
    return closecall.sentiment(texts, **options).rows["tone"].to_numpy()


def factor(posts, frame=None, **options):
    (stock,) = closecall.inspect(
        bars() if frame is None else frame, symbol="600519.SH", factors=posts, **options
    ).stocks
    return stock.frame.filter(like="factor:").rename(columns=lambda name: name.removeprefix("factor:"))


def post_daily(**columns):
    """Two posts a day before the close, one of them with the day's number so that it is no repost."""
    days = bars().index[-60:]
    times = [
        day + pd.Timedelta(hours=10, minutes=7 * place % 53 + (60 + place) * extra)
        for place, day in enumerate(days)
        for extra in (0, 1)
    ]
    texts = [f"{(GOOD if place // 2 % 2 else BAD)[place % 2]}{place}" for place in range(len(times))]
    return pd.DataFrame({"标题": texts, "时间": times, **columns})


def test_posts_and_headlines_get_their_sign_from_a_small_file():
    found = tones([*GOOD, *BAD])
    assert (found[:4] > 0.3).all() and (found[4:] < -0.3).all() and SHIPPED.stat().st_size < 5_000_000


def test_a_tone_depends_on_no_other_row_nor_on_the_form_of_its_characters():
    assert tones([BAD[0], "垃圾股,天天跌,割肉走了", *GOOD])[:2] == pytest.approx([tones(BAD[:1])[0]] * 2)
    assert tones(["業績預虧，趕緊賣出"]) == pytest.approx(tones(["业绩预亏，赶紧卖出"]))


def test_other_languages_are_named_and_get_no_tone(cli):
    texts = [
        "A股ETF要涨了",
        "Great earnings, buy now",
        "株価が急落しています",
        "주가 폭락",
        "Акции растут",
        "600362",
        None,
    ]
    rows = closecall.sentiment(texts).rows
    assert rows["tone_status"].tolist() == [
        "model-labelled",
        "Latin script",
        "Japanese",
        "Korean",
        "other script",
        *["no words"] * 2,
    ]
    assert rows["tone"].count() == 1
    Path("en.csv").write_text("text\nGreat earnings, buy now\n")
    assert cli("sentiment", "en.csv").refused("Latin script", "--model")


@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
def test_every_row_comes_back_in_order_and_its_text_stays_text(cli, encoding):
    texts = [
        '=HYPERLINK("x")要涨停',
        "<script>alert(1)</script>垃圾股",
        '两行\n"快跑",吧',
        "",
        GOOD[0],
        f"转发：{GOOD[0]}",
    ]
    times = ["2024-12-02 09:00"] * 3 + ["2024-12-03 10:00", "2024-12-03 11:00", "2024-12-04 12:00"]
    table = pd.DataFrame(
        {"标题": texts, "发帖时间": times, "代码": "000858", "阅读": [9, 8, 7, 6, 5, 4], "tone": "mine"}
    )
    table.to_csv("posts.csv", index=False, encoding=encoding)
    assert cli("sentiment", "posts.csv").status == 0
    rows = pd.read_csv(
        "closecall-out/sentiment.csv", dtype={"代码": str}, keep_default_na=False, na_values={"tone": ""}
    )
    assert rows["标题"].tolist() == [f"'{texts[0]}", *texts[1:]] and set(rows["代码"]) == {"000858"}
    assert rows["is_repost"].tolist() == [False] * 5 + [True] and set(rows["given_tone"]) == {"mine"}
    daily = pd.read_csv("closecall-out/sentiment_daily.csv")
    assert daily[["count", "views"]].to_numpy().tolist() == [[3, 24], [1, 5]]
    assert daily.loc[0, ["tone", "disagreement"]].tolist() == pytest.approx(
        rows["tone"][:3].agg(["mean", "std"]).tolist()
    )
    page = Path("closecall-out/report.html").read_text("utf-8")
    assert "&lt;script&gt;alert(1)" in page and "<script>alert(1)" not in page


def test_one_column_needs_no_quotes_and_another_header_can_be_named(cli):
    Path("one.txt").write_text("text\n" + "\n".join(text.replace("，", ",") for text in GOOD), "utf-8")
    assert tones("one.txt") == pytest.approx(tones(GOOD))
    pd.DataFrame({"说的话": GOOD, "作者": "某人"}).to_csv("other.csv", index=False)
    assert cli("sentiment", "other.csv").refused("--text")
    assert tones("other.csv", text="说的话") == pytest.approx(tones(GOOD))


def test_your_labels_teach_it_new_slang_and_it_keeps_the_rest(tmp_path):
    fillers = ["今天", "明天", "这股", "感觉", "应该", "看来", "估计", "已经", "继续", "开始", "还是", "又要"]
    rows = [(filler + word, label) for filler in fillers for word, label in (("鲲鲲", "利好"), ("咕咕", "利空"))]
    path = tmp_path / "mine.safetensors"
    result = closecall.sentiment(pd.DataFrame(rows, columns=["text", "label"]), save=path)
    assert result.agreement.balanced_accuracy < 0.8
    assert (
        np.sign(tones(["下周鲲鲲", "下周咕咕", *GOOD, *BAD], model=str(path))).tolist() == [1, -1] + [1] * 4 + [-1] * 4
    )
    with pytest.raises(closecall.CloseCallError, match="Training needs"):
        closecall.sentiment(GOOD, save=path)
    path.write_bytes(path.read_bytes()[:999])
    with pytest.raises(closecall.CloseCallError, match="damaged"):
        closecall.sentiment(GOOD, model=str(path))


@pytest.mark.xdist_group("chronos")
def test_a_hugging_face_classifier_reads_its_own_language():
    texts = ["A wonderful quarter, profits soared", "Terrible results and a dreadful outlook", BAD[0]]
    rows = closecall.sentiment(texts, model=need_model(ENGLISH, "transformers")).rows
    assert rows["tone"][0] > 0.9 > -0.9 > rows["tone"][1] and rows["tone_status"][2] == "Chinese"


def test_a_factor_of_raw_text_is_scored_and_its_views_are_never_its_tone():
    posts = post_daily(阅读数量=np.arange(120) * 50, 评论数量=3)
    found = factor(posts)
    assert list(found) == ["tone.tone", "tone.count"]
    assert found["tone.tone"][-60:].tolist() == pytest.approx(
        tones(posts["标题"]).reshape(-1, 2).mean(axis=1), abs=1e-6
    )
    with pytest.raises(closecall.CloseCallError, match="no text and no score"):
        factor(posts.drop(columns="标题"))


@pytest.mark.parametrize("labels", [["积极", "消极"], ["利好", "看空"], [1, -1]])
def test_labels_count_as_scores(labels):
    found = factor(post_daily(label=np.tile(np.repeat(labels, 2), 30), 阅读=7))
    assert found["tone.tone"][-60:].tolist() == [1, -1] * 30


@pytest.mark.parametrize(("clock", "first"), [("14:59", 0), ("15:01", 1)])
def test_a_post_reaches_no_close_before_it(clock, first):
    posts, day = post_daily(), bars().index[-10]
    late = pd.DataFrame({"标题": ["巨亏，退市，快跑"], "时间": [pd.Timestamp(f"{day:%Y-%m-%d} {clock}")]})
    before, after = factor(posts), factor(pd.concat([posts, late], ignore_index=True))
    assert (before.fillna(9) != after.fillna(9)).any(axis=1).idxmax() == bars().index[-10 + first]


def test_a_repost_counts_once():
    posts = post_daily()
    again = posts.assign(标题="【转】" + posts["标题"] + "！", 时间=posts["时间"] + pd.Timedelta(hours=20))
    pd.testing.assert_frame_equal(factor(pd.concat([posts, again], ignore_index=True)), factor(posts))


def test_a_series_with_remarks_stays_a_series():
    table = pd.DataFrame({"date": bars().index, "rate": np.linspace(2, 5, 400), "comment": "按计划公布"})
    assert list(factor(table)) == ["rate.level", "rate.change"]


def test_a_comparison_is_made_over_the_dates_that_real_posts_cover():
    posts = real("text/guba_600362_unlabelled.csv")
    result = closecall.compare(real("panel/600362.SH.csv.gz"), "ridge", factors=posts)
    assert result.factor_effects["verdict"].tolist() == ["no evidence"]
    assert f"{result.metrics['last_target'].max():%Y-%m}" == "2016-10" and "The posts end on" in result.summary()
