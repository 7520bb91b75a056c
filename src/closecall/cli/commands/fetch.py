import warnings
from pathlib import Path

import closecall
from closecall.cli.options import Lang


def fetch(
    *symbols: str,
    start: str | None = None,
    end: str | None = None,
    source: str | None = None,
    timeout: float | None = None,
    out: Path = Path("closecall-data"),
    lang: Lang = None,
) -> None:
    """Download daily bars, or China's CPI, GDP and LPR, and keep them up to date.

    Args:
        symbols: Symbols such as 600519.SH, 00700.HK or AAPL; cpi, gdp or lpr; or a watchlist file.
        start: The first date, as in 2015-01-01. By default a new file gets the whole history.
        end: The last date. The default is the last session that has closed.
        source: baostock, akshare, tushare or yfinance, or several in order. The default is all that are installed.
        timeout: Seconds to wait for a reply. The default is 60.
        out: The folder for the files, one a symbol.
    """
    from closecall.api.fetch import DownloadWarning
    from closecall.cli.screen import display, progress_bars
    from closecall.data.downloads.errors import DownloadError

    with progress_bars(), warnings.catch_warnings(action="ignore", category=DownloadWarning):
        result = closecall.fetch(symbols, start=start, end=end, source=source, timeout=timeout, lang=lang, out=out)
    display(result.blocks())
    if result.failed:
        raise DownloadError(
            f"{len(result.failed)} of {len(result.status)} failed, for the reasons above. "
            "The rest are saved, and the same command goes on from there."
        )
