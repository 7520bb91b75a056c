"""Which instrument a source holds, from its cells, its title, its name and the user's word."""

import re
import unicodedata

import numpy as np

from closecall.core.errors import AmbiguousSymbolError, DataError
from closecall.data.parsing.columns import parse_header
from closecall.data.parsing.quotes import Quotes
from closecall.markets.instruments import Instrument, parse_instruments

_MARK = r"(?:sh|sz|bj|hk|ss|xshg|xshe|xhkg)"
_CODE = re.compile(
    rf"(?<![a-z\d])(?:{_MARK}[.#_]?\d{{4,6}}|\d{{4,6}}[._]?{_MARK}(?![a-z])|\d{{1,3}}\.hk|74#[a-z]+|[a-z]{{1,5}}[._]us)"
    r"(?![a-z\d])|(?<!\d)(?:\d{6}|0\d{4})(?!\d)",
    re.IGNORECASE,
)
# The moment of an export, whose time could pass for a code. An hour of 00 is left, as Shenzhen's codes begin so.
_SAVED_AT = re.compile(r"(?<!\d)20\d\d-?[01]\d-?[0-3]\d[-_ T](0[1-9]|1\d|2[0-3])[0-5]\d[0-5]\d(?!\d)")
_TRADINGVIEW = re.compile(r"(SSE|SZSE|HKEX|NASDAQ|NYSE|AMEX|BATS)_(?:DLY_)?([A-Z\d.]+),")
_TITLES = (
    re.compile(r"^(?P<code>[\dA-Z]+) +(?P<name>.+?) +\S+[线線](?: +\S+)?$", re.MULTILINE),
    re.compile(r"^(?P<name>.+?) *[(（](?P<code>\d{5,6}(?:\.[A-Z]{2})?)[)）]", re.MULTILINE),
)
# As in 000651_格力电器, and not 000651_日线.
_CODE_AND_NAME = re.compile(
    r"\d{6}(?:\.\w\w)?[-_ ]?(?!.*(?:线|复权|数据|行情|历史|股价|副本|分钟))(?P<name>(?:ST)?[\u4e00-\u9fff]{2,6}[AB]?)"
)
_INDEX_NAME = re.compile(r"指|上证|上證|中证|中證|沪深|滬深|科创\d|index|composite|\b(sse|csi)\b", re.IGNORECASE)
_INDEX_HEADERS = ("indexcd", "indexcode", "idxcd", "指数代码")
_NOT_TICKERS = {"CSV", "DATA", "OHLC", "OHLCV", "PRICE", "STOCK", "DAILY", "ETF", "USD", "HK", "US", "SH", "SZ"}
# Shanghai's indices have stood above this level since 1993, and no single stock trades this much on a usual day.
_INDEX_LEVEL = 300
_INDEX_AMOUNT = 2e10


def parse_symbol(text: str) -> list[Instrument]:
    """Return what a code can mean, also when a spreadsheet has taken the zeros off its front."""
    text = text.strip()
    return parse_instruments(text.zfill(6) if re.fullmatch(r"[1-9]\d{0,3}", text) else text)


def parse_file_name(stem: str) -> list[Instrument]:
    if chart := _TRADINGVIEW.match(stem):
        return parse_instruments(f"{chart[1]}:{chart[2]}")
    stem = _SAVED_AT.sub("", stem)
    if stem not in _NOT_TICKERS and (whole := parse_instruments(stem)):
        return whole
    codes = [found for code in _CODE.findall(stem) if (found := parse_instruments(code))]
    if codes:
        return codes[0] if all(found == codes[0] for found in codes) else []
    # One ticker among words and dates, as in nasdaq_AAPL. Not SIM_1, where the rest tells files apart.
    words = re.split(r"[_ ]+", re.sub(r"\d{4}-\d\d-\d\d|\(\d+\)", "", stem).strip("_ "))
    tickers = [word for word in words if re.fullmatch("[A-Z]{2,5}", word) and word not in _NOT_TICKERS]
    rest = [word for word in words if word not in tickers]
    if len(tickers) == 1 and all(
        re.fullmatch(r"[A-Za-z]{3,}|(19|20)\d\d(\d{4})?|\d+(d|wk|mo|m|min|h)", w) for w in rest
    ):
        return parse_instruments(tickers[0])
    return []


def _place_abroad(quotes: Quotes, code: str) -> list[Instrument]:
    """Other markets' bare codes look like Shenzhen's or Hong Kong's, and their tickers like New York's."""
    is_bare = code.isdigit() if quotes.home in ("TW", "KS", "T") else code.isalpha()
    return [Instrument(f"{code}.{quotes.home}")] if quotes.home and is_bare else []


def _trades_at_weekends(quotes: Quotes) -> bool:
    """A coin's name passes for a ticker. Two weeks are enough to tell, so no later bar changes the answer."""
    days = np.unique(quotes.stamps.wall.astype("datetime64[D]"))[:14]
    return len(days) > 6 and (~np.is_busday(days)).sum() > 1 and bool((np.diff(days).astype(int) == 1).all())


def read_stated(quotes: Quotes) -> list[Instrument]:
    """Return what the source's own cells say that it holds. Nothing, if they do not say."""
    code = quotes.code or _search_title(quotes, "code")
    if not code:
        return []
    if abroad := _place_abroad(quotes, code):
        return abroad
    inside = parse_symbol(code) or [Instrument(code)]
    if parse_header(quotes.headers.get("symbol", "")).name in _INDEX_HEADERS:
        return [next((each for each in inside if each.kind == "index"), Instrument(code, kind="index"))]
    # The file's name can add the exchange, or the zeros, that the code lacks.
    outside = [found for found in parse_file_name(quotes.stem) if _has_same_digits(found, code)]
    return outside or inside


def list_candidates(quotes: Quotes) -> list[Instrument]:
    outside = (found for name in (quotes.sheet, quotes.stem) if name and (found := parse_file_name(name)))
    found = read_stated(quotes) or next(outside, [Instrument(quotes.stem)])
    if found[0].exchange == "US" and found[0].kind is None and _trades_at_weekends(quotes):
        return [Instrument(found[0].symbol)]
    is_bare = found[0].exchange and not re.search(_MARK, quotes.stem, re.IGNORECASE)
    return (not quotes.code and is_bare and _place_abroad(quotes, found[0].code)) or found


def _fold_name(name: str) -> str:
    """Vendors write 万科A as 万  科Ａ."""
    return "".join(unicodedata.normalize("NFKC", name).casefold().split())


def match_symbol(quotes: Quotes, symbol: str) -> list[Instrument]:
    """Return those of the source's candidates that `symbol` can mean."""
    symbol = symbol.strip()
    if _fold_name(symbol) == _fold_name(read_name(quotes)) != "" and not parse_symbol(symbol):
        return list_candidates(quotes)
    wanted = parse_symbol(symbol)
    found = [
        candidate
        for candidate in list_candidates(quotes)
        if candidate in wanted or candidate.symbol.upper() == symbol.upper() or _has_same_digits(candidate, symbol)
    ]
    # A code that has lost its zeros may be from Hong Kong, if the user says so.
    return found or [each for each in wanted if len(quotes.code) < 6 and _has_same_digits(each, quotes.code)]


def assign_symbol(quotes: Quotes, symbol: str) -> list[Instrument]:
    """Return what the user says that a single instrument is, unless its cells say otherwise."""
    if found := match_symbol(quotes, symbol):
        return found
    inside = read_stated(quotes)
    if inside and inside[0].exchange:
        raise DataError(
            f"{quotes.source} holds {' or '.join(found.symbol for found in inside)}, not {symbol}. "
            "Leave out --symbol, or give the right file."
        )
    return parse_symbol(symbol) or [Instrument(symbol.strip())]


def _read_stated_name(quotes: Quotes) -> str:
    return quotes.name or _search_title(quotes, "name")


def read_name(quotes: Quotes) -> str:
    beside_code = _CODE_AND_NAME.fullmatch(quotes.stem)
    return _read_stated_name(quotes) or (beside_code["name"] if beside_code else "")


def choose_instrument(quotes: Quotes, options: list[Instrument]) -> Instrument:
    """Choose between the Shanghai index and the Shenzhen stock that share a code."""
    if len(options) == 1:
        return options[0]
    index, stock = options
    if name := _read_stated_name(quotes):
        return index if _INDEX_NAME.search(name) else stock
    close, amount = quotes.values["close"], quotes.values.get("amount", np.zeros(1))
    low = (close != 0) & (close < _INDEX_LEVEL) & (quotes.stamps.wall >= np.datetime64("1993-01-01"))
    if quotes.headers.get("symbol") == "股票代码" or low.mean() > 0.01:
        return stock
    if _INDEX_NAME.search(quotes.stem) or (amount > _INDEX_AMOUNT).mean() > 0.25:
        return index
    # Prices in the thousands prove nothing: a stock adjusted from its listing day has them too.
    raise AmbiguousSymbolError(
        f"{quotes.source}: {stock.code} is both the index {index.symbol} and the stock {stock.symbol}, and the file "
        f"does not say which. Pass --symbol {index.symbol} or --symbol {stock.symbol}, or put that in the file's name.",
        (stock.symbol, index.symbol),
    )


def _search_title(quotes: Quotes, part: str) -> str:
    for pattern in _TITLES:
        if (match := pattern.search(quotes.title[:1000])) and parse_instruments(match["code"]):
            return match[part].strip()
    return ""


def _has_same_digits(instrument: Instrument, code: str) -> bool:
    return code.isdigit() and instrument.code.lstrip("0") == code.lstrip("0")
