"""The one table of column names, for every vendor."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

# Names are in lower case, without spaces, punctuation or units. Where a file has two for a role, the earlier wins.
_NAMES = {
    "date": "date tradedate tradingdate tradeday tradingday tradedt trddt dates day dtyyyymmdd "
    "日期 交易日期 交易日 datum fecha mdate dlycaldt caldt navdate date1 traddt 净值日期 年月日 日付 データ日付 取引日 "
    "基準日 날짜 일자 ngày ngay ngàygiaodịch unix",
    "time": "datetime timestamp time tradetime timekey datetimeutc 时间 時間 交易时间 交易時間 日期时间 日期時間 "
    "opentime 日時 시간",
    "symbol": "tscode symbol ticker windcode thscode orderbookid code stockcode seccode stkcd instrument indexcode "
    "codes sinfowindcode secucode securitycode indexcd "
    "股票代码 证券代码 代码 指数代码 基金代码 股票代碼 證券代碼 代碼 股票代號 證券代號 股份代號 代號 "
    "idxcd stockid coid tckrsymb コード 銘柄コード 종목코드 mãck mã permno",
    "name": "name stockname secname codename 名称 股票名称 证券名称 简称 股票简称 证券简称 指数名称 "
    "名稱 股票名稱 證券名稱 簡稱 基金名称 基金简称 lstknm idxnm comnam 最新股票名称 銘柄名 종목명",
    "open": "open openprice openingprice opening opnprc opnindex sdqopen o eröffnung "
    "开盘 开盘价 日开盘价 开 今开 开盘点位 開盤 開盤價 開市 開市價 開 oppr openprc opnpric 始値 시가 giámởcửa mởcửa mở",
    "high": "high highprice highestprice highest hiprc hiindex sdqhigh h 最高 最高价 日最高价 高 最高点位 最高價 hoch "
    "hipr askhi hghpric max 高値 고가 giácaonhất caonhất cao",
    "low": "low lowprice lowestprice lowest loprc loindex sdqlow l 最低 最低价 日最低价 低 最低点位 最低價 tief "
    "lopr bidlo lwpric min 安値 저가 giáthấpnhất thấpnhất thấp",
    "close": "close closeprice closingprice closing closelast clsprc clsindex sdqclose "
    "收盘 收盘价 日收盘价 收 收盘点位 收市价 收盤 收盤價 收市 收市價 "
    "clpr clspric closefixed prc 終値 종가 giáđóngcửa đóngcửa "
    "单位净值 净值 單位淨值 淨值 nav unitnav netassetvalue 基準価額 "
    "schluss schlusskurs lầncuối zuletzt ltp last lastprice pxlast 最新价 price c 价格 價格",
    "volume": "volume vol tradevolume turnovervol dnshrtrd sdqvolume v volumen "
    "成交量 交易量 总手 總手 成交股数 成交股數 成交数量 日个股交易股数 trdvol dlyvol tradequantity tradedquantity "
    "ttltrdqnty tottrdqty ttltradgvol noofshares sharestraded quantity qty volumefrom basevolume 出来高 売買高 거래량 "
    "khốilượng khốilượnggiaodịch klgd kl tickvol tickvolume",
    "amount": "amount money amt totalturnover turnovervalue dnvaltrd sdqamount "
    "成交额 成交金额 金额 总金额 成交額 成交金額 金額 日个股交易金额 trdsum tottrdval ttltrfval tradedvalue "
    "quotevolume quoteassetvolume volumeto 成交值 売買代金 거래대금 giátrịgiaodịch",
    "turnover": "turnoverrate turn turnover 换手率 换手 換手率 換手",
    "is_st": "isst 是否st",
    "previous_close": "preclose prevclose previousclose precloseprice prevcloseprice sdqpreclose lastclose "
    "前收盘 前收盘价 前收 昨收 昨收价 昨收盘 前收盤 前收盤價 前收市價 prevclpr prvsclsgpric 前日終値",
    "adjusted_close": "adjclose adjusted adjustedclose closeadj closehfq sdqadjclose adjprcwd "
    "复权收盘价 复权价 收盘价复权 收盘价后复权 考虑现金红利再投资的收盘价的可比价格 調整後收盤價 經調整收市價 "
    "adjnav adjclpr2 adjclpr1 复权单位净值 复权净值 調整後終値 수정종가 giáđiềuchỉnh",
    "factor": "adjfactor factor adjustfactor hfqfactor sdqadjfactor 复权因子 復權因子 cfacpr",
    "log_return": "logreturn",
    "trading": "tradestatus",
    # Known, and of no use: these follow from the prices, or describe the export.
    "unused": "change chg pctchg pctchange changepct changepercent percentchange changerate amplitude adjustflag "
    "dividends stocksplits capitalgains repaired dividend dividendamount splitcoefficient divcash splitfactor "
    "adjopen adjhigh adjlow adjvolume openint openinterest per period paused highlimit lowlimit limitup limitdown avg "
    "openqfq highqfq lowqfq closeqfq precloseqfq openhfq highhfq lowhfq preclosehfq 开盘价复权 最高价复权 最低价复权 "
    "sdqchange sdqpctchange sdqavgprice sdqadjopen sdqadjhigh sdqadjlow sdqadjpreclose "
    "dretwd dretnd adjprcnd retindex dsmvosd dsmvtll markettype changeratio avgprice "
    "outstandingshare index level0 id no 序号 涨跌 涨跌额 涨跌幅 涨幅 振幅 均价 总市值 流通市值 成交笔数 成交次数 "
    "结算价 持仓量 星期 漲跌 漲跌額 漲跌幅 漲幅 升跌 升跌幅 成交筆數 漲跌價差 日增长率 累计净值 spread tradingturnover "
    "wap nooftrades trades tradecount numberoftrades closetime takerbuyvolume takerbuyquotevolume ignore series "
    "none 前日比 전일비 등락률 thayđổi",
}
_HOMES = {
    "TW": "tradingturnover coid mdate 漲跌價差",
    "KS": "종가",
    "T": "終値",
    "VN": "giáđóngcửa đóngcửa closefixed",
    "NS": "series tradequantity tradedquantity ttltrdqnty tottrdqty noofshares tckrsymb",
    "FUT": "结算价 持仓量",
}
CLOSES = ("close", "adjusted_close")
# A name for each role that a user may give to a column.
ROLE_NAMES = {
    role: names.split()[0] for role, names in _NAMES.items() if role not in ("unused", "trading", "log_return")
}
_ROLES = {name: (role, rank) for role, names in _NAMES.items() for rank, name in enumerate(names.split())}
_BRACKETS = re.compile(r"[(\[]([^)\]]*)[)\]]")
_BILINGUAL = re.compile(r"([^a-z]+)([a-z][a-z\d]*)|([a-z]+)([^a-z\d]+)")
# Words that vendors put around a name, and that change nothing of its meaning.
_AFFIXES = re.compile(r"^(px|dly|daily|trading|total|ch|当日|今日|日)|(d|daily|fixed|price|px)$")
_COIN_VOLUME = re.compile(r"(?i:volume)[ _(]+([A-Z]{3,6})\)?")
_MONEY = ("USD", "USDT", "USDC", "BUSD", "EUR", "KRW", "JPY", "CNY", "HKD")
_INDIAN_UNIT = re.compile(r"[ _](lacs|lakhs?|crores?|cr)$")
_CURRENCY = re.compile(r"[ _/](usd|hkd|cny|rmb|eur|元)$")
_ADJUSTED = re.compile(r"(?<![不未])[复復][权權]|(?<!un)adj|[qh]fq")
_UNITS = {"千万": 1e7, "百万": 1e6, "百萬": 1e6, "million": 1e6, "亿": 1e8, "億": 1e8, "万": 1e4, "萬": 1e4, "千": 1e3}
_UNITS |= {"lac": 1e5, "lakh": 1e5, "cr": 1e7, "百万円": 1e6, "백만": 1e6, "thousand": 1e3, "000": 1e3}


@dataclass(frozen=True)
class Meaning:
    """A header's role: None for the user's own column, and "unnamed" for a blank."""

    role: str | None
    # The table's spelling of the header, and its place among the role's names.
    name: str = ""
    rank: float = 0
    # What the header says to multiply by, as in 成交额(百万).
    unit: float = 1.0


def _find_name(spelt: str) -> str | None:
    """Return the table's name for a header that may be in two languages, or have a vendor's words around it."""
    if spelt in _ROLES:
        return spelt
    if (both := _BILINGUAL.fullmatch(spelt)) and len(halves := [half for half in both.groups() if half in _ROLES]) == 2:
        return str(max(halves, key=lambda half: not half.isascii()))
    # Three letters or fewer are too easily left of another word, as vol is of a daily volatility.
    bare = _AFFIXES.sub("", spelt)
    is_plain = len(bare) > 3 or bare in ("low", "prc") or not bare.isascii()
    return bare if is_plain and bare in _ROLES and _ROLES[bare][0] not in ("time", "name", "factor") else None


@lru_cache(maxsize=4096)
def parse_header(header: str) -> Meaning:
    if coin := _COIN_VOLUME.fullmatch(header.strip()):
        return Meaning("amount" if coin[1] in _MONEY else "volume", coin[1], 2 * len(_ROLES))
    text = _INDIAN_UNIT.sub(r"(\1)", unicodedata.normalize("NFKC", header[:200]).strip().lower())
    spelt = re.sub(r"^\d\. |[\W_]+", "", _CURRENCY.sub("", _BRACKETS.sub("", text)))
    if not spelt or re.fullmatch(r"unnamed\d+(level\d)?", spelt):
        return Meaning("unnamed")
    if (name := _find_name(spelt)) is None:
        return Meaning(None)
    role, rank = _ROLES[name]
    note, rank = " ".join(_BRACKETS.findall(text)), rank + (name != spelt and spelt.isascii()) * len(_ROLES)
    if role == "close" and _ADJUSTED.search(note):
        role, rank = "adjusted_close", len(_ROLES)
    unit = next((size for unit, size in _UNITS.items() if unit in note), 1.0)
    # A plain name comes before one with a note, such as Volume beside Volume (5-day mean).
    return Meaning(role, name, 2 * rank + bool(note) + bool(_ADJUSTED.search(note)) / 2, unit)


def collect_roles(headers: Iterable[str]) -> set[str]:
    return {role for header in headers if (role := parse_header(header).role) and role != "unnamed"}


def is_header(cells: list[str]) -> bool:
    """A header names two kinds of column, one a date or a price; or a close, after pandas' unnamed index."""
    named = collect_roles(cells) - {"unused"}
    if named & {*CLOSES} and parse_header(cells[0]).role in ("unnamed", "unused"):
        return True
    return len(named) >= 2 and bool(named & {"date", "time", "open", *CLOSES})


def find_home(headers: Iterable[str]) -> str:
    """Return the suffix of a market whose vendors alone use one of these headers."""
    names = {parse_header(header).name for header in headers}
    return next((suffix for suffix, own in _HOMES.items() if not names.isdisjoint(own.split())), "")
