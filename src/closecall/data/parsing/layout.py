"""Which column of a grid plays which role, and in what unit."""

from dataclasses import dataclass
from operator import itemgetter

import numpy as np

from closecall.core.errors import DataError
from closecall.data.bars import PRICES, STANDARD_COLUMNS
from closecall.data.grid import Grid
from closecall.data.parsing.columns import CLOSES, parse_header
from closecall.data.parsing.dates import parse_dates
from closecall.data.parsing.guesses import describe_remedy
from closecall.data.parsing.numbers import cast_numbers

# The roles that are not numbers.
LABELS = ("date", "time", "symbol", "name")
# Beside a better column of their role, these are the vendor's and not the user's.
_SAME_AGAIN = ("last", "lastprice", "ltp", "tickvol", "adjclpr1")


@dataclass(frozen=True)
class Layout:
    """Positions of columns: the known ones by role, and the user's own by header."""

    roles: dict[str, int]
    own: dict[str, int]


def split_by_ticker(grid: Grid) -> list[tuple[str, Grid]]:
    """Cut yfinance's wide table into a grid for each ticker. Any other grid stays whole, with no ticker."""
    if not grid.tickers:
        return [("", grid)]
    closes = [parse_header(header).role in CLOSES for header in grid.headers]
    tickers = [over for over, is_close in zip(grid.tickers, closes, strict=True) if over and is_close]
    positions: dict[str, list[int]] = {ticker: [] for ticker in tickers}
    shared: list[int] = []  # The dates, and any column that the user added.
    for at, over in enumerate(grid.tickers):
        positions.get(over, shared).append(at)
    return [(ticker, grid.select(shared + own)) for ticker, own in positions.items()] or [("", grid)]


def find_layout(grid: Grid) -> Layout:
    meanings = [parse_header(header) for header in grid.headers]
    roles: dict[str, int] = {}
    own: dict[str, int] = {}
    for at in sorted(range(len(meanings)), key=lambda at: meanings[at].rank):
        role, header = meanings[at].role, grid.headers[at].lstrip("'")
        if role in ("unused", "unnamed"):
            continue
        first = own.setdefault(header, at) if role is None else roles.setdefault(role, at)
        if first == at or grid.columns[first].equals(grid.columns[at]):
            continue
        if meanings[first] == meanings[at]:
            raise DataError(
                f"{grid.source} has two different columns named {header!r}, numbers {first + 1} and {at + 1}. "
                "Delete or rename one."
            )
        if meanings[at].name == "turnover":
            roles.setdefault("amount", at)  # Beside a turnover rate, it is the money.
        elif role not in LABELS and header not in STANDARD_COLUMNS and meanings[at].name not in _SAME_AGAIN:
            own[header] = at  # Such as a volatility named vol, beside the volume.
    if "time" in roles and "month" in own and "date" in roles and meanings[roles["date"]].name == "day":
        del roles["date"]  # pytdx's day is only the day of the month.
    if "date" not in roles:
        roles["date"] = roles.pop("time") if "time" in roles else _find_unnamed_dates(grid)
    if "close" not in roles:
        if "adjusted_close" not in roles:
            raise _reject_missing(grid, "close")
        roles["close"] = roles.pop("adjusted_close")
    if "factor" not in roles:
        roles.pop("log_return", None)  # Only closecall's own, which comes with a factor, is known to be right.
    return Layout(roles, {header: at for header, at in sorted(own.items(), key=itemgetter(1)) if at != roles["date"]})


def convert_units(values: dict[str, np.ndarray], grid: Grid, layout: Layout) -> dict[str, np.ndarray]:
    values = dict(values)
    names = {role: parse_header(grid.headers[at]).name for role, at in layout.roles.items()}
    if "amount" in values:
        tushare = (names["date"], names.get("volume"), names["amount"]) == ("tradedate", "vol", "amount")
        in_thousands = tushare or names["amount"] == "sdqamount"  # Wind's database.
        unit = 1000 if in_thousands else parse_header(grid.headers[layout.roles["amount"]]).unit
        values["amount"] = values["amount"] * unit
    if "volume" in values:
        values["volume"] = values["volume"] * parse_header(grid.headers[layout.roles["volume"]]).unit
    if names["close"] == "prc":
        values["close"] = abs(values["close"])  # CRSP marks a day without a trade with a minus.
    if "factor" in values:
        values |= _convert_factor(values, grid.headers[layout.roles["factor"]])
    if names.get("amount") == "amount" and "volume" not in values and _is_tencent(layout):
        values["volume"] = values.pop("amount")
    if names.get("turnover") == "turnover":
        unit = parse_header(grid.headers[layout.roles["turnover"]]).unit
        if "amount" not in values and (unit > 1 or _is_money(values)):
            values["amount"] = values.pop("turnover") * unit
        elif _is_tencent(layout) or any(parse_header(header).name == "outstandingshare" for header in grid.headers):
            values["turnover"] = values["turnover"] * 100
    return values


@np.errstate(divide="ignore", invalid="ignore")
def _convert_factor(values: dict[str, np.ndarray], header: str) -> dict[str, np.ndarray]:
    """CRSP's factor divides the price. Qlib's has already multiplied it, and divided the volume."""
    factor = values["factor"]
    if parse_header(header).name == "cfacpr":
        return {"factor": 1 / factor}
    if not header.startswith("$"):
        return {}
    traded = {role: values[role] / factor for role in PRICES if role in values}
    # Its floats are not exact, and only cheap instruments trade in less than cents.
    traded = {role: np.where(prices < 10, prices.round(4), prices.round(2)) for role, prices in traded.items()}
    return traded | ({"volume": values["volume"] * factor} if "volume" in values else {})


def _is_tencent(layout: Layout) -> bool:
    """In AKShare's Tencent tables, turnover is a fraction, and amount is the volume if no other column is."""
    order = sorted(layout.roles, key=layout.roles.__getitem__)
    prices = ["date", "open", "close", "high", "low"]
    order = [role for role in order if role not in ("symbol", "name")]
    return order in ([*prices, "amount"], [*prices, "volume", "turnover", "amount"])


def _is_money(values: dict[str, np.ndarray]) -> bool:
    """In Hong Kong and London, turnover is the money traded. No rate is in the thousands."""
    return bool((values["turnover"] > 1000).sum() > (values["turnover"] > 0).sum() / 2)


def _find_unnamed_dates(grid: Grid) -> int:
    """pandas writes an index of dates under no name, and users give it names of their own."""
    for at in range(min(2, len(grid.headers))):
        if parse_header(grid.headers[at]).role in ("unnamed", "unused", None):
            dated = ~np.isnat(parse_dates(grid, at).wall)
            # A count of rows can pass for Excel's count of days.
            numbers = cast_numbers(grid.columns[at])
            if dated.sum() > len(dated) / 2 and (numbers is None or np.nanmax(numbers) > 1e7):
                return at
    raise _reject_missing(grid, "date")


def _reject_missing(grid: Grid, role: str) -> DataError:
    found = ", ".join(header[:30] for header in grid.headers[:20] if header) or "none"
    return DataError(f"{grid.source} has no {role} column; its columns are: {found}. {describe_remedy(grid, role)}")
