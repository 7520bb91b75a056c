"""What trading gave, as plain tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
import pandas as pd

from closecall.backtest.costs import Costs
from closecall.backtest.execution import ExecutionPrices
from closecall.backtest.ledger import BLOCKS, WRITE_OFF, YEAR, Ledger, Trade
from closecall.backtest.performance import FIGURES, measure_performance
from closecall.backtest.settings import TradingSettings
from closecall.data.bars import Bars
from closecall.markets.instruments import get_currency, get_market

S = TypeVar("S", bound=TradingSettings)

_SUMMARY = (
    *("first_date", "last_date", *FIGURES, "exposure", "turnover", "trades", "costs", "blocked"),
    *(f"blocked_{reason}" for reason in BLOCKS),
)
_CURVES = ("date", "equity", "cash", "benchmark")
_TERMS = ("symbol", "market", "currency", "adjustment", "traded", "fill", "lot", "buy_cost", "sell_cost")


@dataclass(frozen=True)
class Backtest(Generic[S]):
    """docs/reference/backtest.md describes the columns."""

    settings: S
    summary: pd.DataFrame
    equity: pd.DataFrame
    trades: pd.DataFrame
    # For each stock, the rules that it was traded under.
    terms: pd.DataFrame


@dataclass(frozen=True)
class Account:
    """One strategy's ledger, with its value and its benchmark's at each close."""

    labels: Mapping[str, Any]
    ledger: Ledger
    dates: np.ndarray
    equity: np.ndarray
    cash: np.ndarray
    benchmark: np.ndarray


def _summarize(account: Account, seed: int) -> dict[str, Any]:
    ledger, dates, equity = account.ledger, account.dates, account.equity
    trades = [trade for trade in ledger.trades if trade.side != WRITE_OFF]
    solvent = equity > 0
    years = (dates[-1] - dates[0]) / YEAR
    return {
        **account.labels,
        "first_date": dates[0],
        "last_date": dates[-1],
        **measure_performance(dates, equity, account.benchmark, ledger.settings.risk_free, seed),
        "exposure": np.mean(abs(equity - account.cash)[solvent] / equity[solvent]),
        "turnover": sum(trade.value for trade in trades) / 2 / equity[solvent].mean() / years,
        "trades": len(trades),
        "costs": sum(getattr(trade, name) for trade in trades for name in Costs._fields),
        "blocked": ledger.blocked.total(),
        **{f"blocked_{reason}": ledger.blocked[reason] for reason in BLOCKS},
    }


def _list_terms(bars: Bars, prices: ExecutionPrices | None, settings: TradingSettings, order: float) -> dict[str, Any]:
    terms = {"symbol": bars.symbol, "market": get_market(bars.instrument), "adjustment": bars.adjustment}
    terms["currency"] = get_currency(bars.instrument)
    if prices is None:
        return terms | {"traded": False}
    buy, sell = (sum(Ledger(settings).estimate_costs(prices, -1, order, buying=side)) / order for side in (True, False))
    lot = prices.lot.minimum if prices.lot else 0
    return terms | {"traded": True, "fill": prices.fill, "lot": lot, "buy_cost": buy, "sell_cost": sell}


def tabulate(
    accounts: Sequence[Account],
    labels: Sequence[str],
    priced: Sequence[tuple[Bars, ExecutionPrices | None]],
    settings: S,
    order: float,
    seed: int,
    figures: Sequence[str] = (),
) -> Backtest[S]:
    """`labels` and `figures` are the keys of each account's labels. The terms state the costs of an `order`."""
    names = [name for name in ("symbol", "model") if name in labels]
    curves = [
        pd.DataFrame(
            {name: each.labels[name] for name in names}
            | dict(zip(_CURVES, (each.dates, each.equity, each.cash, each.benchmark), strict=True))
        )
        for each in accounts
    ]
    trades = [(trade.symbol, each.labels["model"], *trade[1:]) for each in accounts for trade in each.ledger.trades]
    summary = pd.DataFrame([_summarize(each, seed) for each in accounts], columns=[*labels, *_SUMMARY, *figures])
    return Backtest(
        settings,
        summary.astype(dict.fromkeys(FIGURES, float)),
        pd.concat(curves, ignore_index=True) if curves else pd.DataFrame(columns=[*names, *_CURVES]),
        pd.DataFrame(trades, columns=["symbol", "model", *Trade._fields[1:]]),
        pd.DataFrame([_list_terms(bars, prices, settings, order) for bars, prices in priced], columns=_TERMS),
    )


def join_backtests(parts: Sequence[Backtest[S]]) -> Backtest[S]:
    """Put together the backtests of different stocks."""

    def stack(name: str) -> pd.DataFrame:
        tables = [getattr(part, name) for part in parts]
        return pd.concat([table for table in tables if len(table)] or tables[:1], ignore_index=True)

    return Backtest(parts[0].settings, *map(stack, ("summary", "equity", "trades", "terms")))
