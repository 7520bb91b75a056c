"""From a grid of cells to each instrument's dates and numbers, not yet cleaned."""

import unicodedata
from dataclasses import dataclass, replace

import numpy as np

from closecall.core.errors import DataError
from closecall.data.bars import PRICES
from closecall.data.grid import Grid
from closecall.data.parsing.columns import find_home, parse_header
from closecall.data.parsing.dates import read_stamps
from closecall.data.parsing.guesses import find_range
from closecall.data.parsing.layout import LABELS, Layout, convert_units, find_layout, split_by_ticker
from closecall.data.parsing.numbers import NOT_A_NUMBER, detect_decimal_mark, parse_numbers
from closecall.data.parsing.rows import NOT_A_DATE, are_figures, are_meant_as_dates, find_totals, group_by_symbol
from closecall.data.parsing.timestamps import Stamps


@dataclass(frozen=True)
class Quotes:
    """One instrument's rows, in the source's order. `values` is keyed by role, and `own` by header."""

    source: str
    rows: np.ndarray
    stamps: Stamps
    values: dict[str, np.ndarray]
    own: dict[str, np.ndarray]
    headers: dict[str, str]
    # Where the symbol and the name may be.
    code: str
    name: str
    title: str
    stem: str
    sheet: str
    undated: int = 0
    # Where the headers show that it trades, if that is no market of closecall's.
    home: str = ""

    def take(self, positions: np.ndarray | slice) -> "Quotes":
        return replace(
            self,
            rows=self.rows[positions],
            stamps=self.stamps.take(positions),
            values={role: values[positions] for role, values in self.values.items()},
            own={header: values[positions] for header, values in self.own.items()},
        )


def read_quotes(grid: Grid) -> list[Quotes]:
    found = [quotes for ticker, part in split_by_ticker(grid) for quotes in _read(part, ticker)]
    if not found:
        raise DataError(f"{grid.source} has a header but no bars. Export it again, with a wider range of dates.")
    return found


def _read(grid: Grid, ticker: str) -> list[Quotes]:
    layout = find_layout(grid)
    stamps = read_stamps(grid, layout.roles["date"], layout.roles.get("time"))
    dateless = np.isnat(stamps.wall) | find_totals(grid)
    undated = 0
    if dateless.any():
        undated = _count_undated(grid, layout, dateless)
        dated = np.flatnonzero(~dateless)
        grid, stamps = grid.take(dated), stamps.take(dated)
    values, own = _parse_columns(grid, layout)
    if ticker:
        # A wide table leaves a ticker's cells empty on the days that only other tickers traded.
        filled = np.flatnonzero(np.isfinite(list(values.values())).any(axis=0))
        grid, stamps = grid.take(filled), stamps.take(filled)
        values, own = ({key: column[filled] for key, column in group.items()} for group in (values, own))
    if not len(grid.rows):
        return []
    if grid.assumed:
        _confirm_order(grid, values)
    headers = {role: grid.headers[at] for role, at in layout.roles.items() if role in (*LABELS, *values)}
    if len(own) > 1 and not values.keys() & {"high", "low"}:
        edges = find_range(own, [values[role] for role in ("close", "open") if role in values])
        headers, values = headers | edges, values | {role: own.pop(header) for role, header in edges.items()}
    whole = Quotes(grid.source, grid.rows, stamps, values, own, headers, ticker, "", grid.title, grid.stem, grid.sheet)
    whole = replace(whole, home=find_home(grid.headers))
    groups = (
        group_by_symbol(grid, layout.roles["symbol"])
        if "symbol" in layout.roles
        else {ticker: np.arange(len(grid.rows))}
    )
    found = [
        replace(whole.take(rows) if len(groups) > 1 else whole, code=code, name=_find_name(grid, layout, stamps, rows))
        for code, rows in groups.items()
    ]
    return [replace(found[0], undated=undated), *found[1:]]


def _count_undated(grid: Grid, layout: Layout, undated: np.ndarray) -> int:
    """Rows without a date may be blanks, notes or totals at the foot. Any other is a bar whose date is wrong."""
    at, positions = layout.roles["date"], np.flatnonzero(undated)
    priced = are_figures(grid.columns[layout.roles["close"]].take(positions))
    meant = are_meant_as_dates(grid.columns[at].take(positions))
    at_foot = positions > np.flatnonzero(~undated).max(initial=-1) if not undated.all() else False
    is_note = at_foot & (~meant | find_totals(grid)[positions])
    grid.take(positions).refuse(at, priced & ~is_note, NOT_A_DATE)
    return int(priced.sum())


def _parse_columns(grid: Grid, layout: Layout) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    numeric = {role: at for role, at in layout.roles.items() if role not in LABELS}
    prices = [numeric[role] for role in reversed(PRICES) if role in numeric]
    mark = detect_decimal_mark(grid, prices, [at for at in numeric.values() if at not in prices])
    values, own = {}, {}
    for role, at in numeric.items():
        values[role], wrong = parse_numbers(grid.columns[at], mark)
        if role == "trading" and wrong.any():
            del values[role]  # Wind writes words here.
        else:
            grid.refuse(at, wrong, NOT_A_NUMBER)
    for header, at in layout.own.items():
        column, wrong = parse_numbers(grid.columns[at], mark)
        if np.isfinite(column).sum() > wrong.sum():  # Otherwise it is a column of text.
            grid.refuse(at, wrong, NOT_A_NUMBER)
            own[header] = np.where(np.isinf(column), np.nan, column)
    plain_factor = "factor" in values and parse_header(grid.headers[numeric["factor"]]).name == "factor"
    if plain_factor and "log_return" not in values and not _is_stepwise(values["factor"]):
        own["own_factor"] = values.pop("factor")
    return convert_units(values, grid, layout), own


def _is_stepwise(factor: np.ndarray) -> bool:
    """An adjustment factor keeps a few positive values. A researcher's column of the same name does not."""
    known = factor[np.isfinite(factor)]
    return not (known < 0).any() and len(np.unique(np.log(known[known > 0]).round(3))) <= 3 + len(known) / 5


def _confirm_order(grid: Grid, values: dict[str, np.ndarray]) -> None:
    """Without a header, the prices must bear out Tongdaxin's order, and the last two columns volume and amount."""
    opens, high, low, close = (values[role] for role in PRICES)
    ordered = (high >= np.maximum(opens, close)) & (low <= np.minimum(opens, close))
    # Yahoo's order has as many columns, with an adjusted close where Tongdaxin has a whole number of shares.
    if ordered.mean() < 0.95 or ("成交量" in grid.headers and (values["volume"] % 1 > 0).any()):
        raise DataError(
            f"{grid.source} has no header, and its columns are not Tongdaxin's date, open, high, low, close, volume "
            "and amount. Add a first row that names them."
        )


def _find_name(grid: Grid, layout: Layout, stamps: Stamps, positions: np.ndarray) -> str:
    """Return the name on the newest row, since names change."""
    if "name" not in layout.roles:
        return ""
    name = grid.columns[layout.roles["name"]][int(positions[stamps.wall[positions].argmax()])].as_py()
    return " ".join(unicodedata.normalize("NFC", str(name or "")).lstrip("'").split())
