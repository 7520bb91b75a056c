import numpy as np

from closecall.commands.sentiment.result import TRAILING_DAYS, SentimentResult
from closecall.core.text import make_printable
from closecall.report.blocks import Block, Chart, Paragraph, Table, format_moment, format_stock
from closecall.report.charts.traces import BLUE, GREY, INK, draw_level, draw_line, format_dates, make_axis, round_values
from closecall.report.phrases import Phrases


def _state(result: SentimentResult, say: Phrases) -> list[Block]:
    sentences = [say("sentiment_shares", **result.shares), say("sentiment_model_labelled")]
    if len(dates := result.daily["date"]):
        first, last, reposts = format_moment(dates.min()), format_moment(dates.max()), result.rows["is_repost"].sum()
        sentences.append(say("sentiment_days", count=dates.nunique(), first=first, last=last, reposts=reposts))
    if result.agreement:
        sentences.append(say("sentiment_agreement", **vars(result.agreement)))
    if result.spec.save:
        sentences.append(say("sentiment_saved", path=result.spec.save))
    kinds = (f"{say(f'sentiment_{status}')} {count:,}" for status, count in result.unscored.items())
    unscored = [Paragraph(say("sentiment_unscored", kinds=say.enumerate(kinds)), "warning")]
    return [Paragraph(say.join(sentences)), *(unscored if len(result.unscored) else [])]


def summarize(result: SentimentResult, say: Phrases) -> list[Block]:
    return [Paragraph(say("sentiment_title", count=len(result.rows)), "title"), *_state(result, say)]


def _chart_spread(result: SentimentResult, say: Phrases) -> Chart:
    counts, edges = np.histogram(result.rows["tone"].dropna(), 20, (-1, 1))
    bars = {"type": "bar", "x": round_values(edges[:-1] + 0.05, 2), "y": counts.tolist(), "marker": {"color": BLUE}}
    layout = {"xaxis": make_axis(say("sentiment_tone")), "yaxis": make_axis(say("sentiment_count"))}
    return Chart(say("sentiment_spread"), [{"data": [bars], "layout": layout}], 220, "spread")


def draw(result: SentimentResult, say: Phrases) -> Chart:
    if result.daily.empty:
        return _chart_spread(result, say)
    week, name = result.trailing, say("sentiment_tone")
    traces = [draw_line(name, format_dates(week.index), round_values(week["tone"], 3), BLUE)]
    layout = {"yaxis": make_axis(name), "shapes": [draw_level(0)]}
    for bars in result.stocks:
        closes = (bars.frame["close"] * bars.frame["factor"] / bars.frame["factor"].iloc[-1])[
            week.index[0] : week.index[-1]
        ]
        traces.append(
            draw_line(format_stock(bars), format_dates(closes.index), round_values(closes), INK) | {"yaxis": "y2"}
        )
        layout["yaxis2"] = make_axis(say("axis_price"), overlaying="y", side="right", showgrid=False, automargin=True)
    return Chart(say("sentiment_chart", days=TRAILING_DAYS), [{"data": traces, "layout": layout}], 320, "tone")


def compose(result: SentimentResult, say: Phrases) -> list[list[Block]]:
    charts: list[Block] = [_chart_spread(result, say)]
    if len(result.daily):
        week, name = result.trailing, say("sentiment_count")
        line = draw_line(name, format_dates(week.index), round_values(week["count"], 3), GREY)
        figure = {"data": [line], "layout": {"yaxis": make_axis(name, rangemode="tozero")}}
        charts = [draw(result, say), Chart(say("sentiment_activity"), [figure], 180, "count"), *charts]
    rows = [[make_printable(text[:100]), f"{tone:+.2f}"] for text, tone in result.extremes.itertuples(index=False)]
    table = Table([say("sentiment_text"), say("sentiment_tone")], rows, {0})
    return [_state(result, say), charts, [Paragraph(say("sentiment_extremes"), "heading"), table]]
