"""Matching the holdings with the list's stocks."""

import unicodedata
from collections import defaultdict
from dataclasses import dataclass
from typing import Literal

import numpy as np

from closecall.data.adjustment.scale import estimate_last_scale
from closecall.data.bars import Bars
from closecall.data.holdings import Holding
from closecall.data.parsing.symbols import parse_symbol

Kind = Literal["no_bars", "unknown", "ambiguous", "negative", "shares", "cost", "stop", "target", "price", "no_range"]
# A holding with one of these faults is left out of the totals.
LEFT_OUT = ("no_bars", "unknown", "ambiguous", "negative", "shares")
# A broker's price and the last close differ by more than this share only if one is adjusted, or old.
_OTHER_PRICE = 0.35


@dataclass(frozen=True)
class Fault:
    kind: Kind
    # The holding, as its table names it.
    label: str


@dataclass(frozen=True)
class Position:
    """All the rows of one stock. Its prices are as traded, which is `scale` times its file's."""

    bars: Bars
    scale: float
    shares: float
    cost: float
    stop: float
    target: float


def _squeeze(name: str) -> str:
    return "".join(unicodedata.normalize("NFKC", name).lower().split())


def _find_symbols(holding: Holding, stocks: dict[str, Bars], names: dict[str, set[str]]) -> tuple[set[str], bool]:
    """Return the list's stocks that a row may mean, and whether its code is one of a known market."""
    code = holding.code
    # A spreadsheet makes 700 of both 000700 and 00700.
    abroad = parse_symbol(f"{code}.HK") if code.isdigit() and len(code) < 6 else []
    known = abroad if abroad and "港" in holding.market else [*parse_symbol(code), *parse_symbol(code.upper()), *abroad]
    # An index cannot be held, unless the row spells it out.
    meant = {each.symbol for each in known if each.kind != "index" or each.symbol == code.upper()} | {code}
    named = names.get(_squeeze(holding.name or code), set())
    found = meant & set(stocks)
    # A code of a known market outranks a name, which two companies may have had.
    return (found & named or found) if found or known else named, bool(known)


def _merge_rows(bars: Bars, rows: list[Holding]) -> Position:
    shares = sum(row.shares for row in rows)
    # Of several stops, the nearest is reached first.
    stops, targets = ([value for row in rows if (value := getattr(row, name)) > 0] for name in ("stop", "target"))
    cost = sum(row.shares * row.cost for row in rows) / shares
    return Position(
        bars, estimate_last_scale(bars), shares, cost, max(stops, default=np.nan), min(targets, default=np.nan)
    )


def match_holdings(holdings: list[Holding], stocks: list[Bars]) -> tuple[list[Position], list[Fault]]:
    """A row of no shares, as of a stock that was sold today, is passed over."""
    by_symbol, names, rows, faults = {bars.symbol: bars for bars in stocks}, defaultdict(set), defaultdict(list), []
    for bars in (bars for bars in stocks if bars.name):
        names[_squeeze(bars.name)].add(bars.symbol)
    for holding in (each for each in holdings if each.shares != 0):
        (symbols, is_known), label = _find_symbols(holding, by_symbol, names), holding.label or f"#{holding.row}"
        if not holding.shares > 0:
            faults.append(Fault("negative" if holding.shares < 0 else "shares", label))
        elif len(symbols) != 1:
            faults.append(Fault("ambiguous" if symbols else "no_bars" if is_known else "unknown", label))
        else:
            rows[min(symbols)].append(holding)
            wrong: list[Kind] = ["cost", "stop", "target"]
            faults += [
                Fault(kind, label)
                for kind in wrong
                if kind in holding.unreadable or (kind != "cost" and getattr(holding, kind) < 0)
            ]
    positions = [_merge_rows(by_symbol[symbol], own) for symbol, own in sorted(rows.items())]
    for position in positions:
        shown, price = rows[position.bars.symbol][0], position.scale * position.bars.read("close")[0][-1]
        if shown.price > 0 and abs(np.log(shown.price / price)) > _OTHER_PRICE:
            faults.append(Fault("price", shown.label))
    return positions, faults
