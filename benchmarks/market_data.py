"""The whole markets of ../shared/data/market, read through closecall's own loader."""

import runpy
from pathlib import Path

import pandas as pd

from closecall.data.load import load_bars

SHARED = Path(__file__).resolve().parents[2] / "shared"


def list_files(market, shared=SHARED):
    files = sorted((shared / "data" / "market").glob(f"{market}-*.parquet"))
    if not files:
        raise SystemExit(f"{shared} has no data/market/{market}-*.parquet. Pass the right folder as --shared.")
    return files


def read_tables(market, shared=SHARED):
    """Yield each stock's symbol and table, with one file in memory at a time."""
    unpack = runpy.run_path(str(shared / "tools" / "market.py"))["unpack"]
    for path in list_files(market, shared):
        yield from unpack(pd.read_parquet(path)).groupby("symbol")


def read_market(market, shared=SHARED):
    for symbol, table in read_tables(market, shared):
        yield from load_bars(table.drop(columns="symbol"), symbol=symbol)
