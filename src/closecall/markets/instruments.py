"""What a symbol says about where and how it trades."""

import re
from dataclasses import dataclass
from typing import Literal

from closecall.markets.exchanges import MAINLAND, Exchange

AssetClass = Literal["stock", "fund", "bond", "index"]
Board = Literal["main", "chinext", "star", "beijing"]
Market = Literal["mainland", "hong_kong", "united_states", "index", "unknown"]


@dataclass(frozen=True)
class Instrument:
    """A canonical symbol, and what it implies. None means unknown; only mainland stocks have a board."""

    symbol: str
    exchange: Exchange | None = None
    kind: AssetClass | None = None
    board: Board | None = None

    @property
    def code(self) -> str:
        return self.symbol.removesuffix(f".{self.exchange}")


_PREFIXES: tuple[tuple[tuple[str, ...], Exchange, AssetClass, Board | None], ...] = (
    (("600", "601", "603", "605", "900"), "SH", "stock", "main"),
    (("688", "689"), "SH", "stock", "star"),
    (("50", "51", "52", "53", "55", "56", "58"), "SH", "fund", None),
    (("110", "111", "113", "118"), "SH", "bond", None),
    (("000", "880", "881"), "SH", "index", None),
    (("000", "001", "002", "003", "200", "201"), "SZ", "stock", "main"),
    (("300", "301", "302"), "SZ", "stock", "chinext"),
    (("15", "16", "18"), "SZ", "fund", None),
    (("123", "127", "128"), "SZ", "bond", None),
    (("399",), "SZ", "index", None),
    (("920", "43", "83", "87"), "BJ", "stock", "beijing"),
    (("899",), "BJ", "index", None),
)
_SPELLINGS: dict[Exchange, str] = {
    "SH": "XSHG|SHSE|SSE|SH|SS",
    "SZ": "XSHE|SZSE|SZ",
    "BJ": "BJSE|BSE|BJ",
    "HK": "XHKG|HKEX|HK",
}
_CSI_300 = Instrument("000300.SH", "SH", "index")
_ALIASES = {
    "000300": _CSI_300,  # No Shenzhen stock has these digits.
    **dict.fromkeys(("999999", "SH999999", "SH#999999"), Instrument("000001.SH", "SH", "index")),
    **dict.fromkeys(("HSI", "^HSI"), Instrument("^HSI", "HK", "index")),
    # cmd.exe drops the caret, and no stock has these tickers.
    **{
        caret + name: Instrument(f"^{name}", "US", "index")
        for name in ("GSPC", "SPX", "IXIC", "NDX", "DJI", "RUT", "VIX")
        for caret in ("^", "")
    },
}
# The exchange's codes for ETFs and for leveraged and inverse products. Those from 9000 trade in US dollars.
_HONG_KONG_FUNDS = (
    *(range(2800, 2850), range(3000, 3200), range(3400, 3500), range(7200, 7400), range(7500, 7600), range(7700, 7800)),
    *(range(9000, 9400), range(9500, 9600), range(9800, 9850)),
)
# Coins, currencies and metals. A fund that shares such a name is written as BTC.US.
_NO_STOCKS = (
    *("BTC", "ETH", "XRP", "BNB", "DOGE", "USDT", "USDC"),
    *("EUR", "GBP", "JPY", "CHF", "AUD", "CAD", "CNY", "CNH", "HKD", "XAU", "XAG", "DXY"),
)
_TICKER = r"([A-Z]{1,5}(?:[.-][ABC])?)"
_US = re.compile(rf"(?:US\.|10[567]\.|74#|NASDAQ:|NYSE:|AMEX:|BATS:){_TICKER}|{_TICKER}[._](?:US|OQ|O|N)")


def get_market(instrument: Instrument) -> Market:
    """Return whose rules apply. An index cannot be traded, so it stands for a fund that tracks it."""
    if instrument.kind == "index":
        return "index"
    if instrument.exchange in MAINLAND:
        return "mainland"
    return "hong_kong" if instrument.exchange == "HK" else "united_states" if instrument.exchange else "unknown"


def is_b_share(instrument: Instrument) -> bool:
    return instrument.board == "main" and instrument.code.startswith(("900", "20"))


def is_hong_kong_fund(instrument: Instrument) -> bool:
    return get_market(instrument) == "hong_kong" and any(int(instrument.code) in codes for codes in _HONG_KONG_FUNDS)


def get_currency(instrument: Instrument) -> str:
    """Return the currency of the prices, or nothing where the exchange is not known."""
    if is_b_share(instrument):
        return "USD" if instrument.exchange == "SH" else "HKD"
    if is_hong_kong_fund(instrument) and instrument.code.startswith("09"):
        return "USD"
    return "CNY" if instrument.exchange in MAINLAND else {"HK": "HKD", "US": "USD"}.get(instrument.exchange or "", "")


def parse_instruments(text: str) -> list[Instrument]:
    """Return the instruments that a vendor's spelling can mean: none if it is unknown, two for the likes of 000001."""
    spelling = text.upper()
    if spelling in _ALIASES:
        return [_ALIASES[spelling]]
    for exchange, marks in _SPELLINGS.items():
        digits = r"(\d{1,5})" if exchange == "HK" else r"(\d{6})"
        if match := re.fullmatch(rf"(?:{marks})[.#_:]?{digits}|{digits}[._]?(?:{marks})", spelling):
            return [_make_listed(match[1] or match[2], exchange)]
    if re.fullmatch(r"\d{6}", spelling):
        return _match_mainland(spelling)
    if match := re.fullmatch(r"(?:31#)?(0\d{3,4})", spelling):
        return [_make_listed(match[1], "HK")]
    if text in _NO_STOCKS:
        return []
    # A bare word is a ticker only in capitals.
    if match := _US.fullmatch(spelling) or re.fullmatch(_TICKER, text):
        return [Instrument((match[1] or match[2]).replace(".", "-"), "US")]
    return []


def _match_mainland(code: str) -> list[Instrument]:
    return [
        Instrument(f"{code}.{exchange}", exchange, kind, board)
        for prefixes, exchange, kind, board in _PREFIXES
        if code.startswith(prefixes)
    ]


def _make_listed(code: str, exchange: Exchange) -> Instrument:
    if exchange == "HK":
        return Instrument(f"{code:0>5}.HK", "HK")
    known = (instrument for instrument in _match_mainland(code) if instrument.exchange == exchange)
    return next(known, Instrument(f"{code}.{exchange}", exchange))


def is_name(word: str) -> bool:
    return bool(re.fullmatch(r"[\w*]*[\u4e00-\u9fff][\w*]*", word))
