"""`journal.csv`: every forecast as it was issued, and its outcome once that is known."""

import io
from pathlib import Path

import numpy as np
import pandas as pd

from closecall.core.errors import OutputError
from closecall.data.bars import Bars
from closecall.jobs.outlook import CURRENT
from closecall.report.spreadsheet import as_cell, csv_bytes

NAME = "journal.csv"
_KEY = ["symbol", "model", "frequency", "as_of", "horizon"]


def _parse(content: bytes) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Every cell as the text it is, so that old rows are written back unchanged; and the typed columns."""
    cells = pd.read_csv(io.BytesIO(content), dtype=str, keep_default_na=False, encoding="utf-8-sig")
    if not cells["as_of"].str.match(r"\d{4}").all():
        raise ValueError("its dates no longer start with the year")
    typed = cells[[*_KEY, "last_close", "actual"]].astype({"horizon": int, "last_close": float})
    return cells, typed.assign(as_of=pd.to_datetime(cells["as_of"], format="mixed"))


def read_journal(path: Path) -> tuple[pd.DataFrame, pd.DataFrame] | None:
    try:
        return _parse(path.read_bytes()) if path.exists() else None
    except (KeyError, OSError, ValueError) as error:
        raise OutputError(
            f"{path} cannot be read ({str(error).strip()}), so it is left as it is. "
            "Save it as UTF-8 CSV with its columns and year-first dates, or move it away to start a new one."
        ) from error


def _settle(cells: pd.DataFrame, typed: pd.DataFrame, bars: Bars) -> None:
    """By return, not by price: a later file may quote the same day's close in other terms."""
    own = (typed["symbol"] == as_cell(bars.symbol)) & (typed["frequency"] == bars.frequency)
    waiting, returns = typed[own & (typed["actual"] == "")], bars.frame["log_return"].to_numpy()
    for line, row in zip(waiting.itertuples(), bars.frame.index.get_indexer(waiting["as_of"]), strict=True):
        steps = returns[row + 1 : row + 1 + line.horizon]
        if row >= 0 and len(steps) == line.horizon and np.isfinite(steps).all():
            cells.loc[line.Index, "actual"] = f"{line.last_close * np.exp(steps.sum()):.15g}"


def updated_journal(path: Path, outlook: pd.DataFrame, stocks: list[Bars]) -> bytes:
    """The journal at `path` with outcomes filled in, and with the forecasts that it does not have yet."""
    issued = outlook[outlook["status"] == CURRENT].drop(columns="status").assign(frequency=stocks[0].frequency)
    if (journal := read_journal(path)) is None:
        return csv_bytes(issued)
    (cells, typed), (new_cells, new_typed) = journal, _parse(csv_bytes(issued))
    for bars in stocks:
        _settle(cells, typed, bars)
    is_new = ~pd.MultiIndex.from_frame(new_typed[_KEY]).isin(pd.MultiIndex.from_frame(typed[_KEY]))
    return pd.concat([cells, new_cells[is_new]]).to_csv(index=False, lineterminator="\n").encode("utf-8-sig")
