"""Tongdaxin's binary files: 32 bytes a bar, little-endian, never adjusted."""

import numpy as np
import pyarrow as pa

from closecall.core.errors import DataError
from closecall.data.bars import PRICES
from closecall.data.grid import Grid
from closecall.markets.instruments import Instrument
from closecall.markets.limits import get_tick

SUFFIXES = (".day", ".lc1", ".lc5")
_RECORD = np.dtype([("date", "<u4"), ("prices", "<u4", 4), ("amount", "<f4"), ("volume", "<u4"), ("last", "<u4")])
_OVERFLOW = 0xC3640000
# The bits of any float price above 0.0001, read as an integer, are far more than any price in cents.
_SMALLEST_FLOAT = 0x38000000


def read_tongdaxin(content: bytes, source: str, suffix: str, instruments: list[Instrument]) -> Grid:
    """`instruments` are those that the file's name can mean: the records do not say how prices are scaled."""
    if len(content) % _RECORD.itemsize:
        raise DataError(
            f"{source} has {len(content):,} bytes, but a Tongdaxin {suffix} file has 32 for each bar. "
            "Download its data again in Tongdaxin."
        )
    records = np.frombuffer(content, _RECORD)
    prices = np.ascontiguousarray(records["prices"])
    if suffix != ".day" or np.median(prices) > _SMALLEST_FLOAT:
        quoted = prices.view("<f4").astype(float).round(3)
    else:
        quoted = prices / round(1 / min(map(get_tick, instruments), default=0.01))
    volume = records["volume"].astype(float)
    if suffix == ".day":
        overflowed = records["last"] & 0xFFFFFF00 == _OVERFLOW
        volume = np.where(overflowed, volume * 100 + (records["last"] & 0xFF), volume)
    dates = records["date"].astype(np.int64)
    columns = {
        "date": dates if suffix == ".day" else _unpack_minutes(dates),
        **dict(zip(PRICES, quoted.T, strict=True)),
        "volume": volume,
        "amount": records["amount"].astype(float),
    }
    cells = [pa.array(np.ascontiguousarray(values)) for values in columns.values()]
    return Grid(source, list(columns), cells, 1 + np.arange(len(records)), title="不复权")


def _unpack_minutes(packed: np.ndarray) -> np.ndarray:
    minutes, date = np.divmod(packed, 2**16)
    year, month_and_day = np.divmod(date, 2048)
    return ((year + 2004) * 10_000 + month_and_day) * 10_000 + minutes // 60 * 100 + minutes % 60
