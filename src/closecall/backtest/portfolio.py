"""Hold the best-scored stocks, swapping a few each day, beside an equal weight of all that were scored."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from closecall.backtest.ledger import Ledger, compute_interest
from closecall.backtest.performance import measure_performance
from closecall.backtest.result import Account, Backtest, tabulate
from closecall.backtest.settings import PortfolioSettings
from closecall.backtest.tilts import TILTS, measure_tilts
from closecall.backtest.universe import Listing, Panel, align_universe
from closecall.core.splits import find_latest
from closecall.features.cross_section import rank_rows

# A short list holds a fifth of its stocks, up to the first, and a long one a tenth, up to the second.
_FEW_HELD, _MOST_HELD = 10, 50
_KEEP = 0.5
LARGER_HALF = ("larger_excess", "larger_excess_low", "larger_excess_high")


class _Run(NamedTuple):
    """A ledger, and what it held at each close."""

    ledger: Ledger
    equity: np.ndarray
    cash: np.ndarray
    weights: np.ndarray


def _choose_sizes(scores: np.ndarray, settings: PortfolioSettings, holding: int) -> tuple[np.ndarray, np.ndarray]:
    """Return how many stocks to hold and to swap on each date. The defaults follow the most stocks scored so far."""
    scored = np.maximum.accumulate(np.isfinite(scores).sum(axis=1))
    usual = np.rint(np.maximum(np.minimum(scored / 5, _FEW_HELD), scored / 10)).clip(1, _MOST_HELD).astype(int)
    top = np.minimum(settings.top, scored) if settings.top else usual
    # A part of a swap is saved up, so that no more than the whole portfolio turns over in a holding period.
    due = np.diff(top.cumsum() // holding, prepend=0)
    return top, np.full(len(top), settings.swaps) if settings.swaps else due


def choose_keep(settings: PortfolioSettings) -> float:
    return (0 if settings.swaps else _KEEP) if settings.keep is None else settings.keep


def _choose_orders(
    scores: np.ndarray,
    held: np.ndarray,
    trading: np.ndarray,
    affordable: np.ndarray,
    top: int,
    swaps: int,
    is_safe: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the holdings to sell, and all other scored stocks in order of preference.

    The holdings are ranked with the best few outsiders, and up to `swaps` that miss a place go. A holding that traded
    but has no score has left the universe, and ranks last. One that is suspended keeps its place, and
    one that `is_safe` is still good enough not to be worth the costs.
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
    return beaten[(held & ~is_safe)[beaten]][::-1][:swaps], outsiders


def _place_orders(ledger: Ledger, orders: np.ndarray, trading: np.ndarray) -> np.ndarray:
    """Keep the orders for stocks that have a bar to fill in, and count the rest."""
    ledger.blocked["suspended"] += int((~trading[orders]).sum())
    return orders[trading[orders]]


def _hold_top(panel: Panel, scores: np.ndarray, settings: PortfolioSettings, holding: int) -> _Run:
    """A date without any score changes nothing."""
    ledger, earned = Ledger(settings), compute_interest(settings.risk_free, panel.dates)
    columns = {prices.instrument.symbol: column for column, prices in enumerate(panel.universe)}
    (tops, swaps), weights = _choose_sizes(scores, settings, holding), np.zeros(scores.shape, np.float32)
    is_safe = rank_rows(scores) / np.sqrt(12) > 0.5 - choose_keep(settings)
    is_clear = (panel.traits.obstacle == 0) | (not settings.avoid)
    units, equity, cash = np.zeros(len(panel.universe)), [ledger.cash], [ledger.cash]
    for now in range(1, len(scores)):
        then, as_of = now - 1, panel.dates[now - 1]
        ledger.cash *= 1 + earned[now]
        for stock in np.flatnonzero((units > 0) & panel.delisted[now]):
            ledger.write_off(panel.universe[stock], panel.bar[now, stock], panel.dates[now], settings.recovery)
        if np.isfinite(scores[then]).any():
            affordable = panel.lot_cost[then] <= equity[-1] / tops[then]
            held, trading = units > 0, panel.trading[then]
            open_to = np.where(held | is_clear[then], scores[then], np.nan)
            sales, wanted = _choose_orders(open_to, held, trading, affordable, tops[then], swaps[then], is_safe[then])
            for stock in _place_orders(ledger, sales, panel.trading[now]):
                ledger.close(panel.universe[stock], panel.bar[now, stock], as_of)
            vacant = tops[then] - len(ledger.holdings)
            budget = ledger.cash / max(vacant, 1)
            # A stock whose lot costs more than a place is passed over for the next best.
            ledger.blocked["lot"] += int((~affordable[wanted[:vacant]]).sum())
            for stock in _place_orders(ledger, wanted[affordable[wanted]][:vacant], panel.trading[now]):
                ledger.open(panel.universe[stock], panel.bar[now, stock], as_of, budget)
        units[:] = 0
        units[[columns[symbol] for symbol in ledger.holdings]] = [each.units for each in ledger.holdings.values()]
        equity.append(ledger.cash + units @ panel.worth[now])
        cash.append(ledger.cash)
        weights[now] = units * panel.worth[now] / (equity[-1] or 1)
    return _Run(ledger, np.array(equity), np.array(cash), weights)


def _hold_equal_weights(panel: Panel, scores: np.ndarray, settings: PortfolioSettings) -> np.ndarray:
    """Rebalance at each close into the stocks scored at the close before, without lots or costs, as an index does.

    A stock that is suspended or locked at a limit keeps the weight that it has.
    """
    earned, cash = compute_interest(settings.risk_free, panel.dates), settings.capital
    values, equity = np.zeros(len(panel.universe)), [cash]
    for now in range(1, len(scores)):
        values *= panel.worth[now] / panel.worth[now - 1]
        cash = cash * (1 + earned[now]) + settings.recovery * values[panel.delisted[now]].sum()
        values[panel.delisted[now]] = 0
        free = panel.trading[now] & (panel.locked[now] == 0)
        wanted = free & np.isfinite(scores[now - 1])
        if wanted.any():
            values[free], cash = wanted[free] * (cash + values[free].sum()) / wanted.sum(), 0.0
        equity.append(cash + values.sum())
    return np.array(equity)


def _trade_larger_half(
    panel: Panel, scores: np.ndarray, settings: PortfolioSettings, holding: int, seed: int
) -> dict[str, float]:
    """Small stocks gain most from being survivors, so the lead without them is the safer figure."""
    larger = np.where(rank_rows(np.where(np.isfinite(scores), panel.size[: len(scores)], np.nan)) > 0, scores, np.nan)
    if np.isfinite(larger).sum(axis=1).max() < _FEW_HELD:
        return dict.fromkeys(LARGER_HALF, np.nan)
    equity, benchmark = _hold_top(panel, larger, settings, holding).equity, _hold_equal_weights(panel, larger, settings)
    found = measure_performance(panel.dates[: len(scores)], equity, benchmark, settings.risk_free, seed)
    return {name: found[name.removeprefix("larger_")] for name in LARGER_HALF}


def _run_account(
    model: str, table: pd.DataFrame, traded: list[Listing], settings: PortfolioSettings, holding: int, seed: int
) -> Account | None:
    """Trade from the first score's close to the close after the last one's fill."""
    moments = table["as_of"].to_numpy("datetime64[s]")
    panel = align_universe(traded, moments.min(), settings)
    rows = find_latest(panel.dates, moments)
    dates = panel.dates[: rows.max() + 3]
    if len(dates) < 2:
        return None
    scores = np.full((len(dates), len(traded)), np.nan)
    scores[rows, pd.Index([each.bars.symbol for each in traded]).get_indexer(table["symbol"])] = table["score"]
    top, run = _choose_sizes(scores, settings, holding)[0], _hold_top(panel, scores, settings, holding)
    labels = {"model": model, "top": top[-1], "swaps": settings.swaps or -(-top[-1] // holding)}
    labels |= measure_tilts(panel, np.isfinite(scores), run.weights)
    labels |= _trade_larger_half(panel, scores, settings, holding, seed)
    return Account(labels, run.ledger, dates, run.equity, run.cash, _hold_equal_weights(panel, scores, settings))


def backtest_portfolio(
    scores: pd.DataFrame, universe: list[Listing], settings: PortfolioSettings, holding: int, seed: int
) -> Backtest[PortfolioSettings]:
    """Trade a portfolio for each model in `scores` (`symbol, model, as_of, score`). Orders fill at the next close.

    `scores` must have every stock that could be scored on a date, whether or not its later return is known.
    """
    scored = set(scores["symbol"].unique())
    universe = [each for each in universe if each.bars.symbol in scored]
    traded = [each for each in universe if each.prices]
    usable = scores[scores["symbol"].isin([each.bars.symbol for each in traded]) & scores["score"].notna()]
    models = usable.groupby("model", sort=False)
    accounts = [*filter(None, (_run_account(str(name), own, traded, settings, holding, seed) for name, own in models))]
    order = settings.capital / max((account.labels["top"] for account in accounts), default=1)
    priced = [(each.bars, each.prices) for each in universe]
    return tabulate(accounts, ("model", "top", "swaps"), priced, settings, order, seed, (*LARGER_HALF, *TILTS))
