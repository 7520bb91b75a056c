"""China's CPI, GDP and loan prime rate, with AKShare's own headers and period labels."""

import io
import re
from contextlib import redirect_stderr
from functools import partial

import pandas as pd

from closecall.data.downloads.errors import DownloadError
from closecall.data.downloads.store import Saved, Store
from closecall.data.downloads.throttle import Throttle, call_with_timeout
from closecall.data.downloads.update import Update
from closecall.data.downloads.vendor import load_client

# The column that names each series' periods.
SERIES = {"cpi": "月份", "gdp": "季度", "lpr": "TRADE_DATE"}
PAUSE = 1.0
_PERIOD = re.compile(r"\d{4}[\w-]+")


def update_series(series: str, throttle: Throttle, timeout: float, store: Store) -> Update:
    """The whole series comes each time, and replaces the file only if it has all of the file's periods."""
    name = f"macro/{series}.csv"
    saved = store.read(name)
    request = getattr(load_client("akshare"), f"macro_china_{series}")
    try:
        with redirect_stderr(io.StringIO()):  # AKShare draws a progress bar of its own.
            content = _to_csv(throttle.call(partial(call_with_timeout, timeout, request)), SERIES[series])
        periods, before = read_periods(content), read_periods(saved.content) if saved else set()
        if lost := before - periods:
            raise DownloadError(f"the reply was cut: it lacks {max(lost)}, which the file has")
    except DownloadError as error:
        raise DownloadError(f"akshare: {error}. Try again later.") from error
    store.write(name, Saved(content))
    first, last = min(periods, key=_split_numbers), max(periods, key=_split_numbers)
    return Update(name, len(periods), len(periods - before), first, last, ("akshare",))


def read_periods(content: bytes) -> set[str]:
    return set(pd.read_csv(io.BytesIO(content), index_col=0).dropna(how="all").index)


def _to_csv(table: pd.DataFrame, period: str) -> bytes:
    # Only plain labels, headers and numbers are kept, so nothing in a reply can run as a spreadsheet's formula.
    values = table.select_dtypes("number").filter(regex=r"^\w[\w-]*$")
    periods = [str(label) for label in table.get(period, [""])]
    if values.dropna(how="all").empty or not all(map(_PERIOD.fullmatch, periods)):
        raise DownloadError("the reply has no values, or periods that cannot be read")
    text = values.set_axis(periods).to_csv(index_label=period, float_format="%.15g", lineterminator="\n")
    return text.encode("utf-8-sig")


def _split_numbers(label: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", label)]
