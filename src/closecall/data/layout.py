"""Which column of a grid plays which role, and in what unit."""

from dataclasses import dataclass, replace

import numpy as np

from closecall.core.errors import DataError
from closecall.data.columns import meaning
from closecall.data.dates import parse_dates
from closecall.data.grid import Grid


@dataclass(frozen=True)
class Layout:
    """Positions of columns: the known ones by role, and the user's own by header."""

    roles: dict[str, int]
    own: dict[str, int]


def by_ticker(grid: Grid) -> list[tuple[str, Grid]]:
    """Cut yfinance's wide table into a grid for each ticker. Any other grid stays whole, with no ticker."""
    if not grid.tickers or not any(grid.tickers):
        return [("", grid)]
    parts = []
    for ticker in dict.fromkeys(filter(None, grid.tickers)):
        kept = [at for at, over in enumerate(grid.tickers) if over in ("", ticker)]
        headers, columns = [grid.headers[at] for at in kept], [grid.columns[at] for at in kept]
        parts.append((ticker, replace(grid, headers=headers, columns=columns)))
    return parts


def find_layout(grid: Grid) -> Layout:
    meanings = [meaning(header) for header in grid.headers]
    roles: dict[str, int] = {}
    own: dict[str, int] = {}
    for at in sorted(range(len(meanings)), key=lambda at: meanings[at].rank):
        role, header = meanings[at].role, grid.headers[at].lstrip("'")
        if role in ("unused", "unnamed"):
            continue
        first = own.setdefault(header, at) if role is None else roles.setdefault(role, at)
        if first != at and meanings[first] == meanings[at] and not grid.columns[first].equals(grid.columns[at]):
            raise DataError(
                f"{grid.source} has two different columns named {header!r}, numbers {first + 1} and {at + 1}. "
                "Delete or rename one."
            )
    if "date" not in roles:
        roles["date"] = roles.pop("time") if "time" in roles else _unnamed_dates(grid)
        own = {header: at for header, at in own.items() if at != roles["date"]}
    if "close" not in roles:
        if "adjusted_close" not in roles:
            raise _missing(grid, "close")
        roles["close"] = roles.pop("adjusted_close")
    if "factor" not in roles:
        roles.pop("log_return", None)  # Only closecall's own, which comes with a factor, is known to be right.
    return Layout(roles, own)


def scaled(values: dict[str, np.ndarray], grid: Grid, layout: Layout) -> dict[str, np.ndarray]:
    """The values with amount in currency and turnover in percent."""
    values = dict(values)
    headers = {role: grid.headers[at].lower() for role, at in layout.roles.items()}
    if "amount" in values:
        tushare = headers.get("volume") == "vol" and headers["date"] == "trade_date" and headers["amount"] == "amount"
        values["amount"] = values["amount"] * (1000 if tushare else meaning(headers["amount"]).unit)
    if headers.get("amount") == "amount" and "volume" not in values and _is_tencent(layout):
        values["volume"] = values.pop("amount")
    if headers.get("turnover") == "turnover":
        if "amount" not in values and _is_money(values):
            values["amount"] = values.pop("turnover")
        elif "outstanding_share" in grid.headers or _is_tencent(layout):
            values["turnover"] = values["turnover"] * 100
    return values


def _is_tencent(layout: Layout) -> bool:
    """AKShare's Tencent tables, in which turnover is a fraction, and amount is the volume if no other column is."""
    order = sorted(layout.roles, key=layout.roles.__getitem__)
    prices = ["date", "open", "close", "high", "low"]
    order = [role for role in order if role not in ("symbol", "name")]
    return order in ([*prices, "amount"], [*prices, "volume", "turnover", "amount"])


def _is_money(values: dict[str, np.ndarray]) -> bool:
    """In Hong Kong and London, turnover is the money traded. No rate is in the thousands."""
    return bool((values["turnover"] > 1000).sum() > (values["turnover"] > 0).sum() / 2)


def _unnamed_dates(grid: Grid) -> int:
    """pandas writes an index of dates under no name, and users give it names of their own."""
    for at in range(min(2, len(grid.headers))):
        role = meaning(grid.headers[at]).role
        if role in ("unnamed", "unused", None):
            wall = parse_dates(grid, at).wall
            counts = str(grid.columns[at][0]).replace(".", "").isdigit() if len(wall) else False
            # A count of rows can pass for Excel's count of days.
            if (~np.isnat(wall)).sum() > len(wall) / 2 and not (counts and len(str(grid.columns[at][0])) < 8):
                return at
    raise _missing(grid, "date")


def _missing(grid: Grid, role: str) -> DataError:
    found = ", ".join(header[:30] for header in grid.headers[:20] if header) or "none"
    return DataError(f"{grid.source} has no {role} column; its columns are: {found}. Name the right one {role!r}.")
