"""What the numbers show of columns whose names are not known."""

from collections.abc import Mapping
from typing import TypeVar

import numpy as np

from closecall.data.grid import Grid
from closecall.data.parsing.columns import parse_header
from closecall.data.parsing.dates import parse_dates
from closecall.data.parsing.numbers import parse_numbers

K = TypeVar("K")
_SAMPLE, _FEWEST = 300, 10
# A day's high or low is usually within this of its close, and seldom stays as it was.
_NEAR, _MOVING = 0.1, 0.6
_ENCODING_HINT = "If the names look garbled, the file has an encoding that is not read, such as Big5: save it as UTF-8."


def is_beside(values: np.ndarray, price: np.ndarray) -> bool:
    with np.errstate(divide="ignore", invalid="ignore"):
        is_near = abs(values / price - 1) < _NEAR
    return bool(len(price) >= _FEWEST and is_near.mean() > 0.8 and (np.diff(values) != 0).mean() > _MOVING)


def find_range(columns: Mapping[K, np.ndarray], inside: list[np.ndarray]) -> dict[str, K]:
    """Return the one column that is always at or above all the prices `inside`, and the one at or below."""
    near = {key: values for key, values in columns.items() if is_beside(values, inside[0])}
    found: dict[str, K] = {}
    for role, sign in (("high", 1), ("low", -1)):
        keys = [key for key, values in near.items() if not any((sign * (price - values) > 0).any() for price in inside)]
        found |= {role: keys[0]} if len(keys) == 1 else {}
    return found if len(set(found.values())) == 2 else {}


def find_volume(columns: Mapping[K, np.ndarray]) -> K | None:
    """Return the one column of large whole numbers that swing as a volume does."""

    def is_like(values: np.ndarray) -> bool:
        known = values[(values > 0) & np.isfinite(values)]
        is_whole = len(known) >= _FEWEST and not (known % 1).any() and np.median(known) >= 1000
        return bool(is_whole and not (values < 0).any() and np.median(abs(np.diff(np.log(known)))) > 0.05)

    keys = [key for key, values in columns.items() if is_like(values)]
    return keys[0] if len(keys) == 1 else None


def guess_roles(grid: Grid) -> dict[str, int]:
    """Return the places of the prices and the volume, as far as the numbers make them plain."""
    unknown = (at for at, header in enumerate(grid.headers) if header and parse_header(header).role is None)
    known = {parse_header(header).role: at for at, header in enumerate(grid.headers)}
    places = (*unknown, *(known[role] for role in ("open", "high", "low") if role in known))
    columns = {at: parse_numbers(grid.columns[at][:_SAMPLE], ".")[0] for at in places}
    columns = {at: values for at, values in columns.items() if (values > 0).mean() > 0.9}
    roles = {} if "volume" in known or (volume := find_volume(columns)) is None else {"volume": volume}
    prices = {at: values for at, values in columns.items() if at not in roles.values()}
    if len(prices) == 1 and not known.keys() & {"open", "high", "low"}:
        return {"close": next(iter(prices))} | roles
    for values in prices.values():
        if len(near := {at: own for at, own in prices.items() if is_beside(own, values)}) == 4:
            edges = find_range(near, list(near.values()))
            if len(ends := [at for at in near if at not in edges.values()]) == 2:
                roles = _order_ends(grid, ends, near) | edges | roles
            break
    return {role: at for role, at in roles.items() if role not in known}


def _order_ends(grid: Grid, ends: list[int], prices: dict[int, np.ndarray]) -> dict[str, int]:
    """An open lies near the close of the bar before."""
    dates = next((own for at in range(2) if not np.isnat(own := parse_dates(grid, at).wall[:_SAMPLE]).any()), None)
    if dates is None:
        return {}
    first, second = (prices[at][np.argsort(dates)] for at in ends)
    gaps = [np.nanmedian(abs(opens[1:] - closes[:-1])) for opens, closes in ((first, second), (second, first))]
    return {"close": ends[np.argmax(gaps)], "open": ends[np.argmin(gaps)]} if max(gaps) > 1.5 * min(gaps) else {}


def describe_remedy(grid: Grid, role: str) -> str:
    named = {name: grid.headers[at] for name, at in guess_roles(grid).items()}
    option = ",".join(f"{name}={header}" for name, header in ({role: "NAME"} | named).items())
    is_foreign = any(not header.isascii() and not parse_header(header).role for header in grid.headers)
    remedy = f'Name them with --columns "{option}".'
    return f"{remedy} {_ENCODING_HINT}" if is_foreign else remedy
