"""What the headers of a factor table mean."""

import re
import unicodedata
from functools import lru_cache

from closecall.data.parsing.columns import CLOSES, parse_header

_ON = "(date|dt|time|datetime|timestamp|at|on|day)?(utc|gmt)?"
# In lower case, without spaces or punctuation. The first that fits wins.
_ROLES = {
    "published": "(f|actual|first|info)?(anno?|announced?|announcement|pub|publ|publish|published|publication|"
    f"released?|notice|declare|disclosure|filing|filed|accepted|available|known){_ON}|.+pubdate|"
    "realtimestart|vintagedate|.*(公告|[发發][布佈表]|公[布佈]|披露)(日期?|[时時][间間])",
    "period": "enddate|(report|reporting|reference|fiscal|time)?period(end|ending|enddate)?|reportdate|.*statdate|"
    "fiscaldateending|accper|yearmonth|yyyymm|"
    "报告期|报告日期?|報告期|截止日期?|统计(时间|月份|日期)|年月|期间",
    "month": "(stat)?month|月份?|月度",
    "quarter": "(fiscal)?quarter|季度?",
    "year": "(fiscal|stat)?year|年份?|年度",
    "date": f"(observation|asof|created?|posted){_ON}|(obs|post)(date|time)|ds|dt|week|"
    "(date|time|datetime|timestamp)(utc|gmt)|指标名称|[发發]帖[时時][间間]",
    "text": "(post|news)?(title|headline|text|content|body|comment|message)|"
    "(新闻|帖子|评论)?(标题|標題|内容|正文)|评论",
    "revision": "updateflag",
    "statement": "reporttype",
    "label": "comptype|endtype|orgcode|(post|user|news|article)id",
    # Another date, if its cells are dates. It may be the publication's, under a name that is not known here.
    "moment": ".+(date|time|日期|时间)|(updated|revised|restated)(on|at)?|(更新|修订|更正)日",
    "counter": "|id|no|index|level0|unnamed\\d+|序号",
}
REVISED = re.compile(r"(?i)(updated?|revis(ed|ion)|restate(d|ment)?).?(date|on)|(更新|修订|更正)日期?")
DATES = ("published", "period", "month", "quarter", "year", "date", "time")
SCORE = re.compile(r"score|sentiment|tone|polarity|compound|情感|情绪|情緒|得分|评分|分数", re.IGNORECASE)
VIEWS, REPLIES = "阅读|閱讀|点击|浏览|view|read|click", "评论|評論|回复|回帖|跟帖|repl|comment"
ATTENTION = re.compile(
    f"{VIEWS}|{REPLIES}|点赞|转发|收藏|粉丝|热度|like|forward|repost|retweet|follower", re.IGNORECASE
)
# A header that says nothing of what is measured. The file's name stands in for it.
NAMELESS = re.compile(r"(?i)|\d|values?|obs_value|index|data|close|price|last|actual|今值|现值|数值|值|unnamed: \d+")


@lru_cache(maxsize=4096)
def find_role(header: str) -> str | None:
    """Return None for a column that may hold a factor."""
    if (role := parse_header(header).role) in ("date", "time", "symbol", "name"):
        return role
    name = re.sub(r"[(\[].*?[)\]]|[\W_]+", "", unicodedata.normalize("NFKC", header[:200]).lower())
    return next((role for role, pattern in _ROLES.items() if re.fullmatch(pattern, name)), None)


def holds_prices(headers: list[str]) -> bool:
    """Return whether these are an instrument's bars. A close among other figures is only one more series."""
    meanings = [parse_header(header) for header in headers]
    roles = {each.role for each in meanings}
    closes = [each.name for each in meanings if each.role in CLOSES]
    if not closes or "published" in map(find_role, headers):
        return False
    return {"high", "low"} <= roles or (None not in roles and any(re.search("clos|收", name) for name in closes))
