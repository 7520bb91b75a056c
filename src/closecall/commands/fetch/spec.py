from dataclasses import MISSING, dataclass
from datetime import date
from typing import Any

from closecall.commands.common import forms
from closecall.commands.common.options import CALL, inherit, option
from closecall.commands.common.spec import DateSpec


@dataclass(frozen=True, kw_only=True, eq=False)
class FetchSpec(DateSpec):
    """Download daily bars, or China's CPI, GDP and LPR, and keep them up to date."""

    symbols: tuple[Any, ...] = option(
        "Symbols such as 600519.SH, 00700.HK or AAPL; an A-share's name; cpi, gdp or lpr; or a watchlist file.",
        MISSING,
        forms.SYMBOLS,
        fronts=CALL,
        positional=CALL,
    )
    start: date | None = inherit(
        DateSpec, "start", help="The first date, as in 2015-01-01. By default a new file gets the whole history."
    )
    end: date | None = inherit(DateSpec, "end", help="The last date. The default is the last session that has closed.")
    source: tuple[str, ...] = option(
        "baostock, akshare, tushare or yfinance, or several in order. The default is all that are installed.",
        (),
        forms.NAMES,
    )
    timeout: float = option("Seconds to wait for a reply.", 60, gt=0, le=3600)
    out: str | None = inherit(
        DateSpec,
        "out",
        help="The folder for the files, one a symbol. The command line uses closecall-data; Python writes nothing "
        "without it.",
    )

    @classmethod
    def choose_out(cls, given: dict[str, Any]) -> str:
        return "closecall-data"
