"""Hold the best-scored stocks, swapping a few each day, beside an equal weight of all that were scored."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from closecall.backtest.execution import ExecutionPrices, make_execution_prices
from closecall.backtest.ledger import Ledger, interest
from closecall.backtest.result import Account, Backtest, tabulate
from closecall.backtest.settings import PortfolioSettings
from closecall.core.splits import find_latest
from closecall.data.bars import Bars

_MOST_HELD = 50


@dataclass(frozen=True)
class _Board:
    """Many tapes on one calendar. Each array is (dates, stocks), and tells of the stock's latest bar by that date."""

    tapes: list[ExecutionPrices]
    dates: np.ndarray
    bar: np.ndarray
    worth: np.ndarray
    trading: np.ndarray  # that bar is this date's
    locked: np.ndarray
    delisted: np.ndarray
    lot_cost: np.ndarray


def _board(tapes: list[ExecutionPrices], start: np.datetime64, settings: PortfolioSettings) -> _Board:
    dates = np.unique(np.concatenate([tape.dates[tape.dates >= start] for tape in tapes]))
    bars = [find_latest(tape.dates, dates).clip(min=0) for tape in tapes]

    def latest(name: str) -> np.ndarray:
        return np.column_stack([getattr(tape, name)[bar] for tape, bar in zip(tapes, bars, strict=True)])

    silence = dates[:, None] - latest("dates")
    return _Board(
        tapes,
        dates,
        np.column_stack(bars),
        latest("worth"),
        (silence == np.timedelta64(0, "s")) & ~latest("idle"),
        latest("locked"),
        silence >= np.timedelta64(settings.write_off_days, "D"),
        latest("price") * [tape.lot.minimum if tape.lot else 0 for tape in tapes],
    )


def _sizes(scores: np.ndarray, settings: PortfolioSettings) -> tuple[np.ndarray, np.ndarray]:
    """How many stocks to hold and to swap on each date. The defaults follow the most stocks scored so far."""
    scored = np.maximum.accumulate(np.isfinite(scores).sum(axis=1))
    top = np.minimum(settings.top, scored) if settings.top else np.rint(scored / 5).clip(1, _MOST_HELD).astype(int)
    return top, np.full(len(top), settings.swaps) if settings.swaps else np.rint(top / 10).clip(min=1).astype(int)


def _orders(
    scores: np.ndarray, held: np.ndarray, trading: np.ndarray, affordable: np.ndarray, top: int, swaps: int
) -> tuple[np.ndarray, np.ndarray]:
    """From one close, the holdings to sell, and all other scored stocks in order of preference.

    The holdings are ranked with the best few outsiders, and up to `swaps` that miss a place go. A holding that traded
    but has no score has left the universe, and ranks last. One that is suspended keeps its place.
    """
    scored = np.isfinite(scores)
    # A tie goes to the holding, which costs nothing to keep.
    ranking = np.lexsort((~held, np.where(scored, -scores, np.inf)))
    outsiders = ranking[(scored & ~held)[ranking]]
    contenders = held & trading
    contenders[outsiders[affordable[outsiders]][: swaps + top - held.sum()]] = True
    ranked = ranking[contenders[ranking]]
    places = top - (held & ~trading).sum()
    beaten = ranked[(np.arange(len(ranked)) >= places) | ~scored[ranked]]
    return beaten[held[beaten]][::-1][:swaps], outsiders


def _placed(ledger: Ledger, orders: np.ndarray, trading: np.ndarray) -> np.ndarray:
    """The orders for stocks that have a bar to fill in. The rest are counted."""
    ledger.blocked["suspended"] += int((~trading[orders]).sum())
    return orders[trading[orders]]


def _hold_top(board: _Board, scores: np.ndarray, settings: PortfolioSettings) -> tuple[Ledger, np.ndarray, np.ndarray]:
    """The ledger, and equity and cash at each close. A date without any score changes nothing."""
    ledger, earned = Ledger(settings), interest(settings.risk_free, board.dates)
    columns = {tape.instrument.symbol: column for column, tape in enumerate(board.tapes)}
    tops, swaps = _sizes(scores, settings)
    units, equity, cash = np.zeros(len(board.tapes)), [ledger.cash], [ledger.cash]
    for now in range(1, len(scores)):
        then, as_of = now - 1, board.dates[now - 1]
        ledger.cash *= 1 + earned[now]
        for stock in np.flatnonzero((units > 0) & board.delisted[now]):
            ledger.write_off(board.tapes[stock], board.bar[now, stock], board.dates[now], settings.recovery)
        if np.isfinite(scores[then]).any():
            affordable = board.lot_cost[then] <= equity[-1] / tops[then]
            sales, wanted = _orders(scores[then], units > 0, board.trading[then], affordable, tops[then], swaps[then])
            for stock in _placed(ledger, sales, board.trading[now]):
                ledger.close(board.tapes[stock], board.bar[now, stock], as_of)
            vacant = tops[then] - len(ledger.holdings)
            budget = ledger.cash / max(vacant, 1)
            # A stock whose lot costs more than a place is passed over for the next best.
            ledger.blocked["lot"] += int((~affordable[wanted[:vacant]]).sum())
            for stock in _placed(ledger, wanted[affordable[wanted]][:vacant], board.trading[now]):
                ledger.open(board.tapes[stock], board.bar[now, stock], as_of, budget)
        units[:] = 0
        units[[columns[symbol] for symbol in ledger.holdings]] = [each.units for each in ledger.holdings.values()]
        equity.append(ledger.cash + units @ board.worth[now])
        cash.append(ledger.cash)
    return ledger, np.array(equity), np.array(cash)


def _equal_weight(board: _Board, scores: np.ndarray, settings: PortfolioSettings) -> np.ndarray:
    """Rebalanced at each close into the stocks scored at the close before, without lots or costs, as an index is.

    A stock that is suspended or locked at a limit keeps the weight that it has.
    """
    earned, cash = interest(settings.risk_free, board.dates), settings.capital
    values, equity = np.zeros(len(board.tapes)), [cash]
    for now in range(1, len(scores)):
        values *= board.worth[now] / board.worth[now - 1]
        cash = cash * (1 + earned[now]) + settings.recovery * values[board.delisted[now]].sum()
        values[board.delisted[now]] = 0
        free = board.trading[now] & (board.locked[now] == 0)
        wanted = free & np.isfinite(scores[now - 1])
        if wanted.any():
            values[free], cash = wanted[free] * (cash + values[free].sum()) / wanted.sum(), 0.0
        equity.append(cash + values.sum())
    return np.array(equity)


def _account(
    model: str, table: pd.DataFrame, tapes: list[ExecutionPrices], settings: PortfolioSettings
) -> Account | None:
    """From the first score's close to the close after the last one's fill."""
    moments = table["as_of"].to_numpy("datetime64[s]")
    board = _board(tapes, moments.min(), settings)
    rows = find_latest(board.dates, moments)
    dates = board.dates[: rows.max() + 3]
    if len(dates) < 2:
        return None
    scores = np.full((len(dates), len(tapes)), np.nan)
    scores[rows, pd.Index([tape.instrument.symbol for tape in tapes]).get_indexer(table["symbol"])] = table["score"]
    top, swaps = _sizes(scores, settings)
    ledger, equity, cash = _hold_top(board, scores, settings)
    labels = {"model": model, "top": top[-1], "swaps": swaps[-1]}
    return Account(labels, ledger, dates, equity, cash, _equal_weight(board, scores, settings))


def backtest_portfolio(
    scores: pd.DataFrame, stocks: list[Bars], settings: PortfolioSettings, seed: int
) -> Backtest[PortfolioSettings]:
    """One portfolio for each model in `scores`, which has `symbol, model, as_of, score`. Orders fill at the next close.

    `scores` must have every stock that could be scored on a date, whether or not its later return is known.
    """
    scored = set(scores["symbol"].unique())
    tapes = [(bars, make_execution_prices(bars, settings, "close")) for bars in stocks if bars.symbol in scored]
    traded = [tape for _, tape in tapes if tape]
    usable = scores[scores["symbol"].isin([tape.instrument.symbol for tape in traded]) & scores["score"].notna()]
    found = (_account(str(model), table, traded, settings) for model, table in usable.groupby("model", sort=False))
    accounts = [account for account in found if account]
    order = settings.capital / max((account.labels["top"] for account in accounts), default=1)
    return tabulate(accounts, ("model", "top", "swaps"), tapes, settings, order, seed)
