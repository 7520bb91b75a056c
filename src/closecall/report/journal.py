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
    typed = cells[[*_KEY, "last_close", "last_return"]].astype({"horizon": int, "last_close": float})
    return cells, typed.assign(
        as_of=pd.to_datetime(cells["as_of"], format="mixed"),
        last_return=pd.to_numeric(cells["last_return"], errors="coerce"),
        waiting=(cells["actual"] == "") | (cells["provisional"].str.lower() == "true"),
    )


def read_journal(path: Path) -> tuple[pd.DataFrame, pd.DataFrame] | None:
    try:
        return _parse(path.read_bytes()) if path.exists() else None
    except (KeyError, OSError, ValueError) as error:
        raise OutputError(
            f"{path} cannot be read ({str(error).strip()}), so it is left as it is. "
            "Save it as UTF-8 CSV with its columns and year-first dates, or move it away to start a new one."
        ) from error


def _lines_of(typed: pd.DataFrame, bars: Bars) -> pd.DataFrame:
    """This stock's lines, each with the `row` of its `as_of` among the bars."""
    own = typed[(typed["symbol"] == as_cell(bars.symbol)) & (typed["frequency"] == bars.frequency)]
    own = own.assign(row=bars.frame.index.get_indexer(own["as_of"])).query("row >= 0")
    if bars.instrument.exchange:
        return own
    # A name such as "prices" may stand for another stock each day. Their returns tell them apart.
    returns = bars.frame["log_return"].to_numpy()[own["row"]]
    return own[np.isclose(own["last_return"], returns, rtol=0.1, atol=1e-4, equal_nan=True)]


def _settle(cells: pd.DataFrame, lines: pd.DataFrame, bars: Bars) -> None:
    """By return, not by price: a later file may quote the same day's close in other terms."""
    returns = bars.frame["log_return"].to_numpy()
    for line in lines[lines["waiting"]].itertuples():
        steps = returns[line.row + 1 : line.row + 1 + line.horizon]
        if len(steps) == line.horizon and np.isfinite(steps).all():
            cells.loc[line.Index, "actual"] = f"{line.last_close * np.exp(steps.sum()):.15g}"
            # A file's last bar may have been exported before the close, so the next run looks again.
            cells.loc[line.Index, "provisional"] = str(line.row + line.horizon == len(returns) - 1)


def updated_journal(path: Path, outlook: pd.DataFrame, stocks: list[Bars]) -> bytes:
    """The journal at `path` with outcomes filled in, and with the forecasts that it does not have yet."""
    issued = outlook[outlook["status"] == CURRENT].drop(columns=["status", "note"])
    last_returns = issued["symbol"].map({bars.symbol: bars.frame["log_return"].iloc[-1] for bars in stocks})
    content = csv_bytes(issued.assign(frequency=stocks[0].frequency, last_return=last_returns, provisional=np.nan))
    if (journal := read_journal(path)) is None:
        return content
    (cells, typed), (new_cells, new_typed) = journal, _parse(content)
    known = [_lines_of(typed, bars) for bars in stocks]
    for lines, bars in zip(known, stocks, strict=True):
        _settle(cells, lines, bars)
    is_new = ~pd.MultiIndex.from_frame(new_typed[_KEY]).isin(pd.MultiIndex.from_frame(pd.concat(known)[_KEY]))
    return pd.concat([cells, new_cells[is_new]]).to_csv(index=False, lineterminator="\n").encode("utf-8-sig")
