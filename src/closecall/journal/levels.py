"""The journal of lows, highs, stops and targets: each as it was issued, with how far the price then went."""

import io
import uuid
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from closecall.core.errors import OutputError
from closecall.core.files import lock_folder, write_atomically, writing_to
from closecall.data.bars import Bars
from closecall.evaluation.touching import find_extremes
from closecall.journal.store import FOLDER

NAME, FORMAT = "journal_levels.csv", 1
_KEY = ["symbol", "as_of", "horizon"]
_ISSUED = ("last_close", "low_q10", "high_q90", "stop", "p_stop", "target", "p_target")
TYPES = {"symbol": "str", "model": "str", "as_of": "datetime64[s]", "target_date": "datetime64[s]", "horizon": "int64"}
TYPES |= dict.fromkeys((*_ISSUED, "actual_low", "actual_high"), "float64")
_DAMAGE = (OSError, KeyError, TypeError, ValueError, pa.ArrowException)


def cast_levels(table: pd.DataFrame) -> pd.DataFrame:
    return table.reindex(columns=list(TYPES)).astype(TYPES)


def _read(folder: Path, path: Path) -> pd.DataFrame:
    if path.exists():
        with writing_to(path):
            content = path.read_bytes()
        with suppress(*_DAMAGE):
            table = pd.read_parquet(io.BytesIO(content), page_checksum_verification=True)
            if (written := table.attrs["format"]) != FORMAT:
                raise OutputError(
                    f"{path} has format {written!r}, and this closecall reads {FORMAT}. Upgrade closecall."
                )
            return table[list(TYPES)].astype(TYPES)
        with writing_to(path):
            path.replace(path.with_name(f"{path.stem}.{uuid.uuid4().hex[:8]}.damaged"))
    # The visible file has the same entries. If it cannot be read either, it has been changed, and so is kept aside.
    with suppress(*_DAMAGE):
        return pd.read_csv(folder / NAME, dtype=str)[list(TYPES)].astype(TYPES)
    return cast_levels(pd.DataFrame())


def _enter(table: pd.DataFrame, issued: pd.DataFrame) -> pd.DataFrame:
    """An entry stands. Until its first outcome, it gives way only to a corrected close, or a new stop or target."""
    known = table.assign(is_due=table.groupby(_KEY[:2])["actual_low"].transform("count") > 0)
    pairs = issued.merge(known, "left", _KEY, suffixes=("", "_kept"))
    changed = [
        pairs[name].notna() & ~np.isclose(pairs[name], pairs[f"{name}_kept"])
        for name in ("last_close", "stop", "target")
    ]
    is_new = np.any(changed, axis=0) & ~pairs["is_due"].eq(True).to_numpy()
    return pd.concat([table, issued[is_new]]).drop_duplicates(_KEY, keep="last").reset_index(drop=True)


def _settle(table: pd.DataFrame, stocks: list[Bars]) -> pd.DataFrame:
    """Outcomes are in the terms of each entry's own close, and follow the latest bars."""
    found, rows_of = np.full((2, len(table)), np.nan), table.groupby("symbol").indices
    as_of, horizons, last_close = (table[name].to_numpy() for name in ("as_of", "horizon", "last_close"))
    for bars in (bars for bars in stocks if bars.symbol in rows_of and bars.frequency == "daily"):
        own, dates = rows_of[bars.symbol], bars.frame.index.to_numpy()
        rows = dates.searchsorted(as_of[own]).clip(max=len(dates) - 1)
        # A name such as "prices" may stand for another stock each day.
        is_same = np.isclose(bars.read("close")[0][rows], last_close[own]) | bool(bars.instrument.exchange)
        found[:, own] = find_extremes(bars, np.where((dates[rows] == as_of[own]) & is_same, rows, -1), horizons[own])
    outcomes = pd.DataFrame(found.T * last_close[:, None], columns=["actual_low", "actual_high"])
    return table.assign(**outcomes.fillna(table[outcomes.columns]))


def update_levels(folder: Path, issued: pd.DataFrame, stocks: list[Bars]) -> pd.DataFrame:
    """Enter and settle, and return the whole table."""
    with lock_folder(folder):
        path = folder / FOLDER / "levels.parquet"
        table = _settle(_enter(_settle(_read(folder, path), stocks), cast_levels(issued)), stocks)
        if len(table):
            table.attrs["format"] = FORMAT
            with writing_to(path):
                path.parent.mkdir(exist_ok=True)
            write_atomically({path: table.to_parquet(write_page_checksum=True)})
    return table
